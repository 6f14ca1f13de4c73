//! Cuts and joins batches to a number of rows or of bytes.

use arrow_array::RecordBatch;
use arrow_select::concat::concat_batches;

use crate::error::{Error, Result};
use crate::formats::slices;

#[derive(Clone, Copy)]
pub(super) struct Sizes {
    pub rows: Option<u64>,
    pub bytes: Option<u64>,
}

impl Sizes {
    /// Each batch is as large as both limits allow, and has at least one row.
    pub fn apply(
        self,
        mut batches: impl Iterator<Item = Result<RecordBatch>>,
    ) -> impl Iterator<Item = Result<RecordBatch>> {
        let mut rest = None;
        let mut next = move || {
            // Plain strings end at 2 GiB a batch.
            let mut rows = self.rows.unwrap_or(u64::MAX) as usize;
            let mut bytes = self.bytes.unwrap_or(u64::MAX).min(i32::MAX as u64) as usize;
            let mut pieces = Vec::new();
            while rows > 0 && rest.is_none() | pieces.is_empty() {
                let Some(batch) = rest.take().map(Ok).or_else(|| batches.next()).transpose()?
                else {
                    break;
                };
                let wanted: RecordBatch = batch.slice(0, rows.min(batch.num_rows()));
                let fitting = slices::rows_within(&wanted, bytes).max(pieces.is_empty().into());
                if fitting < wanted.num_rows() && self.bytes.is_none() {
                    return Err(Error::argument(
                        "option batch_size: so many rows hold more than 2 GiB (lower it, or set batch_bytes)",
                    ));
                }
                rest = (fitting < batch.num_rows())
                    .then(|| batch.slice(fitting, batch.num_rows() - fitting));
                pieces.push(batch.slice(0, fitting));
                rows -= fitting;
                bytes = bytes.saturating_sub(slices::batch_bytes(&pieces[pieces.len() - 1]));
            }
            pieces.retain(|piece| piece.num_rows() > 0);
            Ok(if pieces.len() > 1 {
                Some(concat_batches(pieces[0].schema_ref(), &pieces)?)
            } else {
                pieces.pop()
            })
        };
        std::iter::from_fn(move || next().transpose())
    }
}
