//! Dense numbers as one column, with a row for each index of the first axis.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::{ArrayRef, FixedSizeListArray, RecordBatch, UInt64Array};
use arrow_schema::{DataType, Field, Schema};

use crate::error::{Error, Result};

/// The column of a matrix with one axis.
pub(crate) const VALUE: &str = "value";
/// The column of a matrix with more.
pub(crate) const VECTOR: &str = "vector";

const MOST_ROW_VALUES: u64 = 1 << 28;

/// The numbers in a row of this shape.
pub(super) fn row_len(shape: &[u64]) -> Result<i32> {
    let len = shape.iter().try_fold(1u64, |product, size| product.checked_mul(*size));
    match len {
        Some(len @ 1..=MOST_ROW_VALUES) => Ok(len as i32),
        _ => Err(Error::data(format!(
            "a row of shape {shape:?} is empty, or has more than 2^28 values"
        ))),
    }
}

/// `shape` is that of one row.
pub(crate) fn field(item: &DataType, shape: &[u64]) -> Result<Field> {
    let list = DataType::new_fixed_size_list(item.clone(), row_len(shape)?, true);
    Ok(match shape {
        [] => Field::new(VALUE, item.clone(), true),
        [_] => Field::new(VECTOR, list, true),
        _ => Field::new(VECTOR, list, true).with_metadata(HashMap::from([
            ("ARROW:extension:name".to_owned(), "arrow.fixed_shape_tensor".to_owned()),
            (
                "ARROW:extension:metadata".to_owned(),
                serde_json::json!({ "shape": shape }).to_string(),
            ),
        ])),
    })
}

pub(crate) fn batch(mut values: ArrayRef, shape: &[u64]) -> Result<RecordBatch> {
    let field = field(values.data_type(), shape)?;
    if let DataType::FixedSizeList(item, len) = field.data_type() {
        values = Arc::new(FixedSizeListArray::try_new(item.clone(), *len, values, None)?);
    }
    Ok(RecordBatch::try_new(Arc::new(Schema::new(vec![field])), vec![values])?)
}

/// Puts a column `id` in front.
pub(crate) fn with_ids(batch: &RecordBatch, ids: Vec<u64>) -> Result<RecordBatch> {
    let mut fields = batch.schema_ref().fields().to_vec();
    fields.insert(0, Arc::new(Field::new("id", DataType::UInt64, false)));
    let mut columns = batch.columns().to_vec();
    columns.insert(0, Arc::new(UInt64Array::from(ids)));
    Ok(RecordBatch::try_new(Arc::new(Schema::new(fields)), columns)?)
}
