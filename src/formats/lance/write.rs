//! Writing a Lance dataset.

use std::sync::{Arc, OnceLock};

use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{RecordBatch, RecordBatchIterator};
use arrow_schema::{ArrowError, SchemaRef};
use serde::Deserialize;
use serde_json::json;

use super::plugin::{Plugin, place_of};
use crate::error::{At, ErrorKind, Result, catch};
use crate::runtime::Context;
use crate::storage::Location;

#[derive(Deserialize)]
pub(crate) struct Written {
    pub version: u64,
    pub bytes: u64,
    /// Their names in the folder `data`.
    pub data_files: Vec<String>,
}

/// Lance commits the new version whole, or not at all.
pub(crate) fn write(
    output: &Location,
    schema: SchemaRef,
    mut batches: impl Iterator<Item = Result<RecordBatch>> + Send + 'static,
    file_bytes: Option<u64>,
    context: &Context,
) -> Result<Written> {
    let style = json!({ "overwrite": context.overwrite, "file_bytes": file_bytes });
    let request = json!({ "write": { "place": place_of(output, context), "style": style } });
    let failure = Arc::new(OnceLock::new());
    let noted = failure.clone();
    let rows = std::iter::from_fn(move || {
        let next = catch(ErrorKind::Internal, || batches.next().transpose()).transpose()?;
        Some(next.map_err(|error| {
            noted.get_or_init(|| error);
            ArrowError::ComputeError("the rows failed".into())
        }))
    });
    let mut rows = FFI_ArrowArrayStream::new(Box::new(RecordBatchIterator::new(rows, schema)));
    // SAFETY: writing takes no dataset.
    let written =
        Plugin::load().and_then(|plugin| unsafe { plugin.call(&request, &mut 0, &mut rows) });
    failure.get().cloned().map_or(written.at(output), Err)
}
