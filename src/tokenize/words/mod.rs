//! Ids by whole words, most of them from a cache.

#[cfg(target_arch = "x86_64")]
mod avx512;
mod cache;
mod group;
mod key;
mod lookup;
mod table;

pub(super) use cache::{Cache, LONGEST_CACHED};
pub(super) use lookup::{WordModel, Words};
