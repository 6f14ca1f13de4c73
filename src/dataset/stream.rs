//! A caller's batches as a part, which can be read once.

use std::sync::{Arc, Mutex};

use arrow_array::RecordBatchReader;
use arrow_schema::SchemaRef;

use super::format::slices;
use super::part::{Block, Chunks, Reader, Request};
use crate::error::{Error, ErrorKind, Result};
use crate::runtime::lock;

pub(super) struct Stream {
    schema: SchemaRef,
    batches: Mutex<Option<Box<dyn RecordBatchReader + Send>>>,
}

impl Stream {
    pub fn new(batches: Box<dyn RecordBatchReader + Send>) -> Self {
        Self { schema: batches.schema(), batches: Mutex::new(Some(batches)) }
    }
}

impl Reader for Stream {
    fn blocks(&self) -> Result<Vec<Block>> {
        Ok(vec![Block::default()])
    }

    fn schema(&self) -> Result<SchemaRef> {
        Ok(self.schema.clone())
    }

    fn read(&self, _: &Block, request: &Arc<Request>) -> Result<Chunks> {
        let batches = lock(&self.batches).take();
        let batches = batches
            .ok_or_else(|| Error::argument("it was read before; a stream serves one job"))?;
        let schema = self.schema.clone();
        let checked = batches.map(move |batch| {
            // Never bad input that may be skipped: the rest of the stream would be lost.
            let failed = |message: String| Error::new(ErrorKind::Callback, message);
            let batch = batch.map_err(|error| failed(Error::from(error).to_string()))?;
            let types = |schema: &SchemaRef| {
                schema.fields().iter().map(|field| field.data_type().clone()).collect::<Vec<_>>()
            };
            if types(batch.schema_ref()) != types(&schema) {
                return Err(failed("a batch has other columns than the stream's schema".into()));
            }
            let rows =
                arrow_array::RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
            arrow_array::RecordBatch::try_new_with_options(
                schema.clone(),
                batch.columns().to_vec(),
                &rows,
            )
            .map_err(|error| failed(error.to_string()))
        });
        Ok(slices::chunks(checked, request, 0.0))
    }
}
