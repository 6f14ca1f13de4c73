//! `tokenizer.json` files: byte-level BPE on our own path, all else through the `tokenizers` crate.

mod byte_level;
mod component;
mod dialect;
mod fallback;
mod load;
mod normalizers;
mod pattern;
mod recognise;
mod steps;
mod unicode;

pub(super) use load::load;
