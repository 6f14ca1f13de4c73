//! SentencePiece `.model` files, BPE and Unigram.

mod bpe;
mod character_map;
mod encoder;
mod normalize;
mod proto;
mod segmenter;
mod trie;
mod unigram;
mod vocabulary;

pub(super) use encoder::{Prefix, SentencePiece};
