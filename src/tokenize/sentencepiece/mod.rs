//! SentencePiece `.model` files, BPE and Unigram.

mod bpe;
mod character_map;
mod edges;
mod encoder;
mod normalize;
mod proto;
mod segmenter;
mod trie;
mod unigram;
mod vocabulary;

pub(super) use bpe::{Bpe, Merger};
pub(super) use character_map::CharacterMap;
pub(super) use encoder::{Prefix, SentencePiece};
pub(super) use normalize::SPACE_MARK;
pub(super) use trie::Trie;
pub(super) use vocabulary::{Unknown, char_len};
