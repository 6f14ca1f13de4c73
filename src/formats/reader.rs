//! What a format's reader is asked, and what it gives.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;

use super::row_filter::RowFilter;
use crate::error::{Error, Result};
use crate::runtime::{Buffers, Context};
use crate::schema::shape::Guess;
use crate::schema::sizes::fixed_bytes;
use crate::storage::Ranges;

/// What a format implements. Errors do not name the file; the caller adds that.
pub(crate) trait Reader: Send + Sync {
    fn blocks(&self) -> Result<Vec<Block>>;

    fn schema(&self) -> Result<SchemaRef>;

    /// A first look at the columns, where [`Self::schema`] is costly.
    fn glance(&self) -> Result<SchemaRef> {
        self.schema()
    }

    /// For a format that does not declare its columns: what the first rows hold.
    fn guess(&self) -> Result<Option<Guess>> {
        Ok(None)
    }

    /// For such a format: what all rows of a block hold.
    fn survey(&self, _block: &Block) -> Result<Guess> {
        Ok(Guess::default())
    }

    /// The bytes that reading will ask for first. It must not wait for anything.
    fn wanted(
        &self,
        block: &Block,
        _request: &Request,
        _row_filter: &RowFilter,
    ) -> Vec<Range<u64>> {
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

/// Rows that can be read without those before them.
#[derive(Debug, Default)]
pub(crate) struct Block {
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
    /// Set once a count has also held its rows against the guessed columns.
    pub is_checked: OnceLock<()>,
}

pub(crate) struct Request {
    /// The columns wanted. A reader gives those that it has, in types that can be cast to these.
    pub schema: SchemaRef,
    /// If only some fields of those columns are wanted: each one's path.
    pub paths: Option<Vec<Vec<String>>>,
    /// Whether a column that the schema lacks would be lost, rather than left out on purpose.
    pub whole_rows: bool,
    pub batch_bytes: usize,
    /// What the filter and the projection make of each row in lists of a fixed size.
    pub computed_row_bytes: usize,
    pub skip_errors: bool,
    pub buffers: Buffers,
}

/// One reading of one block.
pub(crate) struct Visit {
    pub request: Arc<Request>,
    pub row_filter: Arc<RowFilter>,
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

    /// What a row takes in lists of a fixed size, even where the file holds nothing for them.
    pub fn fixed_row_bytes(&self) -> usize {
        fixed_bytes(self.schema.fields()).saturating_add(self.computed_row_bytes)
    }

    /// The most rows in a chunk, so that such lists stay near the size of a batch.
    pub fn most_rows(&self) -> usize {
        let rows = self.chunk_bytes().checked_div(self.fixed_row_bytes());
        rows.unwrap_or(usize::MAX).max(1)
    }
}

pub(crate) type Chunks = Box<dyn Iterator<Item = Result<Chunk>> + Send>;

/// The next rows of a block. What need not be done in order is left for any thread.
pub(crate) struct Chunk {
    /// How many of the block's rows it covers, skipped ones included.
    pub rows: u64,
    pub memory: usize,
    /// Its share of the block's stored size.
    pub stored: u64,
    pub decode: Box<dyn FnOnce() -> Result<Decoded> + Send>,
}

pub(crate) struct Decoded {
    pub batch: RecordBatch,
    /// Each row's number in the chunk, if some are missing.
    pub kept: Option<Vec<u32>>,
    /// The rows that were skipped, each with its number in the chunk.
    pub bad: Vec<(u32, Error)>,
    /// The rows in which a lone surrogate was replaced.
    pub repaired: Vec<u32>,
    /// Whether the row filter has been applied.
    pub is_filtered: bool,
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
            is_checked: OnceLock::new(),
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
        Self { batch, kept: None, bad: Vec::new(), repaired: Vec::new(), is_filtered: false }
    }
}
