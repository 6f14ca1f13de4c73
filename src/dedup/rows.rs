//! The second pass: the rows that stay, or every row with its score.

use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, Float32Array, RecordBatch, UInt64Array};
use arrow_schema::{DataType, Field, Schema, SchemaRef};

use super::matches::InOrder;
use crate::dataset::{RowIds, Rows};
use crate::error::{Error, Result};

/// Not a null, which a filter on the score would drop.
const NO_SCORE: f32 = -1.0;

/// The input's columns; `_rowid`, if the input has none; `score` and `nearest_id`.
pub(super) fn with_scores(input: &Schema, has_row_id: bool) -> Result<SchemaRef> {
    let row_id = (!has_row_id).then(|| Field::new("_rowid", DataType::UInt64, false));
    let added = [
        Field::new("score", DataType::Float32, false),
        Field::new("nearest_id", DataType::UInt64, true),
    ];
    let mut fields = input.fields().to_vec();
    for field in row_id.into_iter().chain(added) {
        if input.fields().find(field.name()).is_some() {
            return Err(Error::argument(format!(
                "option scores: the input has a column {:?} already (rename it with columns)",
                field.name()
            )));
        }
        fields.push(field.into());
    }
    Ok(Arc::new(Schema::new_with_metadata(fields, input.metadata().clone())))
}

pub(super) fn staying(rows: &Rows, matches: &mut InOrder) -> Result<RecordBatch> {
    let stays = (0..rows.batch.num_rows()).map(|row| Ok(matches.of(rows.row_id(row))?.is_none()));
    let stays = BooleanArray::from(stays.collect::<Result<Vec<_>>>()?);
    Ok(arrow_select::filter::filter_record_batch(&rows.batch, &stays)?)
}

pub(super) fn scored(
    rows: &Rows,
    matches: &mut InOrder,
    ids: &RowIds,
    schema: &SchemaRef,
) -> Result<RecordBatch> {
    let positions = (0..rows.batch.num_rows()).map(|row| rows.row_id(row));
    let found = positions.clone().map(|row| matches.of(row)).collect::<Result<Vec<_>>>()?;
    let added: [ArrayRef; 3] = [
        Arc::new(UInt64Array::from_iter_values(positions.map(|row| ids.id(row)))),
        Arc::new(Float32Array::from_iter_values(
            found.iter().map(|own| own.map_or(NO_SCORE, |own| own.score)),
        )),
        Arc::new(UInt64Array::from_iter(
            found.iter().map(|own| own.map(|own| ids.id(own.nearest))),
        )),
    ];
    let unwanted = rows.batch.num_columns() + added.len() - schema.fields().len();
    Ok(RecordBatch::try_new(schema.clone(), [rows.batch.columns(), &added[unwanted..]].concat())?)
}
