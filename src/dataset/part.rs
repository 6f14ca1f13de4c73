//! A file or stream, its blocks, and what a format's reader gives for them.

use std::sync::{Arc, OnceLock};

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use serde::{Deserialize, Serialize};

use super::format::{Config, Format};
use crate::error::{At, Error, ErrorKind, Result, catch};
use crate::runtime::Buffers;
use crate::storage::File;

/// What a format implements. Errors do not name the file; the caller adds that.
pub(super) trait Reader: Send + Sync {
    fn blocks(&self) -> Result<Vec<Block>>;

    fn schema(&self) -> Result<SchemaRef>;

    /// A first look at the columns, where [`Self::schema`] is costly.
    fn glance(&self) -> Result<SchemaRef> {
        self.schema()
    }

    fn read(&self, block: &Block, request: &Arc<Request>) -> Result<Chunks>;
}

pub(super) struct Part {
    pub name: String,
    pub file: Option<File>,
    pub format: Option<Format>,
    pub reader: Box<dyn Reader>,
    schema: OnceLock<SchemaRef>,
}

/// Rows that can be read without those before them.
#[derive(Debug, Default)]
pub(super) struct Block {
    pub part: usize,
    /// Where it starts, in the format's own terms: a byte, or a row group.
    pub start: u64,
    /// Its stored size.
    pub bytes: u64,
    pub rows: OnceLock<u64>,
}

/// A row's place in a dataset.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Position {
    pub block: usize,
    pub row: u64,
}

pub(super) struct Request {
    /// The columns wanted. A reader gives those that it has, in types that can be cast to these.
    pub schema: SchemaRef,
    /// Whether a column that the schema lacks would be lost, rather than left out on purpose.
    pub whole_rows: bool,
    pub batch_bytes: usize,
    pub skip_errors: bool,
    pub buffers: Buffers,
}

pub(super) type Chunks = Box<dyn Iterator<Item = Result<Chunk>> + Send>;

/// The next rows of a block. What need not be done in order is left for any thread.
pub(super) struct Chunk {
    /// How many of the block's rows it covers, skipped ones included.
    pub rows: u64,
    pub memory: usize,
    /// Its share of the block's stored size.
    pub stored: u64,
    pub decode: Box<dyn FnOnce() -> Result<Decoded> + Send>,
}

pub(super) struct Decoded {
    pub batch: RecordBatch,
    /// Each row's number in the chunk, if some are missing.
    pub kept: Option<Vec<u32>>,
    /// The rows that were skipped, each with its number in the chunk.
    pub bad: Vec<(u32, Error)>,
    /// The rows in which a lone surrogate was replaced.
    pub repaired: Vec<u32>,
}

impl Part {
    pub fn new(name: String, reader: Box<dyn Reader>) -> Self {
        Self { name, file: None, format: None, reader, schema: OnceLock::new() }
    }

    pub fn of_file(file: File, format: Format, config: &Arc<Config>) -> Self {
        Self {
            file: Some(file.clone()),
            format: Some(format),
            ..Self::new(file.to_string(), format.reader(file, config))
        }
    }

    /// Runs a decoder, which may panic on damaged data, and names this part in its error.
    pub fn guard<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        catch(ErrorKind::InvalidData, work).at(&self.name)
    }

    pub fn blocks(&self) -> Result<Vec<Block>> {
        self.guard(|| self.reader.blocks())
    }

    pub fn schema(&self) -> Result<SchemaRef> {
        if let Some(schema) = self.schema.get() {
            return Ok(schema.clone());
        }
        let schema = self.guard(|| self.reader.schema())?;
        Ok(self.schema.get_or_init(|| schema).clone())
    }

    pub fn glance(&self) -> Result<SchemaRef> {
        self.schema.get().cloned().map_or_else(|| self.guard(|| self.reader.glance()), Ok)
    }
}

impl Block {
    pub fn new(start: u64, bytes: u64, rows: Option<u64>) -> Self {
        Self { part: 0, start, bytes, rows: rows.map_or_else(OnceLock::new, OnceLock::from) }
    }
}

impl Chunk {
    pub fn ready(batch: RecordBatch, memory: usize, stored: u64) -> Self {
        Self {
            rows: batch.num_rows() as u64,
            memory,
            stored,
            decode: Box::new(|| Ok(batch.into())),
        }
    }
}

impl From<RecordBatch> for Decoded {
    fn from(batch: RecordBatch) -> Self {
        Self { batch, kept: None, bad: Vec::new(), repaired: Vec::new() }
    }
}
