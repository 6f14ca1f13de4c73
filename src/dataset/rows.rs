//! The next rows of a dataset, and where they came from.

use arrow_array::RecordBatch;

use super::inventory::Position;
use crate::runtime::{Faults, Skip};

pub(crate) struct Rows {
    pub batch: RecordBatch,
    /// The place of the first row that was read for this batch, kept or not.
    pub start: Position,
    /// How many of the block's rows were read for it.
    pub read: u64,
    /// The stored bytes that were read for it.
    pub stored: u64,
    /// What was skipped, each with its row's number in the block.
    pub skipped: Vec<(u64, Skip)>,
    /// The block's rows in which a lone surrogate was replaced.
    pub repaired: Vec<u64>,
    /// Each row's distance from `start`, unless they follow one another.
    pub(crate) kept: Option<Vec<u32>>,
    pub(super) block_row_id: u64,
}

impl Rows {
    /// The place of a row of the batch.
    pub fn position(&self, row: usize) -> Position {
        let offset = self.kept.as_ref().map_or(row as u64, |kept| kept[row].into());
        Position { block: self.start.block, row: self.start.row + offset }
    }

    /// Each row's number in its block.
    pub(super) fn numbers_in_block(&self) -> impl Iterator<Item = u64> {
        (0..self.batch.num_rows()).map(|row| self.position(row).row)
    }

    /// A row's number in the whole dataset, before the filter.
    pub fn row_id(&self, row: usize) -> u64 {
        self.block_row_id + self.position(row).row
    }

    pub fn faults(&self) -> Faults {
        Faults {
            skipped: self.skipped.iter().map(|(_, skip)| skip.clone()).collect(),
            repaired_rows: self.repaired.len() as u64,
        }
    }

    /// Notes that only these rows of the batch stay.
    pub(super) fn keep_places(&mut self, rows: impl Iterator<Item = usize>) {
        let offset = |row: usize| self.kept.as_ref().map_or(row as u32, |kept| kept[row]);
        self.kept = Some(rows.map(offset).collect());
    }

    /// Keeps the first rows, and forgets what went wrong after them.
    pub(crate) fn truncate(&mut self, count: usize) {
        if count < self.batch.num_rows() {
            let end = self.position(count).row;
            self.skipped.retain(|(row, _)| *row < end);
            self.repaired.retain(|row| *row < end);
            self.batch = self.batch.slice(0, count);
        }
    }
}
