//! A caller's function on each batch, and the check of what it gives.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;

use crate::error::{Error, ErrorKind, Result, quoted};
use crate::runtime::Buffers;
use crate::schema;

pub(in crate::dataset) type Function =
    Arc<dyn Fn(RecordBatch) -> Result<RecordBatch> + Send + Sync>;

pub(crate) struct Transform {
    pub(in crate::dataset) function: Function,
    pub schema: SchemaRef,
    pub is_schema_given: bool,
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
