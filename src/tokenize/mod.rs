//! Text to ids, and back.

mod added;
mod arrays;
mod bytes;
mod config;
mod delimiters;
mod extended;
mod json;
mod locate;
mod merge;
mod model;
mod open;
mod pairs;
mod sentencepiece;
mod split;
mod tokenizer;
mod words;

pub(crate) use arrays::{ENCODE, SPECIAL_TOKENS, Texts};
pub(crate) use delimiters::{Delimiters, Role};
pub(crate) use model::{Encoder, Id, Recipe};
pub use tokenizer::Tokenizer;
pub(crate) use tokenizer::{OPTIONS, cache_bytes};
