//! What the workers hand on: documents of ids, each perhaps with a mask.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::dataset::Position;
use crate::runtime::{Buffer, Skip};
use crate::shards::{Sequence, Tally};
use crate::tokenize::Id;

/// Small enough to stay in a core's cache, large enough to hide the cost of handing it over.
pub(crate) const BATCH_BYTES: usize = 512 << 10;

pub(crate) struct Encoded {
    pub splits: Vec<Documents>,
    pub stored: u64,
}

/// What one batch holds for one split.
#[derive(Default)]
pub(crate) struct Documents {
    /// Reading from here gives these documents again.
    pub start: Position,
    pub tally: Tally,
    /// Further counts, by their names in the report. None is zero.
    pub counts: BTreeMap<String, u64>,
    pub skipped: Vec<Skip>,
    /// The ids, in no more memory than they need, since many batches wait at once.
    pub ids: Arc<Buffer>,
    /// A byte for each id, or none at all.
    pub(super) mask: Vec<u8>,
    pub(super) entries: Vec<Entry>,
}

/// A document and its copies, whose ids are held once.
pub(super) struct Entry {
    pub end: usize,
    pub copies: u32,
    /// Its row's place in the batch.
    pub row: u32,
}

#[derive(Clone, Copy)]
pub(crate) struct Document<'a, T> {
    /// Never empty.
    pub ids: &'a [T],
    /// 1 for each id that is trained, else 0. Empty if the input has no mask.
    pub mask: &'a [u8],
}

impl Documents {
    /// The document of one of the batch's rows, if it has one. An id has `width` bytes.
    pub fn of_row(&self, row: usize, width: usize) -> Option<Sequence<'_>> {
        let number = self.entries.binary_search_by_key(&(row as u32), |entry| entry.row).ok()?;
        let start = number.checked_sub(1).map_or(0, |before| self.entries[before].end);
        let all = Sequence { ids: &self.ids, mask: &self.mask, width };
        Some(all.slice(start..self.entries[number].end))
    }

    pub fn bytes(&self) -> usize {
        self.ids.len() + self.mask.len() + size_of_val(&self.entries[..])
    }

    /// In input order, with the copies of a document one after another.
    pub fn iter<T: Id>(&self) -> impl Iterator<Item = Document<'_, T>> {
        let ids: &[T] = bytemuck::cast_slice(&self.ids);
        let starts = std::iter::once(0).chain(self.entries.iter().map(|entry| entry.end));
        starts.zip(&self.entries).flat_map(move |(start, entry)| {
            let mask = self.mask.get(start..entry.end).unwrap_or_default();
            std::iter::repeat_n(
                Document { ids: &ids[start..entry.end], mask },
                entry.copies as usize,
            )
        })
    }
}
