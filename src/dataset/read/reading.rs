//! What a job wants to read.

use std::ops::Range;

use super::columns::Columns;

pub(crate) struct Reading {
    pub blocks: Range<usize>,
    pub columns: Columns,
    pub batch_bytes: usize,
    /// Whether [`Rows::row_id`] is needed.
    pub row_ids: bool,
}
