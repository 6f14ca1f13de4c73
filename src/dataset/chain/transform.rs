//! Adds a caller's function to a dataset. One that a step follows becomes a step itself.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;

use crate::dataset::demand::{Applied, Demand, Manner};
use crate::dataset::handle::{Dataset, Recipe, Step};
use crate::dataset::rows::Rows;
use crate::dataset::state::{Description, Function, Transform};
use crate::error::{Error, Result};
use crate::runtime::Buffers;
use crate::schema;

const STEP: &str = "transform";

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

    pub(crate) fn without_transforms(&self) -> Self {
        Self { transforms: Vec::new(), ..self.clone() }
    }

    /// With a transform that was made for other columns.
    pub(in crate::dataset) fn with_transform_again(&self, transform: &Transform) -> Result<Self> {
        let schema = transform.is_schema_given.then(|| transform.schema.clone());
        self.with_transform(transform.function.clone(), schema)
    }

    /// For a step to follow. They must then keep the number of rows.
    pub(in crate::dataset) fn with_transforms_as_steps(&self) -> Result<Self> {
        let mut dataset = self.first_stages(self.stages.len());
        for transform in self.transforms.clone() {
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
    pub(in crate::dataset) fn has_transform_step(&self) -> bool {
        self.stages.iter().any(|stage| stage.name() == STEP)
    }

    fn with_transform(&self, function: Function, schema: Option<SchemaRef>) -> Result<Self> {
        let is_schema_given = schema.is_some();
        let schema = match schema {
            Some(given) => given,
            None => {
                let empty = RecordBatch::new_empty(self.schema()?);
                let place = "the transform, on an empty batch (give its schema to spare it that)";
                function(empty).map_err(|error| error.at(place))?.schema()
            }
        };
        let mut transformed = self.clone();
        transformed.transforms.push(Arc::new(Transform { function, schema, is_schema_given }));
        Ok(transformed)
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
        let input = schema::conform(&rows.batch, &self.input, &Buffers::new(0))?;
        let result = self.transform.apply(input)?;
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
