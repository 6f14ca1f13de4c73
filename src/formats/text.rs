//! Text files. Each is one document.

use std::io::Read;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray};
use arrow_buffer::OffsetBuffer;
use arrow_schema::{DataType, Field, Schema, SchemaRef};

use super::config::Config;
use super::format::without_packing;
use super::reader::{Block, Chunk, Chunks, Reader, Visit};
use super::{recognise, sequential};
use crate::error::{Error, Result};
use crate::storage::{File, Ranges};

const STEP_BYTES: usize = 1 << 20;
const DOCUMENT: &str = "a text file is one document (format=lines gives its lines), and this one";

pub(super) struct Text {
    pub file: File,
    pub config: Arc<Config>,
}

impl Text {
    fn read_all(&self, file: &Ranges) -> Result<Vec<u8>> {
        let limit = &self.config.record_limit;
        let (mut text, _) = sequential::open(file.stream(0))?;
        let mut bytes = Vec::with_capacity(limit.bytes().min(self.file.size as usize) + 1);
        let mut growth = limit.begin();
        loop {
            let len = text.by_ref().take(STEP_BYTES as u64).read_to_end(&mut bytes)?;
            growth.reach(bytes.len(), DOCUMENT)?;
            if len < STEP_BYTES {
                return Ok(bytes);
            }
        }
    }

    fn warn_of_rows(&self, text: &[u8]) {
        let name = self.file.location.name();
        let unpacked = without_packing(name);
        let tells_only_packing = unpacked.len() < name.len() && !unpacked.contains('.');
        if tells_only_packing || recognise::is_json_rows(name, text) {
            let message = "it is read as one document (if it holds rows, name their kind with format: jsonl, csv or lines)";
            self.config.warn_once(&self.file, "one document", message);
        }
    }
}

impl Reader for Text {
    fn blocks(&self) -> Result<Vec<Block>> {
        Ok(vec![Block::new(0, self.file.size, Some(1))])
    }

    fn schema(&self) -> Result<SchemaRef> {
        Ok(Arc::new(Schema::new(
            ["text", "path"].map(|name| Field::new(name, DataType::Utf8, false)).to_vec(),
        )))
    }

    fn read(&self, _: &Block, visit: &Visit) -> Result<Chunks> {
        let path = StringArray::from(vec![self.file.to_string()]);
        let mut columns = vec![("path", Arc::new(path) as ArrayRef)];
        let mut memory = visit.request.fixed_row_bytes();
        if visit.request.schema.fields().find("text").is_some() {
            let bytes = self.read_all(visit.file())?;
            self.warn_of_rows(&bytes);
            memory += bytes.len();
            columns.push(("text", Arc::new(document(bytes)?)));
        }
        let chunk = Chunk::ready(RecordBatch::try_from_iter(columns)?, memory, self.file.size);
        Ok(Box::new(std::iter::once(Ok(chunk))))
    }
}

/// `bytes` is within the limit of a record.
fn document(bytes: Vec<u8>) -> Result<StringArray> {
    if let Err(error) = simdutf8::compat::from_utf8(&bytes) {
        let line = memchr::memchr_iter(b'\n', &bytes[..error.valid_up_to()]).count() + 1;
        return Err(Error::data(format!(
            "line {line} is not UTF-8 (convert the file, or leave it out with include or on_error=skip)"
        )));
    }
    // SAFETY: the one value is all of `bytes`, which is UTF-8 and shorter than 2 GiB.
    Ok(unsafe {
        StringArray::new_unchecked(OffsetBuffer::from_lengths([bytes.len()]), bytes.into(), None)
    })
}
