//! JSON Lines, and JSON arrays of objects. Plain JSON Lines is cut into blocks by byte range.

mod column;
mod documents;
mod infer;
mod pandas;
mod record;
mod strings;
mod table;
#[cfg(target_arch = "x86_64")]
mod unescape;
mod values;

use std::io::{Cursor, Read};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow_array::RecordBatch;
use arrow_array::builder::BinaryViewBuilder;
use arrow_schema::{Field, Fields, Schema, SchemaRef};
use record::Rows;
use table::Table;

use super::config::{Config, LINE};
use super::line_blocks::{self, BlockText, LineNumbers};
use super::lines::{self, Cutter, Framing, Lines, Record, Records};
use super::reader::{Block, Chunks, Decoded, Reader, Request, Visit};
use super::row_filter::RowFilter;
use super::sequential::{self, Consumed};
use crate::error::{Error, Result};
use crate::runtime::Buffers;
use crate::schema::mixed;
use crate::schema::shape::{Guess, Members};
use crate::storage::{File, Ranges};

/// Enough to tell lines from an array.
const HEAD_BYTES: u64 = 1024;
/// An array on a longer line is taken for all the rows, not for the first.
const LONGEST_FIRST_LIST: u64 = 4 << 20;
const GLANCE_BYTES: u64 = 32 << 10;

#[derive(Clone)]
pub(super) struct Json(Arc<Source>);

struct Source {
    file: File,
    config: Arc<Config>,
    layout: OnceLock<Layout>,
    numbers: LineNumbers,
}

#[derive(Clone, Copy, PartialEq)]
enum Layout {
    Lines(Rows),
    /// An array, objects that are spread over lines, or a document with the rows in a field.
    Values,
}

struct Opened {
    records: Cutter,
    consumed: Consumed,
    /// Where in the file the first line starts.
    offset: u64,
}

impl Json {
    pub fn new(file: File, config: Arc<Config>) -> Self {
        Self(Arc::new(Source {
            file,
            config,
            layout: OnceLock::new(),
            numbers: LineNumbers::default(),
        }))
    }

    /// Reads as much of `text` into `head` as it takes to tell.
    fn layout_of(&self, text: &mut impl Read, head: &mut Vec<u8>) -> Result<Layout> {
        if let Some(layout) = self.0.layout.get() {
            return Ok(*layout);
        }
        text.by_ref().take(HEAD_BYTES).read_to_end(head)?;
        let layout = if self.0.config.options.field.is_some() || first_line(head) == b"{" {
            Layout::Values
        } else if !first_line(head).starts_with(b"[") {
            Layout::Lines(Rows::Objects)
        } else {
            while ends_in_first_line(head) && (head.len() as u64) < LONGEST_FIRST_LIST {
                let more = head.len() as u64;
                if text.by_ref().take(more).read_to_end(head)? == 0 {
                    break;
                }
            }
            let (first, rest) = split_first_line(head);
            let is_a_row = !rest.is_empty() && str::from_utf8(first).is_ok_and(mixed::is_json);
            if is_a_row { Layout::Lines(Rows::Lists) } else { Layout::Values }
        };
        Ok(*self.0.layout.get_or_init(|| layout))
    }

    fn layout(&self) -> Result<Layout> {
        if let Some(layout) = self.0.layout.get() {
            return Ok(*layout);
        }
        self.layout_after(self.0.file.head(HEAD_BYTES)?)
    }

    /// The file's first stored bytes nearly always tell, which spares a remote one a request.
    fn layout_after(&self, head: bytes::Bytes) -> Result<Layout> {
        let tells = sequential::is_plain(&head) && !first_line(&head).starts_with(b"[");
        let stored: sequential::Bytes = if tells {
            Box::new(Cursor::new(head))
        } else {
            Box::new(self.0.file.open()?.stream(0))
        };
        self.layout_of(&mut sequential::open(stored)?.0, &mut Vec::new())
    }

    fn rows(&self) -> Result<Rows> {
        Ok(match self.layout()? {
            Layout::Lines(rows) => rows,
            Layout::Values => Rows::Objects,
        })
    }

    /// The lines that start in `start..end`.
    fn open(
        &self,
        file: &Ranges,
        start: u64,
        end: u64,
        chunk_bytes: usize,
        buffers: Buffers,
    ) -> Result<Opened> {
        let end = if self.0.file.is_pipe() { u64::MAX } else { end };
        let chunk_bytes = if end - start < file.size() {
            chunk_bytes.min((end - start) as usize + 4096)
        } else {
            chunk_bytes
        };
        let BlockText { mut text, consumed, offset } = line_blocks::open(file, start..end)?;
        let mut head = Vec::new();
        // Only a file of lines has later blocks.
        let layout = if start == 0 {
            self.layout_of(&mut text, &mut head)?
        } else {
            Layout::Lines(Rows::Objects)
        };
        let framing: Box<dyn Framing> = match layout {
            Layout::Lines(_) => Box::new(Lines::default()),
            Layout::Values => Box::new(values::Values::new(self.0.config.options.field.as_deref())),
        };
        let text = Box::new(Cursor::new(head).chain(text));
        let records =
            Cutter::new(text, framing, chunk_bytes, buffers).limited(&self.0.config.record_limit);
        Ok(Opened { records, consumed, offset })
    }

    /// The columns of the records in a range's first `bytes`.
    fn infer(&self, range: Range<u64>, mut bytes: u64) -> Result<Guess> {
        let file = self.0.file.open()?;
        let chunk_bytes = bytes.min(1 << 20) as usize;
        let opened =
            self.open(&file, range.start, range.end, chunk_bytes, Buffers::new(4 << 20))?;
        let rows = self.rows()?;
        let mut guess = Guess::default();
        let mut good_records = 0;
        let mut only_record = None;
        let mut first_error = None;
        for records in opened.records {
            if bytes == 0 {
                guess.is_partial = true;
                break;
            }
            crate::runtime::Cancel::check_watched()?;
            // Bad rows are for the reading to report, unless there is no good one.
            let Records { data, records } = match records {
                Err(error) if error.is_bad_input() && good_records > 0 => break,
                records => records?,
            };
            for Record { span, line } in records {
                let add = |text: &str, marks: &_| {
                    infer::add_record(&mut guess.columns, rows, text, marks)
                };
                match record::parse(&data[span.clone()], add) {
                    Ok(_) => {
                        only_record = (good_records == 0).then(|| data.slice(span));
                        good_records += 1;
                    }
                    Err(error) => {
                        first_error
                            .get_or_insert_with(|| error.at(format_args!("line {}", line + 1)));
                    }
                }
            }
            bytes = bytes.saturating_sub(data.len() as u64);
            // To look further into a pipe would wait for its writer.
            if bytes == 0 && (good_records > 1 || self.0.file.is_pipe()) {
                guess.is_partial = true;
                break;
            }
        }
        let options = &self.0.config.options;
        let is_whole_file = !guess.is_partial && range == (0..self.0.file.size);
        match (only_record, first_error) {
            (_, Some(error)) if good_records == 0 => return Err(error),
            (Some(record), None)
                if is_whole_file && options.schema.is_none() && options.field.is_none() =>
            {
                pandas::refuse_table(&record, &guess.columns)?
            }
            _ => {}
        }
        Ok(guess)
    }

    fn decode(
        &self,
        Records { data, records }: Records,
        offset: u64,
        request: &Request,
    ) -> Result<Decoded> {
        let wanted = request.schema.fields();
        let parsed: Fields = wanted.iter().filter(|field| field.name() != LINE).cloned().collect();
        let is_given = self.0.config.options.schema.is_some();
        let rows = self.rows()?;
        let mut table = Table::new(&parsed, rows, request.whole_rows, is_given, data.len())?;
        let mut kept = Vec::with_capacity(records.len());
        let mut bad = Vec::new();
        let mut repaired = Vec::new();
        for (record, row) in records.iter().zip(0..) {
            let text = &data[record.span.clone()];
            let error = match record::parse(text, |text, marks| table.add(text, marks)) {
                Ok(was_repaired) => {
                    kept.push(row);
                    repaired.extend(was_repaired.then_some(row));
                    continue;
                }
                Err(error) if table.was_misjudged => misjudged_if_valid(error, text, rows),
                Err(error) => error,
            };
            let line = self.0.numbers.newlines_before(&self.0.file, offset)? + record.line + 1;
            let error = error.at(format_args!("line {line}"));
            if !(request.skip_errors && error.is_bad_input()) {
                return Err(error);
            }
            bad.push((row, error));
        }
        let mut batch = table.finish()?;
        if parsed.len() < wanted.len() {
            let spans = kept.iter().map(|&row| records[row as usize].span.clone());
            batch = with_lines(batch, &data, spans)?;
        }
        Ok(Decoded {
            batch,
            is_filtered: false,
            kept: (!bad.is_empty()).then_some(kept),
            bad,
            repaired,
        })
    }
}

impl Reader for Json {
    fn blocks(&self) -> Result<Vec<Block>> {
        let file = &self.0.file;
        let step = self.0.config.block_bytes;
        let can_split = file.size > step && {
            let head = file.head(HEAD_BYTES)?;
            sequential::is_plain(&head) && self.layout_after(head)? != Layout::Values
        };
        let count = if can_split { file.size.div_ceil(step) } else { 1 };
        Ok(line_blocks::blocks(file.size, count))
    }

    fn schema(&self) -> Result<SchemaRef> {
        Ok(self.guess()?.unwrap_or_default().columns.schema())
    }

    fn glance(&self) -> Result<SchemaRef> {
        Ok(self.infer(0..self.0.file.size, GLANCE_BYTES)?.columns.schema())
    }

    fn guess(&self) -> Result<Option<Guess>> {
        self.infer(0..self.0.file.size, self.0.config.infer_bytes).map(Some)
    }

    fn survey(&self, block: &Block) -> Result<Guess> {
        self.infer(block.start..block.start + block.bytes, u64::MAX)
    }

    fn wanted(&self, block: &Block, _: &Request, _: &RowFilter) -> Vec<Range<u64>> {
        vec![line_blocks::wanted(block)]
    }

    fn read(&self, block: &Block, visit: &Visit) -> Result<Chunks> {
        let request = &visit.request;
        let chunk_bytes = visit.request.chunk_bytes();
        let Opened { records, consumed, offset } = self.open(
            visit.file(),
            block.start,
            block.start + block.bytes,
            chunk_bytes,
            request.buffers.clone(),
        )?;
        let reader = self.clone();
        let request = request.clone();
        let decode = move |records| reader.decode(records, offset, &request);
        Ok(lines::chunks(records, consumed, &visit.request, decode))
    }
}

/// A record that is bad in itself had no say in the columns, and other columns would not cure it.
fn misjudged_if_valid(error: Error, record: &[u8], rows: Rows) -> Error {
    let add = |text: &str, marks: &_| infer::add_record(&mut Members::default(), rows, text, marks);
    record::parse(record, add).err().unwrap_or_else(|| error.of_late_row())
}

/// Adds each row's own text. That of a row which was spread over lines is joined into one.
fn with_lines(
    batch: RecordBatch,
    data: &bytes::Bytes,
    spans: impl Iterator<Item = Range<usize>>,
) -> Result<RecordBatch> {
    let mut lines = BinaryViewBuilder::new();
    let block = lines.append_block(data.clone().into());
    for span in spans {
        let line = &data[span.clone()];
        let line = line.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(line);
        match memchr::memchr(b'\n', line) {
            Some(_) => lines.append_value(Vec::from_iter(
                line.iter().copied().filter(|byte| !b"\r\n".contains(byte)),
            )),
            None => {
                lines.try_append_view(block, (span.end - line.len()) as u32, line.len() as u32)?
            }
        }
    }
    let (schema, mut columns, _) = batch.into_parts();
    let mut fields = schema.fields().to_vec();
    fields.push(Arc::new(Field::new(LINE, arrow_schema::DataType::BinaryView, false)));
    columns.push(Arc::new(lines.finish()));
    Ok(RecordBatch::try_new(Arc::new(Schema::new(fields)), columns)?)
}

fn first_line(head: &[u8]) -> &[u8] {
    let (first, _) = split_first_line(head);
    first
}

fn ends_in_first_line(head: &[u8]) -> bool {
    let (_, rest) = split_first_line(head);
    rest.is_empty()
}

/// The first line that is not blank, and what follows it, both trimmed.
fn split_first_line(head: &[u8]) -> (&[u8], &[u8]) {
    let head = head.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(head).trim_ascii_start();
    let (first, rest) = head.split_at(memchr::memchr(b'\n', head).unwrap_or(head.len()));
    (first.trim_ascii(), rest.trim_ascii())
}
