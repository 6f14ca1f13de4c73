//! Chooses the back end.

use std::sync::Arc;

use super::backend::Backend;
use super::cpu::Cpu;
use crate::error::Result;
use crate::options::Settings;
use crate::runtime::{Context, Isa};

pub(crate) fn open(_settings: &Settings, context: &Context) -> Result<Arc<dyn Backend>> {
    Ok(Arc::new(Cpu::new(Isa::choose()?, context)))
}
