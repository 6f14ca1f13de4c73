//! The texts of a range of rows, by row, for verifying pairs.
//!
//! One blob holds the texts, and another where each row's starts and the last one's ends.
//! Only some texts are ever read, so each is followed by a checksum of its own.

use super::blob::{Blob, NewBlob, damaged};
use crate::error::Result;
use crate::runtime::Context;
use crate::storage::Location;

pub(super) struct TextStore {
    /// The number that pairs give its first row.
    pub first_row: u64,
    pub starts: Blob,
    pub texts: Blob,
    pub has_checksums: bool,
}

fn checksum(place: u64, text: &[u8]) -> [u8; 4] {
    (xxhash_rust::xxh3::xxh3_64_with_seed(text, place) as u32).to_le_bytes()
}

pub(super) struct NewTextStore {
    starts: NewBlob,
    texts: NewBlob,
}

impl NewTextStore {
    /// Without targets it is temporary.
    pub fn create(
        starts: Option<Location>,
        texts: Option<Location>,
        context: &Context,
    ) -> Result<Self> {
        Ok(Self {
            starts: NewBlob::create(starts, context)?,
            texts: NewBlob::create(texts, context)?,
        })
    }

    /// Places rise, and count from the store's first row.
    pub fn push(&mut self, place: u64, text: &str) -> Result<()> {
        self.starts.fill(place + 1, self.texts.len)?;
        self.texts.write(text.as_bytes())?;
        self.texts.write(&checksum(place, text.as_bytes()))
    }

    pub fn finish(mut self, first_row: u64) -> Result<TextStore> {
        self.starts.write(&self.texts.len.to_le_bytes())?;
        Ok(TextStore {
            first_row,
            starts: self.starts.finish()?,
            texts: self.texts.finish()?,
            has_checksums: true,
        })
    }
}

/// Calls `visit` with a row's text. The stores are in order.
pub(super) fn with_text<T>(
    stores: &[TextStore],
    row: u64,
    visit: impl FnOnce(&str) -> T,
) -> Result<T> {
    let store = &stores[stores.partition_point(|store| store.first_row <= row) - 1];
    let place = row - store.first_row;
    let bounds = store.starts.numbers(place..place + 2)?;
    // Nothing tells which of the two is at fault.
    let either = || damaged(format_args!("{} or {}", store.starts, store.texts));
    if bounds[0] > bounds[1] {
        return Err(damaged(&store.starts));
    }
    let stored = store.texts.read(bounds[0]..bounds[1])?;
    let text = match stored.split_last_chunk::<4>() {
        _ if !store.has_checksums => &stored[..],
        Some((text, claimed)) if *claimed == checksum(place, text) => text,
        _ => return Err(either()),
    };
    simdutf8::basic::from_utf8(text).map(visit).map_err(|_| either())
}
