//! Text to ids, and back.

mod added;
mod arrays;
mod bytes;
mod config;
mod delimiters;
mod extended;
mod fold;
mod idle;
mod json;
mod locate;
mod merge;
mod merge_table;
mod model;
mod open;
mod ranks;
mod role;
mod search;
mod sentencepiece;
mod spellings;
mod split;
mod tokenizer;
mod words;

pub(crate) use added::Added;
pub(crate) use arrays::{ENCODE, SPECIAL_TOKENS};
pub(crate) use delimiters::Delimiters;
pub(crate) use model::{Encoder, Id, Recipe};
pub(crate) use role::Role;
pub use tokenizer::Tokenizer;
pub(crate) use tokenizer::{OPTIONS, cache_bytes};
