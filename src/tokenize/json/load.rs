//! Chooses the path that a `tokenizer.json` takes.

use std::sync::Arc;

use super::fallback::Fallback;
use super::recognise;
use crate::error::Result;
use crate::tokenize::model::Model;

pub(in crate::tokenize) fn load(json: &str) -> Result<Arc<dyn Model>> {
    Ok(match recognise::byte_level(json) {
        Some(model) => Arc::new(model),
        None => Arc::new(Fallback::new(json)?),
    })
}
