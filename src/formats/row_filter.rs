//! Which rows of a block are wanted. A format may ask before it decodes them; if not, it is asked after.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions, UInt64Array};
use arrow_buffer::BooleanBuffer;
use arrow_schema::{DataType, Field, FieldRef, Schema};
use roaring::RoaringBitmap;

use super::row_ids::RowIds;
use crate::error::{At, Result};
use crate::schema::ROW_ID;
use crate::sql::{Bounds, Expr, repeat, rows_alone};

pub(crate) struct Sieve {
    pub filter: Option<Expr>,
    /// Only these rows, sorted.
    pub rows: Option<Vec<u64>>,
    /// Only these rows, where they are too many to be worth a list.
    pub selected: Option<RoaringBitmap>,
    /// One row, with the needed columns that come from the path.
    pub constants: RecordBatch,
    /// The position of the block's first row, if `_rowid` is needed.
    pub first_row_id: Option<(u64, Arc<RowIds>)>,
}

impl Sieve {
    /// Lets every row through.
    pub fn open() -> Self {
        Self {
            filter: None,
            rows: None,
            selected: None,
            constants: rows_alone(1),
            first_row_id: None,
        }
    }

    /// Adds the columns that are not stored. `numbers` are the rows' places in the block.
    pub fn complete(
        &self,
        batch: RecordBatch,
        numbers: impl Iterator<Item = u64>,
    ) -> Result<RecordBatch> {
        if self.constants.num_columns() == 0 && self.first_row_id.is_none() {
            return Ok(batch);
        }
        let count = batch.num_rows();
        let mut columns: Vec<(FieldRef, ArrayRef)> = with_fields(&batch)
            .filter(|(field, _)| self.constants.column_by_name(field.name()).is_none())
            .collect();
        for (field, value) in with_fields(&self.constants) {
            columns.push((field, repeat(&value, count)?));
        }
        if let Some((first, ids)) = &self.first_row_id {
            let ids = UInt64Array::from_iter_values(numbers.map(|row| ids.id(first + row)));
            columns.push((Arc::new(Field::new(ROW_ID, DataType::UInt64, false)), Arc::new(ids)));
        }
        let (fields, arrays): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
        Ok(RecordBatch::try_new_with_options(
            Arc::new(Schema::new(fields)),
            arrays,
            &RecordBatchOptions::new().with_row_count(Some(count)),
        )?)
    }

    /// For a completed batch. `None` if all rows pass.
    pub fn passes(
        &self,
        batch: &RecordBatch,
        numbers: impl Iterator<Item = u64>,
    ) -> Result<Option<BooleanBuffer>> {
        let listed: Option<BooleanBuffer> = match (&self.rows, &self.selected) {
            (Some(rows), _) => Some(numbers.map(|row| rows.binary_search(&row).is_ok()).collect()),
            (_, Some(rows)) => Some(numbers.map(|row| rows.contains(row as u32)).collect()),
            _ => None,
        };
        let filtered = match &self.filter {
            Some(filter) => Some(filter.passes(batch).at("option filter")?),
            None => None,
        };
        let mask = match (listed, filtered) {
            (Some(listed), Some(filtered)) => &listed & &filtered,
            (Some(mask), None) | (None, Some(mask)) => mask,
            (None, None) => return Ok(None),
        };
        let drops_some = mask.count_set_bits() < mask.len();
        Ok(drops_some.then_some(mask))
    }

    /// For each of some runs of rows, false only if none of them passes the filter.
    pub fn may_pass(
        &self,
        runs: usize,
        stored: impl Fn(&[String]) -> Option<Bounds>,
    ) -> BooleanBuffer {
        let lookup = |path: &[String]| match self.constants.column_by_name(&path[0]) {
            Some(value) => repeat(value, runs).ok().map(Bounds::exactly),
            None => stored(path),
        };
        match &self.filter {
            Some(filter) => filter.may_pass(runs, &lookup),
            None => BooleanBuffer::new_set(runs),
        }
    }
}

fn with_fields(batch: &RecordBatch) -> impl Iterator<Item = (FieldRef, ArrayRef)> {
    batch.schema_ref().fields().iter().cloned().zip(batch.columns().iter().cloned())
}
