//! A caller's function on each batch.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;

use super::handle::Dataset;
use super::rows::Rows;
use super::stage::Recipe;
use super::step::{Applied, Demand, Description, Manner, Step};
use crate::error::{Error, ErrorKind, Result, quoted};
use crate::runtime::Buffers;
use crate::schema;

const STEP: &str = "transform";

type Function = Arc<dyn Fn(RecordBatch) -> Result<RecordBatch> + Send + Sync>;

pub(crate) struct Transform {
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
        self.as_known_now().with_transform(Arc::new(function), schema)
    }

    /// With a transform that was made for other columns.
    pub(super) fn with_transform_again(&self, transform: &Transform) -> Result<Self> {
        let schema = transform.is_schema_given.then(|| transform.schema.clone());
        self.with_transform(transform.function.clone(), schema)
    }

    /// For a step to follow. They must then keep the number of rows.
    pub(super) fn with_transforms_as_steps(&self) -> Result<Self> {
        let mut dataset = self.first_stages(self.stages.len());
        for transform in self.transforms.iter().cloned() {
            let new_step = move |input: &Self| -> Result<Arc<dyn Step>> {
                let mut transformed = input.with_transform_again(&transform)?;
                Ok(Arc::new(TransformStep {
                    transform: transformed.transforms.remove(0),
                    input: input.schema()?,
                }))
            };
            let recipe = Recipe {
                description: Description::of(STEP),
                new_step: Arc::new(new_step),
                write_rejected: None,
            };
            dataset = dataset.with_stage(&recipe, Arc::default())?;
        }
        Ok(dataset)
    }

    /// Nothing tells one caller's function from another.
    pub(super) fn has_transform_step(&self) -> bool {
        self.stages.iter().any(|stage| stage.name() == STEP)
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
        let ours = self.schema.fields();
        let theirs = result.schema_ref().fields();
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

/// A transform in the middle of a chain.
struct TransformStep {
    transform: Arc<Transform>,
    input: SchemaRef,
}

impl Step for TransformStep {
    fn schema(&self) -> SchemaRef {
        self.transform.schema.clone()
    }

    fn manner(&self) -> Manner {
        Manner::Maps
    }

    fn makes(&self, _: &str) -> bool {
        true
    }

    fn needs(&self, _: &Demand) -> Vec<String> {
        self.input.fields().iter().map(|field| field.name().clone()).collect()
    }

    fn apply(&self, rows: &Rows, demand: &Demand, _: &[u8]) -> Result<Applied> {
        let result =
            self.transform.apply(schema::conform(&rows.batch, &self.input, &Buffers::new(0))?)?;
        if result.num_rows() != rows.batch.num_rows() {
            return Err(Error::argument(format!(
                "it made {} rows of {}, but the steps after it need as many (drop rows with select)",
                result.num_rows(),
                rows.batch.num_rows()
            )));
        }
        let columns = demand.columns.iter().map(|field| result[field.name()].clone()).collect();
        Ok(Applied { columns, dropped: Vec::new() })
    }
}
