//! Ids by whole words, most of them from a cache.

mod cache;
mod lookup;

pub(super) use cache::{Cache, LONGEST_CACHED};
pub(super) use lookup::{WordModel, Words};
