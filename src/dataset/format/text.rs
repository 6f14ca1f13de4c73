//! Text files. Each is one document.

use std::io::Read;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray};
use arrow_buffer::OffsetBuffer;
use arrow_schema::{DataType, Field, Schema, SchemaRef};

use super::lines::LONGEST_RECORD;
use super::sequential;
use crate::dataset::reader::{Block, Chunk, Chunks, Reader, Visit};
use crate::error::{Error, Result};
use crate::storage::File;

pub(super) struct Text(pub File);

impl Reader for Text {
    fn blocks(&self) -> Result<Vec<Block>> {
        Ok(vec![Block::new(0, self.0.size, Some(1))])
    }

    fn schema(&self) -> Result<SchemaRef> {
        Ok(Arc::new(Schema::new(
            ["text", "path"].map(|name| Field::new(name, DataType::Utf8, false)).to_vec(),
        )))
    }

    fn read(&self, _: &Block, visit: &Visit) -> Result<Chunks> {
        let mut columns =
            vec![("path", Arc::new(StringArray::from(vec![self.0.to_string()])) as ArrayRef)];
        let mut memory = 0;
        if visit.request.schema.fields().find("text").is_some() {
            let mut bytes = Vec::with_capacity(LONGEST_RECORD.min(self.0.size as usize) + 1);
            sequential::open(visit.file().stream(0))?
                .0
                .take(LONGEST_RECORD as u64 + 1)
                .read_to_end(&mut bytes)?;
            memory = bytes.len();
            columns.push(("text", Arc::new(document(bytes)?)));
        }
        Ok(Box::new(std::iter::once(Ok(Chunk::ready(
            RecordBatch::try_from_iter(columns)?,
            memory,
            self.0.size,
        )))))
    }
}

fn document(bytes: Vec<u8>) -> Result<StringArray> {
    if bytes.len() > LONGEST_RECORD {
        return Err(Error::data(
            "a text file is one document, and this one is longer than 1 GiB (split it)",
        ));
    }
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
