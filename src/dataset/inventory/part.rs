//! A file or stream of a dataset, with its reader.

use std::sync::{Arc, OnceLock};

use arrow_array::RecordBatch;
use arrow_schema::{Schema, SchemaRef};
use serde::{Deserialize, Serialize};

use crate::dataset::discover::{Listed, partition};
use crate::error::{At, Error, ErrorKind, Result, catch};
use crate::formats::{Block, Config, Format, Reader, Request, RowFilter, Visit};
use crate::runtime::{Buffers, Context};
use crate::schema::shape::Guess;
use crate::sql;
use crate::storage::{File, Ranges};

const MOST_BLOCK_ROWS: u64 = 1 << 32;
const MOST_BLOCK_BYTES: u64 = 1 << 44;

pub(crate) struct Part {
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
    guess: OnceLock<Option<Guess>>,
    /// Once all its rows have been read for their columns, it stands in for the guess.
    pub survey: OnceLock<Guess>,
    /// Once it is mapped, all reading goes through the one mapping.
    mapped: OnceLock<Ranges>,
}

/// A row's place in a dataset.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Position {
    pub block: usize,
    pub row: u64,
}

impl Part {
    pub fn new(name: String, reader: Box<dyn Reader>) -> Self {
        Self {
            name,
            file: None,
            format: None,
            reader,
            partition: Vec::new(),
            constants: sql::rows_alone(1),
            is_pruned: false,
            pruned_rows: OnceLock::new(),
            schema: OnceLock::new(),
            guess: OnceLock::new(),
            survey: OnceLock::new(),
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

    pub fn visit(
        &self,
        block: &Block,
        request: &Arc<Request>,
        row_filter: RowFilter,
    ) -> Result<Visit> {
        let open = |file: &File| {
            // Opening checks that the file has not changed, mapped or not.
            let open = file.open()?;
            let ranges = self.mapped.get().unwrap_or(&open);
            ranges.expecting(self.reader.wanted(block, request, &row_filter), &request.buffers)
        };
        let file = self.guard(|| self.file.as_ref().map(open).transpose())?;
        Ok(Visit { request: request.clone(), row_filter: Arc::new(row_filter), file })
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
            computed_row_bytes: 0,
            skip_errors: context.skip_errors,
            buffers: Buffers::new(4 << 20),
        };
        let mut rows = 0;
        let counted = self.visit(block, &Arc::new(request), RowFilter::open()).and_then(|visit| {
            self.guard(|| {
                self.reader.read(block, &visit)?.try_for_each(|chunk| {
                    rows += chunk?.rows;
                    context.monitor.cancel.check()
                })
            })
        });
        // The reading reports the damage.
        let _damage = context.tolerate(counted)?;
        Ok(*block.rows.get_or_init(|| rows))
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

    /// A footer or a plan can claim anything.
    pub fn checked(&self, blocks: Vec<Block>) -> Result<Vec<Block>> {
        let is_sound = |block: &Block| {
            let rows = block.rows.get().copied().unwrap_or(MOST_BLOCK_ROWS);
            block.bytes <= MOST_BLOCK_BYTES
                && rows <= MOST_BLOCK_ROWS
                && block.passed.get() <= Some(&rows)
        };
        match self.file.is_none() || blocks.iter().all(is_sound) {
            true => Ok(blocks),
            false => {
                Err(Error::data("its footer, or the plan, claims an impossible size for a block"))
                    .at(&self.name)
            }
        }
    }

    /// Whether its columns are guessed from its rows.
    pub fn is_guessed(&self) -> bool {
        matches!(self.format, Some(Format::JsonLines | Format::Json)) || self.is_spelled()
    }

    /// Whether its values are all stored as text.
    pub fn is_spelled(&self) -> bool {
        matches!(self.format, Some(Format::Csv | Format::Tsv))
    }

    pub fn guess(&self) -> Result<Option<&Guess>> {
        if let Some(survey) = self.survey.get() {
            return Ok(Some(survey));
        }
        if let Some(guess) = self.guess.get() {
            return Ok(guess.as_ref());
        }
        let guess = self.guard(|| self.reader.guess())?;
        Ok(self.guess.get_or_init(|| guess).as_ref())
    }

    pub fn schema(&self) -> Result<SchemaRef> {
        if let Some(guess) = self.guess()? {
            return Ok(guess.columns.schema());
        }
        if let Some(schema) = self.schema.get() {
            return Ok(schema.clone());
        }
        let schema = self.guard(|| self.reader.schema())?;
        Ok(self.schema.get_or_init(|| schema).clone())
    }

    /// A first look at the columns, which is quicker where they are guessed.
    pub fn glance(&self) -> Result<SchemaRef> {
        let is_known = self.survey.get().is_some() || self.guess.get().is_some();
        if self.is_guessed() && !is_known {
            self.guard(|| self.reader.glance())
        } else {
            self.schema()
        }
    }
}
