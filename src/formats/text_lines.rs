//! The format `lines`: each line is a row, blank ones too, as `datasets` reads text files.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{DataType, Field, Schema, SchemaRef};

use super::config::Config;
use super::line_blocks::{self, BlockText, LineNumbers};
use super::lines::{self, Cutter, Framing, Record, Records};
use super::reader::{Block, Chunks, Decoded, Reader, Request, Visit};
use super::row_filter::RowFilter;
use super::sequential;
use super::views::Views;
use crate::error::{Error, Result};
use crate::sql::rows_alone;
use crate::storage::File;

const COLUMN: &str = "text";

#[derive(Clone)]
pub(super) struct TextLines {
    file: File,
    config: Arc<Config>,
    numbers: Arc<LineNumbers>,
}

/// A line ends at LF, CRLF or CR.
#[derive(Default)]
struct EveryLine {
    line: u64,
    /// Whether the last byte seen was CR, so that an LF ends no further line.
    ended_with_return: bool,
}

impl TextLines {
    pub fn new(file: File, config: Arc<Config>) -> Self {
        Self { file, config, numbers: Arc::default() }
    }

    /// `offset` is where the block's first line starts.
    fn decode(&self, lines: Records, offset: u64, request: &Request) -> Result<Decoded> {
        let Records { data, records } = lines;
        let mut texts = Views::new(&data, records.len());
        let mut kept = Vec::with_capacity(records.len());
        let mut bad = Vec::new();
        for (record, row) in records.iter().zip(0..) {
            if let Ok(text) = simdutf8::basic::from_utf8(&data[record.span.clone()]) {
                texts.push(text.into());
                kept.push(row);
                continue;
            }
            let line = self.numbers.newlines_before(&self.file, offset)? + record.line + 1;
            let error = Error::data(format!(
                "line {line} is not UTF-8 (convert the file, or leave the line out with on_error=skip)"
            ));
            if !request.skip_errors {
                return Err(error);
            }
            bad.push((row, error));
        }
        let batch = match request.schema.fields().find(COLUMN) {
            Some(_) => {
                RecordBatch::try_from_iter([(COLUMN, Arc::new(texts.finish()) as ArrayRef)])?
            }
            None => rows_alone(kept.len()),
        };
        Ok(Decoded { kept: (!bad.is_empty()).then_some(kept), bad, ..batch.into() })
    }
}

impl Reader for TextLines {
    fn blocks(&self) -> Result<Vec<Block>> {
        let size = self.file.size;
        let can_split = size > self.config.block_bytes
            && sequential::is_plain(&self.file.head(sequential::MAGIC_BYTES)?);
        let count = if can_split { size.div_ceil(self.config.block_bytes) } else { 1 };
        Ok(line_blocks::blocks(size, count))
    }

    fn schema(&self) -> Result<SchemaRef> {
        Ok(Arc::new(Schema::new(vec![Field::new(COLUMN, DataType::Utf8, true)])))
    }

    fn wanted(&self, block: &Block, _: &Request, _: &RowFilter) -> Vec<Range<u64>> {
        vec![line_blocks::wanted(block)]
    }

    fn read(&self, block: &Block, visit: &Visit) -> Result<Chunks> {
        let request = visit.request.clone();
        let end = if self.file.is_pipe() { u64::MAX } else { block.start + block.bytes };
        let BlockText { text, consumed, offset } =
            line_blocks::open(visit.file(), block.start..end)?;
        let mut chunk_bytes = request.chunk_bytes();
        if block.bytes < self.file.size {
            chunk_bytes = chunk_bytes.min(block.bytes as usize + 4096);
        }
        let framing = Box::new(EveryLine::default());
        let records = Cutter::new(text, framing, chunk_bytes, request.buffers.clone())
            .limited(&self.config.record_limit);
        let reader = self.clone();
        let decode = move |records| reader.decode(records, offset, &request);
        Ok(lines::chunks(records, consumed, &visit.request, decode))
    }
}

impl Framing for EveryLine {
    fn scan(
        &mut self,
        data: &[u8],
        from: usize,
        is_last: bool,
        records: &mut Vec<Record>,
    ) -> Result<usize> {
        let mut start = 0;
        for end in memchr::memchr2_iter(b'\n', b'\r', &data[from..]).map(|at| from + at) {
            let ends_pair = self.ended_with_return && end == start && data[end] == b'\n';
            if !ends_pair {
                records.push(Record { span: start..end, line: self.line });
                self.line += 1;
            }
            self.ended_with_return = data[end] == b'\r';
            start = end + 1;
        }
        if is_last && start < data.len() {
            records.push(Record { span: start..data.len(), line: self.line });
            start = data.len();
        }
        Ok(start)
    }
}
