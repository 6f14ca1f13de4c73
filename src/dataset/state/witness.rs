//! Learns which rows reach a step while that step is being prepared.

use std::sync::Mutex;

use super::selection::Selection;
use crate::dataset::rows::Rows;
use crate::error::Result;
use crate::runtime::{Skip, lock};

/// Notes every row that the readings of a dataset give, for a step that is being prepared.
#[derive(Default)]
pub(in crate::dataset) struct Witness {
    /// Whether those readings also check that all columns were guessed right.
    pub checks_columns: bool,
    rows: Mutex<Selection>,
    skipped: Mutex<Vec<(usize, u64, Skip)>>,
}

impl Witness {
    pub fn new(checks_columns: bool) -> Self {
        Self { checks_columns, ..Self::default() }
    }

    pub fn see(&self, rows: &Rows) -> Result<()> {
        let block = rows.start.block;
        for (row, skip) in &rows.skipped {
            lock(&self.skipped).push((block, *row, skip.clone()));
        }
        lock(&self.rows).add(block, rows.numbers_in_block())
    }

    pub fn take_rows(&self) -> Selection {
        std::mem::take(&mut *lock(&self.rows))
    }

    /// What another process's witness has seen.
    pub fn take_over(&self, rows: Selection, skipped: Vec<(usize, u64, Skip)>) {
        lock(&self.rows).join(rows);
        lock(&self.skipped).extend(skipped);
    }

    /// In input order, and each once however often it was read.
    pub fn take_placed_skips(&self) -> Vec<(usize, u64, Skip)> {
        let mut skipped = std::mem::take(&mut *lock(&self.skipped));
        skipped.sort_by_key(|&(block, row, _)| (block, row));
        skipped.dedup_by_key(|&mut (block, row, _)| (block, row));
        skipped
    }

    pub fn take_skipped(&self) -> Vec<Skip> {
        self.take_placed_skips().into_iter().map(|(_, _, skip)| skip).collect()
    }
}
