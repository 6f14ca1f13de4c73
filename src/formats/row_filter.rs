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

pub(crate) struct RowFilter {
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

impl RowFilter {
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

#[cfg(test)]
mod tests {
    use arrow_array::Int64Array;

    use super::*;
    use crate::sql;

    fn batch(name: &str, values: &[Option<i64>]) -> RecordBatch {
        let column: ArrayRef = Arc::new(Int64Array::from(values.to_vec()));
        RecordBatch::try_from_iter_with_nullable([(name, column, true)]).unwrap()
    }

    fn filtering(condition: &str) -> RowFilter {
        let fields = ["x", "year"].map(|name| Field::new(name, DataType::Int64, true));
        let filter = sql::compile(condition, &fields.to_vec().into()).unwrap();
        RowFilter { filter: Some(filter.condition().unwrap()), ..RowFilter::open() }
    }

    /// Of a batch that holds the rows 10 to 14 of its block.
    fn passing(row_filter: RowFilter) -> Option<Vec<usize>> {
        let rows = batch("x", &[Some(1), None, Some(3), Some(4), Some(0)]);
        let mask = row_filter.passes(&rows, 10..15).unwrap()?;
        Some(mask.set_indices().collect())
    }

    #[test]
    fn a_row_passes_only_where_the_condition_is_true() {
        assert_eq!(passing(filtering("x > 1")), Some(vec![2, 3]));
        assert_eq!(passing(filtering("NOT x > 1")), Some(vec![0, 4]));
        assert_eq!(passing(filtering("x > 9")), Some(vec![]));
        assert_eq!(passing(filtering("x IS NULL OR x < 9")), None);
        assert_eq!(passing(RowFilter::open()), None);
    }

    #[test]
    fn listed_and_selected_rows_go_by_their_number_in_the_block() {
        let rows = Some(vec![2, 11, 13, 99]);
        let selected = Some(RoaringBitmap::from([2, 11, 13, 99]));
        assert_eq!(
            passing(RowFilter { rows: rows.clone(), ..RowFilter::open() }),
            Some(vec![1, 3])
        );
        assert_eq!(passing(RowFilter { rows, ..filtering("x > 1") }), Some(vec![3]));
        assert_eq!(passing(RowFilter { selected, ..filtering("x > 1") }), Some(vec![3]));
    }

    #[test]
    fn the_path_wins_over_a_stored_column_and_ids_start_at_the_block() {
        let row_filter = RowFilter {
            constants: batch("year", &[Some(2024)]),
            first_row_id: Some((100, Arc::default())),
            ..RowFilter::open()
        };
        let whole =
            row_filter.complete(batch("year", &[Some(1), None]), [3, 7].into_iter()).unwrap();
        assert_eq!(whole.num_columns(), 2);
        assert_eq!(whole["year"].as_ref(), &Int64Array::from(vec![2024, 2024]));
        assert_eq!(whole[ROW_ID].as_ref(), &UInt64Array::from(vec![103, 107]));
    }

    #[test]
    fn a_run_is_ruled_out_only_by_its_bounds_or_its_path() {
        let bounds_of_x = |path: &[String]| {
            (path == ["x"]).then(|| Bounds {
                min: Arc::new(Int64Array::from(vec![0, 10, 20])),
                max: Arc::new(Int64Array::from(vec![9, 19, 29])),
                may_be_null: BooleanBuffer::new_unset(3),
                may_have_value: BooleanBuffer::new_set(3),
            })
        };
        let runs = |row_filter: RowFilter| {
            Vec::from_iter(row_filter.may_pass(3, bounds_of_x).set_indices())
        };
        let in_2024 = |condition| RowFilter {
            constants: batch("year", &[Some(2024)]),
            ..filtering(condition)
        };
        assert_eq!(runs(filtering("x >= 19")), [1, 2]);
        assert_eq!(runs(filtering("year = 2023")), [0, 1, 2]);
        assert_eq!(runs(in_2024("year = 2023 OR x = 9")), [0]);
    }
}
