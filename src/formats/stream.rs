//! A caller's batches as a part, which can be read once.

use std::fs;
use std::io::{BufReader, BufWriter};
use std::sync::{Arc, Mutex, OnceLock};

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::SchemaRef;

use super::reader::{Block, Chunks, Reader, Visit};
use super::slices;
use crate::error::{Error, ErrorKind, Result};
use crate::runtime::{Context, lock};
use crate::storage::Ranges;

pub(crate) struct Stream {
    schema: SchemaRef,
    batches: Mutex<Option<Box<dyn RecordBatchReader + Send>>>,
    /// All batches, once a job has needed them twice.
    copy: OnceLock<Ranges>,
}

impl Reader for Stream {
    fn blocks(&self) -> Result<Vec<Block>> {
        Ok(vec![Block::default()])
    }

    fn schema(&self) -> Result<SchemaRef> {
        Ok(self.schema.clone())
    }

    fn is_one_shot(&self) -> bool {
        true
    }

    fn keep_for_rereading(&self, context: &Context) -> Result<()> {
        if self.copy.get().is_some() {
            return Ok(());
        }
        let file = Arc::<fs::File>::new(context.temporary_file()?);
        let failed = |error| context.temp_dir_error(&error);
        let mut writer =
            StreamWriter::try_new(BufWriter::new(&*file), &self.schema).map_err(failed)?;
        for batch in self.take()? {
            context.monitor.cancel.check()?;
            writer.write(&batch?).map_err(failed)?;
        }
        writer.finish().map_err(failed)?;
        let size = file.metadata()?.len();
        self.copy.get_or_init(|| Ranges::local(file.clone(), size));
        Ok(())
    }

    fn read(&self, _: &Block, visit: &Visit) -> Result<Chunks> {
        Ok(match self.copy.get() {
            Some(copy) => slices::chunks(
                StreamReader::try_new(BufReader::new(copy.stream(0)), None)?
                    .map(|batch| Ok(batch?)),
                &visit.request,
                0.0,
            ),
            None => slices::chunks(self.take()?, &visit.request, 0.0),
        })
    }
}

impl Stream {
    pub fn new(batches: Box<dyn RecordBatchReader + Send>) -> Self {
        Self { schema: batches.schema(), batches: Mutex::new(Some(batches)), copy: OnceLock::new() }
    }

    fn take(&self) -> Result<impl Iterator<Item = Result<RecordBatch>> + use<>> {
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
            RecordBatch::try_new_with_options(schema.clone(), batch.columns().to_vec(), &rows)
                .map_err(|error| failed(error.to_string()))
        });
        Ok(checked)
    }
}
