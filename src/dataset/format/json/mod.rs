//! JSON Lines, and JSON arrays of objects. Plain JSON Lines is cut into blocks by byte range.

mod column;
mod infer;
mod record;
mod values;

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use arrow_array::RecordBatch;
use arrow_array::builder::BinaryViewBuilder;
use arrow_schema::SchemaRef;
use column::Table;
pub(in crate::dataset) use infer::holds_json;

use super::lines::{Cutter, Framing, Lines, Records};
use super::sequential::{self, Consumed};
use super::{Config, LINE};
use crate::dataset::reader::{Block, Chunk, Chunks, Decoded, Reader, Request, Visit};
use crate::dataset::sieve::Sieve;
use crate::error::Result;
use crate::runtime::{Buffers, lock};
use crate::storage::{File, Ranges};

/// Enough to tell lines from an array.
const HEAD_BYTES: u64 = 1024;
const GLANCE_BYTES: u64 = 32 << 10;

#[derive(Clone)]
pub(super) struct Json(Arc<Source>);

struct Source {
    file: File,
    config: Arc<Config>,
    /// The newlines before some offsets, counted when an error had to name its line.
    newlines_before: Mutex<BTreeMap<u64, u64>>,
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
            newlines_before: Mutex::new(BTreeMap::from([(0, 0)])),
        }))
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
        let mut range = LineRange {
            file: BufReader::new(file.stream(start.saturating_sub(1))),
            left: end - start,
            at_line_end: true,
        };
        if start > 0 {
            let skipped = range.file.by_ref().take(end - start).skip_until(b'\n')? as u64;
            // If that found no newline, one line spans the whole block.
            let is_spanned =
                skipped == end - start && file.read(end - 2..end - 1, &buffers)? != b"\n"[..];
            range.left = if is_spanned { 0 } else { end - start + 1 - skipped };
            let consumed = Consumed::default();
            let records = Cutter::new(
                Box::new(consumed.count(range)),
                Box::new(Lines::default()),
                chunk_bytes,
                buffers,
            );
            return Ok(Opened { records, consumed, offset: start - 1 + skipped });
        }
        let (mut text, consumed) = sequential::open(range)?;
        let mut head = Vec::new();
        text.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
        let framing: Box<dyn Framing> = if is_lines(&head) {
            Box::new(Lines::default())
        } else {
            Box::new(values::Values::default())
        };
        Ok(Opened {
            records: Cutter::new(
                Box::new(Cursor::new(head).chain(text)),
                framing,
                chunk_bytes,
                buffers,
            ),
            consumed,
            offset: 0,
        })
    }

    fn infer(&self, mut bytes: u64) -> Result<SchemaRef> {
        let (mut shape, mut first_error) = (infer::Shape::default(), None);
        for records in self
            .open(
                &self.0.file.open()?,
                0,
                self.0.file.size,
                bytes.min(1 << 20) as usize,
                Buffers::new(4 << 20),
            )?
            .records
        {
            // Bad rows are for the reading to report, unless there is no good one.
            let Records { data, records } = match records {
                Err(error) if error.is_bad_input() && shape.has_rows() => break,
                records => records?,
            };
            for record in &records {
                let added = record::parse(&data[record.span.clone()], |text| shape.add(text));
                first_error = first_error.or(added
                    .err()
                    .map(|error| error.at(format_args!("line {}", record.line + 1))));
            }
            bytes = bytes.saturating_sub(data.len() as u64);
            if bytes == 0 {
                break;
            }
        }
        first_error.filter(|_| !shape.has_rows()).map_or_else(|| Ok(shape.schema()), Err)
    }

    fn decode(
        &self,
        Records { data, records }: Records,
        offset: u64,
        request: &Request,
    ) -> Result<Decoded> {
        let parsed: Vec<usize> = (0..request.schema.fields().len())
            .filter(|&column| request.schema.field(column).name() != LINE)
            .collect();
        let is_given = self.0.config.query.schema.is_some();
        let mut table =
            Table::new(&request.schema.project(&parsed)?, request.whole_rows, is_given, data.len());
        let (mut kept, mut bad, mut repaired) =
            (Vec::with_capacity(records.len()), Vec::new(), Vec::new());
        for (record, row) in records.iter().zip(0..) {
            match record::parse(&data[record.span.clone()], |text| table.add(text)) {
                Ok(was_repaired) => {
                    kept.push(row);
                    repaired.extend(was_repaired.then_some(row));
                }
                Err(error) => {
                    let error = error.at(format_args!(
                        "line {}",
                        self.newlines_before(offset)? + record.line + 1
                    ));
                    if !request.skip_errors {
                        return Err(error);
                    }
                    bad.push((row, error));
                }
            }
        }
        let mut batch = table.finish()?;
        if parsed.len() < request.schema.fields().len() {
            batch = with_lines(
                &batch,
                &data,
                kept.iter().map(|&row| records[row as usize].span.clone()),
            )?;
        }
        Ok(Decoded {
            batch,
            is_sieved: false,
            kept: (!bad.is_empty()).then_some(kept),
            bad,
            repaired,
        })
    }

    fn newlines_before(&self, offset: u64) -> Result<u64> {
        let mut known = lock(&self.0.newlines_before);
        let (&from, &(mut newlines)) = known.range(..=offset).next_back().unwrap_or((&0, &0));
        if from < offset {
            let mut between = BufReader::with_capacity(
                1 << 20,
                self.0.file.open()?.stream(from).take(offset - from),
            );
            while let bytes @ [_, ..] = between.fill_buf()? {
                let len = bytes.len();
                newlines += memchr::memchr_iter(b'\n', bytes).count() as u64;
                between.consume(len);
            }
            known.insert(offset, newlines);
        }
        Ok(newlines)
    }
}

impl Reader for Json {
    fn blocks(&self) -> Result<Vec<Block>> {
        let (file, step) = (&self.0.file, self.0.config.block_bytes);
        let can_split = file.size > step && {
            let head = file.head(HEAD_BYTES)?;
            sequential::is_plain(&head) && is_lines(&head)
        };
        let count = if can_split { file.size.div_ceil(step) } else { 1 };
        let start_of =
            |block: u64| (u128::from(file.size) * u128::from(block) / u128::from(count)) as u64;
        Ok((0..count)
            .map(|block| Block::new(start_of(block), start_of(block + 1) - start_of(block), None))
            .collect())
    }

    fn schema(&self) -> Result<SchemaRef> {
        self.infer(self.0.config.infer_bytes)
    }

    fn glance(&self) -> Result<SchemaRef> {
        self.infer(GLANCE_BYTES)
    }

    fn wanted(&self, block: &Block, _: &Request, _: &Sieve) -> Vec<Range<u64>> {
        // Its last line runs on into the next block.
        Vec::from_iter(Some(
            block.start.saturating_sub(1)..block.start + block.bytes + GLANCE_BYTES,
        ))
    }

    fn read(&self, block: &Block, visit: &Visit) -> Result<Chunks> {
        let (request, chunk_bytes) = (&visit.request, visit.request.chunk_bytes());
        let Opened { records, consumed, offset } = self.open(
            visit.file(),
            block.start,
            block.start + block.bytes,
            chunk_bytes,
            request.buffers.clone(),
        )?;
        let (reader, request) = (self.clone(), request.clone());
        Ok(Box::new(records.map(move |records| {
            let (records, reader, request) = (records?, reader.clone(), request.clone());
            let (rows, memory) = (records.records.len() as u64, records.data.len());
            Ok(Chunk {
                rows,
                memory,
                stored: consumed.take(),
                decode: Box::new(move || reader.decode(records, offset, &request)),
            })
        })))
    }
}

/// Adds each row's own text. That of a row which was spread over lines is joined into one.
fn with_lines(
    batch: &RecordBatch,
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
    let names = batch.schema_ref().fields().iter().map(|field| field.name().as_str());
    Ok(RecordBatch::try_from_iter(
        names.zip(batch.columns().to_vec()).chain([(LINE, Arc::new(lines.finish()) as _)]),
    )?)
}

/// False for an array, and for objects that are spread over lines.
fn is_lines(head: &[u8]) -> bool {
    let head = head.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(head).trim_ascii_start();
    let first_line = head.split(|byte| *byte == b'\n').next().unwrap_or_default();
    !head.starts_with(b"[") && first_line.trim_ascii() != b"{"
}

/// Reads `left` bytes, and then to the end of the line.
struct LineRange<R> {
    file: BufReader<R>,
    left: u64,
    at_line_end: bool,
}

impl<R: Read> Read for LineRange<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let most = match (self.left, self.at_line_end) {
            (0, true) => 0,
            (0, false) => self
                .file
                .fill_buf()
                .map(|next| memchr::memchr(b'\n', next).map_or(next.len(), |at| at + 1))?,
            (left, _) => left as usize,
        };
        let most = most.min(buffer.len());
        let len = if most == 0 { 0 } else { self.file.read(&mut buffer[..most])? };
        self.left = self.left.saturating_sub(len as u64);
        self.at_line_end = buffer[..len].last().map_or(self.at_line_end, |byte| *byte == b'\n');
        Ok(len)
    }
}
