//! `tokenizer.json` files: byte-level BPE on our own path, all else through the `tokenizers` crate.

mod byte_level;
mod component;
mod dialect;
mod fallback;
mod normalizers;
mod pattern;
mod recognise;
mod steps;
mod unicode;

use std::sync::Arc;

use super::model::Model;
use crate::error::Result;

pub(super) fn load(json: &str) -> Result<Arc<dyn Model>> {
    Ok(match recognise::byte_level(json) {
        Some(model) => Arc::new(model),
        None => Arc::new(fallback::Fallback::new(json)?),
    })
}
