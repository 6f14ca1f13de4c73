mod error;
pub mod options;
mod runtime;
mod storage;
mod tokenize;
pub use tokenize::Tokenizer;
