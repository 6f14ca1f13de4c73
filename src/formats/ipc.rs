//! Arrow IPC. A file's block is a run of its batches; a stream is one block.

use std::collections::HashSet;
use std::io::{BufReader, Cursor, Read};
use std::ops::Range;
use std::sync::{Arc, Mutex, Weak};

use arrow_buffer::Buffer;
use arrow_ipc::reader::{FileDecoder, StreamReader, read_footer_length};
use arrow_schema::{Schema, SchemaRef};

use super::config::Config;
use super::reader::{Block, Chunks, Reader, Visit};
use super::{sequential, slices};
use crate::error::{Error, ErrorKind, Result};
use crate::runtime::{Buffers, lock};
use crate::sql::rows_alone;
use crate::storage::{File, Ranges};

pub(super) const MAGIC: &[u8] = b"ARROW1";
/// What starts each message of a stream.
pub(super) const CONTINUATION: &[u8] = &[0xFF; 4];
const LONGEST_SCHEMA: u32 = 128 << 20;

pub(super) struct Ipc {
    file: File,
    config: Arc<Config>,
    /// Shared by the blocks that are being read, and then freed.
    footer: Mutex<Weak<Footer>>,
}

struct Footer {
    schema: SchemaRef,
    version: arrow_ipc::MetadataVersion,
    dictionaries: Vec<arrow_ipc::Block>,
    batches: Vec<arrow_ipc::Block>,
}

fn damaged(problem: impl std::fmt::Display) -> Error {
    Error::data(format!("not a whole Arrow file: {problem}"))
}

fn span(block: &arrow_ipc::Block) -> Range<u64> {
    let start = block.offset() as u64;
    start
        ..start
            .saturating_add(block.metaDataLength() as u64)
            .saturating_add(block.bodyLength() as u64)
}

impl Ipc {
    pub fn new(file: File, config: Arc<Config>) -> Self {
        Self { file, config, footer: Mutex::default() }
    }

    /// `None` for a stream.
    fn footer(&self) -> Result<Option<Arc<Footer>>> {
        if let Some(footer) = lock(&self.footer).upgrade() {
            return Ok(Some(footer));
        }
        if self.file.head(MAGIC.len() as u64)? != MAGIC {
            return Ok(None);
        }
        let file = self.file.open()?;
        let size = self.file.size;
        let buffers = Buffers::new(0);
        let tail = file.read(size.saturating_sub(10)..size, &buffers)?;
        let len = read_footer_length(tail[..].try_into().map_err(damaged)?)
            .map_err(|_| damaged("it is truncated"))?;
        let bytes = file.read(
            (size - 10).checked_sub(len as u64).ok_or_else(|| damaged("it is truncated"))?
                ..size - 10,
            &buffers,
        )?;
        let footer = arrow_ipc::root_as_footer(&bytes).map_err(damaged)?;
        let schema = footer.schema().ok_or_else(|| damaged("it has no schema"))?;
        check_byte_order(&schema)?;
        let footer = Arc::new(Footer {
            schema: Arc::new(arrow_ipc::convert::try_fb_to_schema(schema)?),
            version: footer.version(),
            dictionaries: footer.dictionaries().into_iter().flatten().copied().collect(),
            batches: footer.recordBatches().into_iter().flatten().copied().collect(),
        });
        *lock(&self.footer) = Arc::downgrade(&footer);
        Ok(Some(footer))
    }
}

/// The decoder would give other numbers than were written.
fn check_byte_order(schema: &arrow_ipc::Schema) -> Result<()> {
    if schema.endianness().equals_to_target_endianness() {
        return Ok(());
    }
    let message = "its numbers are big-endian (read it with pyarrow, and save it again)";
    Err(Error::new(ErrorKind::Unsupported, message))
}

fn stream(file: &Ranges) -> Result<(StreamReader<impl Read + use<>>, sequential::Consumed)> {
    let (bytes, consumed) = sequential::unpack(file.stream(0))?;
    let mut bytes = BufReader::with_capacity(64 << 10, bytes);
    let first = first_message(&mut bytes)?;
    // Damage is for the decoder to report.
    if let Some(schema) = message(&first).ok().and_then(|message| message.header_as_schema()) {
        check_byte_order(&schema)?;
    }
    match StreamReader::try_new(Cursor::new(first).chain(bytes), None).map_err(Error::from) {
        Ok(reader) => Ok((reader, consumed)),
        Err(error) if error.is_bad_input() => Err(damaged(error)),
        Err(error) => Err(error),
    }
}

/// With its length in front, and the mark before that, which old writers leave out.
fn first_message(stream: &mut impl Read) -> Result<Vec<u8>> {
    let mut first = Vec::new();
    stream.take(4).read_to_end(&mut first)?;
    if first == CONTINUATION {
        stream.take(4).read_to_end(&mut first)?;
    }
    let len = first.last_chunk().map_or(0, |len| u32::from_le_bytes(*len));
    if len > LONGEST_SCHEMA {
        return Err(damaged("it claims a schema of more than 128 MiB"));
    }
    stream.take(len.into()).read_to_end(&mut first)?;
    Ok(first)
}

impl Reader for Ipc {
    fn blocks(&self) -> Result<Vec<Block>> {
        let Some(footer) = self.footer()? else {
            return Ok(vec![Block::new(0, self.file.size, None)]);
        };
        let mut runs: Vec<Range<u64>> = Vec::new();
        for next in footer.batches.iter().map(span) {
            match runs.last_mut() {
                Some(last) if next.start < last.end => {
                    return Err(damaged("its batches are out of order"));
                }
                Some(last) if last.end - last.start < self.config.block_bytes => {
                    last.end = next.end
                }
                _ => runs.push(next),
            }
        }
        Ok(runs.into_iter().map(|run| Block::new(run.start, run.end - run.start, None)).collect())
    }

    fn schema(&self) -> Result<SchemaRef> {
        self.footer()?.map_or_else(
            || Ok(stream(&self.file.open()?)?.0.schema()),
            |footer| Ok(footer.schema.clone()),
        )
    }

    fn is_in_place(&self) -> Result<bool> {
        let Some(footer) = self.footer()? else { return Ok(false) };
        let Some(first) = footer.batches.first() else { return Ok(true) };
        let metadata = self.file.open()?.read(
            span(first).start..span(first).start + first.metaDataLength() as u64,
            &Buffers::new(0),
        )?;
        Ok(header_of(&metadata)?.compression().is_none())
    }

    fn read(&self, block: &Block, visit: &Visit) -> Result<Chunks> {
        let file = visit.file().clone();
        let request = visit.request.clone();
        // Only a stream starts with a block.
        let Some(footer) = (block.start > 0).then(|| self.footer()).transpose()?.flatten() else {
            let (batches, consumed) = stream(&file)?;
            return Ok(slices::metered(
                slices::chunks(batches.map(|batch| Ok(batch?)), &request, 0.0),
                move || consumed.take(),
            ));
        };
        let columns = wanted_columns(&footer.schema, &request.schema);
        let mut decoder = FileDecoder::new(footer.schema.clone(), footer.version)
            .with_projection(columns.clone());
        let buffers = request.buffers.clone();
        for dictionary in footer.dictionaries.iter().filter(|_| !columns.is_empty()) {
            decoder.read_dictionary(
                dictionary,
                &Buffer::from(file.read(span(dictionary), &buffers)?),
            )?;
        }
        let place =
            |offset: u64| footer.batches.partition_point(|batch| span(batch).start < offset);
        let mut stored = block.bytes;
        let batches = (place(block.start)..place(block.start + block.bytes)).map(move |index| {
            let batch = &footer.batches[index];
            if columns.is_empty() {
                return rows_in(&file.read(
                    span(batch).start..span(batch).start + batch.metaDataLength() as u64,
                    &buffers,
                )?)
                .map(rows_alone);
            }
            decoder
                .read_record_batch(batch, &Buffer::from(file.read(span(batch), &buffers)?))?
                .ok_or_else(|| damaged("a batch is missing"))
        });
        Ok(slices::metered(slices::chunks(batches, &request, 0.0), move || {
            std::mem::take(&mut stored)
        }))
    }
}

fn wanted_columns(own: &Schema, wanted: &Schema) -> Vec<usize> {
    let names: HashSet<_> = wanted.fields().iter().map(|field| field.name()).collect();
    (0..own.fields().len()).filter(|&column| names.contains(own.field(column).name())).collect()
}

fn message(metadata: &[u8]) -> Result<arrow_ipc::Message<'_>> {
    let unmarked = metadata.strip_prefix(CONTINUATION).unwrap_or(metadata);
    arrow_ipc::root_as_message(unmarked.get(4..).unwrap_or_default()).map_err(damaged)
}

fn header_of(metadata: &[u8]) -> Result<arrow_ipc::RecordBatch<'_>> {
    message(metadata)?.header_as_record_batch().ok_or_else(|| damaged("a batch is missing"))
}

fn rows_in(metadata: &[u8]) -> Result<usize> {
    u32::try_from(header_of(metadata)?.length()).map(|rows| rows as usize).map_err(damaged)
}
