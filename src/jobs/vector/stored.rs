//! What `assign` wrote, read again.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Float32Type;
use arrow_array::{FixedSizeListArray, Float32Array, RecordBatch};
use arrow_schema::{DataType, Field, FieldRef, Schema};

use super::outputs::{DATASET_KEY, MODEL_KEY, RESIDUAL, RESIDUAL_PART};
use crate::dataset::Dataset;
use crate::error::{At, Error, Result};
use crate::runtime::Context;
use crate::schema::find_column;

/// The column under our name, or under Lance's.
pub(super) fn find_either(schema: &Schema, [ours, lances]: [&str; 2]) -> Result<FieldRef> {
    let place = find_column(schema, lances).or_else(|_| find_column(schema, ours));
    Ok(schema.fields()[place.at("the input is not what assign writes")?].clone())
}

/// The revision of the dataset that all parts were made from. Their model's checksum must start with `checksum`.
pub(super) fn revision(dataset: &Dataset, checksum: &str, context: &Context) -> Result<String> {
    let parts = dataset.part_schemas(context)?;
    let mut first = None;
    for (name, schema) in &parts {
        let (Some(model), Some(revision)) =
            (schema.metadata().get(MODEL_KEY), schema.metadata().get(DATASET_KEY))
        else {
            return Err(Error::data(format!(
                "{name} does not say which model made it (have assign write Parquet or Arrow)"
            )));
        };
        if !model.starts_with(checksum) {
            return Err(Error::data(format!("{name} was made with another model (assign again)")));
        }
        let (other, others) = *first.get_or_insert((name, revision));
        if others != revision {
            return Err(Error::data(format!(
                "{other} and {name} were made from unlike datasets or revisions (assign all parts again)"
            )));
        }
    }
    Ok(first.map(|(_, revision)| revision.clone()).unwrap_or_default())
}

/// Joins residuals that were stored as a column for each subvector.
pub(super) fn with_whole_residuals(dataset: &Dataset) -> Result<Dataset> {
    let schema = dataset.schema()?;
    let part = |number: usize| {
        let (place, field) = RESIDUAL_PART
            .iter()
            .find_map(|start| schema.column_with_name(&format!("{start}{number}")))?;
        let DataType::FixedSizeList(item, width) = field.data_type() else { return None };
        (*item.data_type() == DataType::Float32).then_some((place, *width as usize))
    };
    let parts: Vec<(usize, usize)> = (1..).map_while(part).collect();
    if parts.is_empty() || schema.column_with_name(RESIDUAL).is_some() {
        return Ok(dataset.clone());
    }
    let item = Arc::new(Field::new_list_field(DataType::Float32, true));
    let dim = parts.iter().map(|part| part.1 as i32).sum();
    let whole = Arc::new(Field::new(RESIDUAL, DataType::FixedSizeList(item.clone(), dim), false));
    let joined = Arc::new(Schema::new([&schema.fields()[..], &[whole]].concat()));
    let schema = joined.clone();
    let join = move |batch: RecordBatch| {
        let mut values = Vec::with_capacity(batch.num_rows() * dim as usize);
        for row in 0..batch.num_rows() {
            for &(place, width) in &parts {
                values.extend_from_slice(
                    &batch
                        .column(place)
                        .as_fixed_size_list()
                        .values()
                        .as_primitive::<Float32Type>()
                        .values()[row * width..][..width],
                );
            }
        }
        let whole = FixedSizeListArray::try_new(
            item.clone(),
            dim,
            Arc::new(Float32Array::from(values)),
            None,
        )?;
        Ok(RecordBatch::try_new(joined.clone(), [batch.columns(), &[Arc::new(whole)]].concat())?)
    };
    dataset.transform(join, Some(schema))
}
