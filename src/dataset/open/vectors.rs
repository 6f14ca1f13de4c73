//! A column of vectors for numbers that are stored otherwise: a file for each vector, or a column for each place.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Float32Type;
use arrow_array::{Float32Array, RecordBatch};
use arrow_schema::{DataType, FieldRef, Schema};

use crate::dataset::discover::{Discovery, Listed};
use crate::dataset::handle::Dataset;
use crate::dataset::inventory::{Opened, Part, Query, schema_option};
use crate::error::Result;
use crate::formats::Format;
use crate::formats::matrix::{self, VALUE, VECTOR};

impl Dataset {
    /// For a job on vectors, whose option `column` is `given`. Other datasets stay as they are.
    pub(crate) fn with_vectors(&self, given: Option<&str>) -> Result<Self> {
        if given.is_some_and(|name| name != VECTOR) {
            return Ok(self.clone());
        }
        let schema = self.schema()?;
        let query = &self.opened.query;
        let is_as_stored = query.columns.is_none()
            && query.schema.is_none()
            && !self.has_steps()
            && self.transforms.is_empty();
        let is_npy = self.opened.parts.iter().all(|part| part.format == Some(Format::Npy));
        match schema.fields().find(VALUE) {
            Some((_, value)) if is_npy && is_as_stored => self.with_files_as_rows(value, &schema),
            _ => self.with_columns_joined(&schema),
        }
    }

    /// Opens the files again, under the schema that makes a `.npy` of one axis a row.
    fn with_files_as_rows(&self, value: &FieldRef, schema: &Schema) -> Result<Self> {
        let opened = &self.opened;
        let vector = match schema.fields().find(VECTOR) {
            Some((_, vector)) => vector.clone(),
            None => {
                let first = opened.blocks.first().map(|block| block.part);
                let blocks = opened.blocks.iter().take_while(|block| Some(block.part) == first);
                let len = blocks.filter_map(|block| block.rows.get()).sum();
                Arc::new(matrix::field(value.data_type(), &[len])?)
            }
        };
        let fields = [vector].into_iter().chain(opened.partition_keys.iter().cloned());
        let wanted = schema_option::exact(&Schema::new(Vec::from_iter(fields)));
        let query = Query { schema: Some(vec![wanted]), ..opened.query.clone() };
        let listed = |part: &Part| {
            let partition = part.partition.clone();
            Some(Listed { file: part.file.clone()?, format: Format::Npy, partition })
        };
        let found = Discovery {
            stem: opened.stem.clone(),
            roots: opened.roots.clone(),
            files: opened.parts.iter().filter_map(listed).collect(),
            ignored: opened.ignored_files,
            ..Discovery::default()
        };
        let mut again = Opened::of_files(found, query, opened.context.clone())?;
        again.skipped.extend(opened.skipped.iter().cloned());
        Self::of(again)
    }

    /// Only columns without names of their own are joined, since a named one may be an id or a label.
    fn with_columns_joined(&self, schema: &Schema) -> Result<Self> {
        let numbered = |prefix: &str, first: usize| {
            let names = (first..).map(|number| format!("{prefix}{number}"));
            let fields = schema.fields().iter().zip(names);
            fields.take_while(|(field, name)| field.name() == name).count()
        };
        // As stook names them without a header, and as pandas does.
        let dim = numbered("column", 1).max(numbered("", 0));
        let is_numbers = schema.fields()[..dim].iter().all(|field| field.data_type().is_numeric());
        if dim == 0 || !is_numbers || schema.fields().find(VECTOR).is_some() {
            return Ok(self.clone());
        }
        let vector = Arc::new(matrix::field(&DataType::Float32, &[dim as u64])?);
        let joined = Arc::new(Schema::new([&schema.fields()[..], &[vector]].concat()));
        let result = joined.clone();
        let join = move |batch: RecordBatch| {
            let mut values = vec![0.0; batch.num_rows() * dim];
            for (place, column) in batch.columns()[..dim].iter().enumerate() {
                let floats = arrow_cast::cast(column, &DataType::Float32)?;
                let floats = floats.as_primitive::<Float32Type>();
                for (row, value) in values.chunks_exact_mut(dim).zip(floats) {
                    row[place] = value.unwrap_or(f32::NAN);
                }
            }
            let vectors = matrix::batch(Arc::new(Float32Array::from(values)), &[dim as u64])?;
            Ok(RecordBatch::try_new(result.clone(), [batch.columns(), vectors.columns()].concat())?)
        };
        self.transform(join, Some(joined))
    }
}
