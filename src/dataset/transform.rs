//! A caller's function on each batch.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;

use super::{Dataset, schema};
use crate::error::{Error, ErrorKind, Result, quoted};
use crate::runtime::Buffers;

type Function = Arc<dyn Fn(RecordBatch) -> Result<RecordBatch> + Send + Sync>;

pub(super) struct Transform {
    function: Function,
    pub schema: SchemaRef,
    is_schema_given: bool,
}

impl Dataset {
    /// This dataset with `function` applied to each batch, after the filter and the limit.
    ///
    /// It runs on the worker threads, concurrently, and may change the number of rows. Without
    /// `schema`, it is called here on an empty batch to find its columns.
    pub fn transform(
        &self,
        function: impl Fn(RecordBatch) -> Result<RecordBatch> + Send + Sync + 'static,
        schema: Option<SchemaRef>,
    ) -> Result<Self> {
        self.as_known_now()?.with_transform(Arc::new(function), schema)
    }

    /// With a transform that was made for other columns.
    pub(super) fn with_transform_again(&self, transform: &Transform) -> Result<Self> {
        let schema = transform.is_schema_given.then(|| transform.schema.clone());
        self.with_transform(transform.function.clone(), schema)
    }

    fn with_transform(&self, function: Function, schema: Option<SchemaRef>) -> Result<Self> {
        let is_schema_given = schema.is_some();
        let infer = || {
            let result = function(RecordBatch::new_empty(self.schema()?));
            result.map(|batch| batch.schema()).map_err(|error| {
                error.at("the transform, on an empty batch (give its schema to spare it that)")
            })
        };
        let schema = schema.map_or_else(infer, Ok)?;
        let mut transformed = self.clone();
        transformed.transforms.push(Arc::new(Transform { function, schema, is_schema_given }));
        Ok(transformed)
    }
}

impl Transform {
    pub fn apply(&self, batch: RecordBatch) -> Result<RecordBatch> {
        if batch.num_rows() == 0 {
            return Ok(RecordBatch::new_empty(self.schema.clone()));
        }
        let result = (self.function)(batch)?;
        let (ours, theirs) = (self.schema.fields(), result.schema_ref().fields());
        let fits = |field: &arrow_schema::FieldRef| {
            let own = theirs.find(field.name()).map(|found| found.1.data_type());
            own.is_some_and(|own| {
                self.is_schema_given
                    || schema::widen(own, field.data_type()).as_ref() == Some(field.data_type())
            })
        };
        let failed = |problem: String| {
            Error::new(ErrorKind::Callback, format!("the transform's result {problem}"))
        };
        if ours.len() != theirs.len() || !ours.iter().all(fits) {
            let [ours, theirs] = [ours, theirs].map(|fields| {
                quoted(
                    fields.iter().map(|field| format!("{}: {}", field.name(), field.data_type())),
                )
            });
            return Err(failed(format!("has the columns {theirs}, not {ours} (give its schema)")));
        }
        schema::conform(&result, &self.schema, &Buffers::new(0))
            .map_err(|error| failed(format!("does not fit its schema: {error}")))
    }
}
