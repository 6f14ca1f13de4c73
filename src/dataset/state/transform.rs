//! A caller's function on each batch, and the check of what it gives.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{Field, Fields, SchemaRef};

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
        if ours.len() != theirs.len() || !ours.iter().all(|field| self.is_among(field, theirs)) {
            return Err(unfit(format!(
                "has the columns {}, not {} (give its schema)",
                spell(theirs),
                spell(ours)
            )));
        }
        schema::conform(&result, &self.schema, &Buffers::new(0))
            .map_err(|error| unfit(format!("does not fit its schema: {error}")))
    }

    /// Unless the caller gave the schema, the result's type must widen to the field's.
    fn is_among(&self, field: &Field, result: &Fields) -> bool {
        let Some((_, found)) = result.find(field.name()) else { return false };
        let wanted = field.data_type();
        self.is_schema_given || schema::widen(found.data_type(), wanted).as_ref() == Some(wanted)
    }
}

fn unfit(problem: String) -> Error {
    Error::new(ErrorKind::Callback, format!("the transform's result {problem}"))
}

fn spell(fields: &Fields) -> String {
    quoted(fields.iter().map(|field| format!("{}: {}", field.name(), schema::spell_type(field))))
}
