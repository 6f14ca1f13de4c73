//! Cuts batches by the bytes that their rows hold, so that work and memory come in even shares.

use std::collections::HashSet;
use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, OffsetSizeTrait, RecordBatch};
use arrow_schema::DataType;

use super::reader::{Chunk, Chunks, Decoded, Request};
use crate::error::{Error, Result};
use crate::schema::sizes::fixed_bytes;
use crate::sql::rows_alone;

/// The requested columns of decoded batches, as chunks. Each row counts as `stored_per_row` bytes read.
pub(crate) fn chunks(
    batches: impl Iterator<Item = Result<RecordBatch>> + Send + 'static,
    request: &Request,
    stored_per_row: f64,
) -> Chunks {
    let wanted: HashSet<String> =
        request.schema.fields().iter().map(|field| field.name().clone()).collect();
    let batch_bytes = request.batch_bytes;
    let fixed_row_bytes = request.fixed_row_bytes();
    Box::new(batches.flat_map(move |batch| {
        let batch = match batch.and_then(|batch| project(&batch, &wanted)) {
            Ok(batch) => batch,
            Err(error) => return vec![Err(error)],
        };
        // A row grows by the lists of a fixed size that it lacks.
        let added = fixed_row_bytes.saturating_sub(fixed_bytes(batch.schema_ref().fields()));
        let chunk = |(batch, bytes): (RecordBatch, usize)| {
            let stored = (batch.num_rows() as f64 * stored_per_row) as u64;
            Ok(Chunk::ready(batch, bytes, stored))
        };
        cut(&batch, batch_bytes, added).into_iter().map(chunk).collect()
    }))
}

fn project(batch: &RecordBatch, wanted: &HashSet<String>) -> Result<RecordBatch> {
    let fields = batch.schema_ref().fields();
    let is_wanted = |column: &usize| wanted.contains(fields[*column].name());
    Ok(batch.project(&Vec::from_iter((0..fields.len()).filter(is_wanted)))?)
}

/// For chunks that hold only the `selected` ones of a block's `rows`: says where each row is.
pub(crate) fn selected(
    chunks: Chunks,
    mut selected: impl Iterator<Item = u64> + Send + 'static,
    rows: u64,
    stored_per_row: f64,
    is_filtered: bool,
) -> Chunks {
    let mut next_row = 0;
    let closing = Chunk::ready(rows_alone(0), 0, 0);
    Box::new(chunks.chain([Ok(closing)]).map(move |chunk| {
        let Chunk { rows: count, memory, decode, .. } = chunk?;
        let kept = selected
            .by_ref()
            .take(count as usize)
            .map(|row| u32::try_from(row - next_row))
            .collect::<Result<Vec<u32>, _>>();
        let kept = kept.map_err(|_| Error::data("a block has more than 2^32 rows"))?;
        let covered = kept.last().map_or(rows - next_row, |last| u64::from(*last) + 1);
        next_row += covered;
        let decode = Box::new(move || Ok(Decoded { kept: Some(kept), is_filtered, ..decode()? }));
        Ok(Chunk {
            rows: covered,
            memory,
            stored: (covered as f64 * stored_per_row) as u64,
            decode,
        })
    }))
}

/// Has each chunk count for the stored bytes that `consumed` gives after it.
pub(super) fn metered(
    chunks: Chunks,
    mut consumed: impl FnMut() -> u64 + Send + 'static,
) -> Chunks {
    Box::new(chunks.map(move |chunk| {
        let stored = consumed();
        Ok(Chunk { stored, ..chunk? })
    }))
}

pub(crate) fn batch_bytes(batch: &RecordBatch) -> usize {
    rows_bytes(batch, 0..batch.num_rows())
}

fn rows_bytes(batch: &RecordBatch, rows: Range<usize>) -> usize {
    batch.columns().iter().map(|column| bytes_of(column, rows.clone())).sum()
}

/// How many of the first rows fit in `most_bytes`.
pub(crate) fn rows_within(batch: &RecordBatch, most_bytes: usize) -> usize {
    let mut rows = 0;
    let mut room = most_bytes;
    let mut step = batch.num_rows();
    while step > 0 && rows < batch.num_rows() {
        let end = batch.num_rows().min(rows + step);
        match room.checked_sub(rows_bytes(batch, rows..end)) {
            Some(left) => {
                rows = end;
                room = left;
            }
            None => step /= 2,
        }
    }
    rows
}

/// Slices of about `most_bytes`, or of one row, each with its size.
/// Each row counts for `added` bytes more than it holds.
fn cut(batch: &RecordBatch, most_bytes: usize, added: usize) -> Vec<(RecordBatch, usize)> {
    let mut slices = Vec::new();
    let mut pending = Vec::from_iter((batch.num_rows() > 0).then_some(0..batch.num_rows()));
    while let Some(rows) = pending.pop() {
        let bytes = rows_bytes(batch, rows.clone()) + rows.len() * added;
        if bytes <= most_bytes.saturating_add(most_bytes / 2) || rows.len() == 1 {
            slices.push((batch.slice(rows.start, rows.len()), bytes));
        } else {
            let step = rows.len().div_ceil(bytes.div_ceil(most_bytes.max(1)));
            pending.extend(
                rows.clone().step_by(step).rev().map(|start| start..rows.end.min(start + step)),
            );
        }
    }
    slices
}

/// What these rows would hold as plain arrays, whatever they share now.
pub(crate) fn bytes_of(array: &dyn Array, rows: Range<usize>) -> usize {
    use DataType::*;
    fn span<O: OffsetSizeTrait>(offsets: &[O], rows: &Range<usize>) -> Range<usize> {
        offsets[rows.start].as_usize()..offsets[rows.end].as_usize()
    }
    let viewed =
        |views: &[u128]| views[rows.clone()].iter().map(|view| *view as u32 as usize + 4).sum();
    let count = rows.len();
    match array.data_type() {
        Null => 0,
        Boolean => count.div_ceil(8),
        Utf8 => span(array.as_string::<i32>().offsets(), &rows).len() + 4 * count,
        LargeUtf8 => span(array.as_string::<i64>().offsets(), &rows).len() + 8 * count,
        Binary => span(array.as_binary::<i32>().offsets(), &rows).len() + 4 * count,
        LargeBinary => span(array.as_binary::<i64>().offsets(), &rows).len() + 8 * count,
        Utf8View => viewed(array.as_string_view().views()),
        BinaryView => viewed(array.as_binary_view().views()),
        FixedSizeBinary(len) => *len as usize * count,
        List(_) => {
            bytes_of(array.as_list::<i32>().values(), span(array.as_list::<i32>().offsets(), &rows))
                + 4 * count
        }
        LargeList(_) => {
            bytes_of(array.as_list::<i64>().values(), span(array.as_list::<i64>().offsets(), &rows))
                + 8 * count
        }
        Map(..) => {
            bytes_of(array.as_map().entries(), span(array.as_map().offsets(), &rows)) + 4 * count
        }
        FixedSizeList(_, len) => bytes_of(
            array.as_fixed_size_list().values(),
            rows.start * *len as usize..rows.end * *len as usize,
        ),
        Struct(_) => {
            array.as_struct().columns().iter().map(|child| bytes_of(child, rows.clone())).sum()
        }
        Dictionary(..) => {
            let values = array.as_any_dictionary().values();
            bytes_of(values, 0..values.len()) / values.len().max(1) * count
        }
        other => {
            other
                .primitive_width()
                .unwrap_or_else(|| array.get_buffer_memory_size() / array.len().max(1))
                * count
        }
    }
}
