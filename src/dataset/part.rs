//! A file or stream, its blocks, and what a format's reader gives for them.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow_array::RecordBatch;
use arrow_schema::{Schema, SchemaRef};
use serde::{Deserialize, Serialize};

use super::discover::Listed;
use super::format::{Config, Format};
use super::sieve::Sieve;
use super::{expr, partition};
use crate::error::{At, Error, ErrorKind, Result, catch};
use crate::runtime::{Buffers, Context};
use crate::storage::{File, Ranges};

/// What a format implements. Errors do not name the file; the caller adds that.
pub(super) trait Reader: Send + Sync {
    fn blocks(&self) -> Result<Vec<Block>>;

    fn schema(&self) -> Result<SchemaRef>;

    /// A first look at the columns, where [`Self::schema`] is costly.
    fn glance(&self) -> Result<SchemaRef> {
        self.schema()
    }

    /// The bytes that reading will ask for first. It must not wait for anything.
    fn wanted(&self, block: &Block, _request: &Request, _sieve: &Sieve) -> Vec<Range<u64>> {
        Vec::from_iter(Some(block.start..block.start.saturating_add(block.bytes)))
    }

    fn read(&self, block: &Block, visit: &Visit) -> Result<Chunks>;

    /// The UTF-8 bytes of a text column, if they are known without reading it.
    fn text_bytes(&self, _column: &str) -> Result<Option<u64>> {
        Ok(None)
    }

    /// Whether batches point into the stored bytes, so that a mapped file takes no memory.
    fn is_in_place(&self) -> Result<bool> {
        Ok(false)
    }

    /// For a part that is no file: changes when its rows do.
    fn version(&self) -> String {
        String::new()
    }

    /// For a part that is no file: whether its rows come only once.
    fn is_one_shot(&self) -> bool {
        false
    }

    fn keep_for_rereading(&self, _context: &Context) -> Result<()> {
        Ok(())
    }
}

pub(super) struct Part {
    pub name: String,
    pub file: Option<File>,
    pub format: Option<Format>,
    pub reader: Box<dyn Reader>,
    /// The keys and values in its path, as they are spelled.
    pub partition: partition::Values,
    /// One row, with a typed value for each partition key of the dataset.
    pub constants: RecordBatch,
    /// The filter rules it out by its path, so it has no blocks.
    pub is_pruned: bool,
    /// Row ids count the rows of a pruned part too.
    pub pruned_rows: OnceLock<u64>,
    schema: OnceLock<SchemaRef>,
    /// Once it is mapped, all reading goes through the one mapping.
    mapped: OnceLock<Ranges>,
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
    /// Whether the file itself says how many rows there are.
    pub is_declared: bool,
    /// The rows that are good and pass the filter.
    pub passed: OnceLock<u64>,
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
    /// If only some fields of those columns are wanted: each one's path.
    pub paths: Option<Vec<Vec<String>>>,
    /// Whether a column that the schema lacks would be lost, rather than left out on purpose.
    pub whole_rows: bool,
    pub batch_bytes: usize,
    pub skip_errors: bool,
    pub buffers: Buffers,
}

/// One reading of one block.
pub(super) struct Visit {
    pub request: Arc<Request>,
    pub sieve: Arc<Sieve>,
    /// The part's file, expecting what the reader said it wanted.
    pub file: Option<Ranges>,
}

impl Visit {
    pub fn file(&self) -> &Ranges {
        self.file.as_ref().expect("a format's part is a file")
    }
}

impl Request {
    /// How much text to cut into records at a time.
    pub fn chunk_bytes(&self) -> usize {
        self.batch_bytes.clamp(1 << 10, 64 << 20)
    }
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
    /// Whether the sieve has been applied.
    pub is_sieved: bool,
}

impl Part {
    pub fn new(name: String, reader: Box<dyn Reader>) -> Self {
        Self {
            name,
            file: None,
            format: None,
            reader,
            partition: Vec::new(),
            constants: expr::rows_alone(1),
            is_pruned: false,
            pruned_rows: OnceLock::new(),
            schema: OnceLock::new(),
            mapped: OnceLock::new(),
        }
    }

    pub fn of_file(Listed { file, format, partition }: Listed, config: &Arc<Config>) -> Self {
        Self {
            file: Some(file.clone()),
            format: Some(format),
            partition,
            ..Self::new(file.to_string(), format.reader(file, config))
        }
    }

    pub fn is_remote(&self) -> bool {
        self.file.as_ref().is_some_and(|file| file.location.is_remote())
    }

    pub fn is_one_shot(&self) -> bool {
        self.file.as_ref().map_or_else(|| self.reader.is_one_shot(), File::is_pipe)
    }

    pub fn keep_for_rereading(&self, context: &Context) -> Result<()> {
        self.file.iter().for_each(File::keep_for_rereading);
        self.guard(|| self.reader.keep_for_rereading(context))
    }

    pub fn map(&self) -> Result<()> {
        if let Some(file) = self.file.as_ref().filter(|_| self.mapped.get().is_none()) {
            let mapped = self.guard(|| file.open()?.mapped())?;
            self.mapped.get_or_init(|| mapped);
        }
        Ok(())
    }

    pub fn visit(&self, block: &Block, request: &Arc<Request>, sieve: Sieve) -> Result<Visit> {
        let open = |file: &File| {
            {
                // Opening checks that the file has not changed, mapped or not.
                let open = file.open()?;
                self.mapped
                    .get()
                    .unwrap_or(&open)
                    .expecting(self.reader.wanted(block, request, &sieve), &request.buffers)
            }
        };
        let file = self.guard(|| self.file.as_ref().map(open).transpose())?;
        Ok(Visit { request: request.clone(), sieve: Arc::new(sieve), file })
    }

    /// A block's rows, good or not. Of a damaged block that may be skipped, those before the damage.
    pub fn count(&self, block: &Block, context: &Context) -> Result<u64> {
        if let Some(rows) = block.rows.get() {
            return Ok(*rows);
        }
        let request = Request {
            schema: Arc::new(Schema::empty()),
            paths: None,
            whole_rows: false,
            batch_bytes: 1 << 20,
            skip_errors: context.skip_errors,
            buffers: Buffers::new(4 << 20),
        };
        let mut rows = 0;
        let counted = self.visit(block, &Arc::new(request), Sieve::open()).and_then(|visit| {
            self.guard(|| {
                self.reader.read(block, &visit)?.try_for_each(|chunk| {
                    rows += chunk?.rows;
                    context.monitor.cancel.check()
                })
            })
        });
        context.tolerate(counted).map(|_| *block.rows.get_or_init(|| rows))
    }

    pub fn count_pruned(&self, context: &Context) -> Result<()> {
        if self.pruned_rows.get().is_none() {
            let blocks = context.tolerate(self.blocks())?.unwrap_or_default();
            let rows =
                blocks.iter().map(|block| self.count(block, context)).sum::<Result<u64>>()?;
            self.pruned_rows.get_or_init(|| rows);
        }
        Ok(())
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
        Self {
            part: 0,
            start,
            bytes,
            rows: rows.map_or_else(OnceLock::new, OnceLock::from),
            is_declared: rows.is_some(),
            passed: OnceLock::new(),
        }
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
        Self { batch, kept: None, bad: Vec::new(), repaired: Vec::new(), is_sieved: false }
    }
}
