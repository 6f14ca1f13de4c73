//! Reading blocks in parallel, and handing their rows to a job's workers.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{Schema, SchemaRef};

use super::part::{Chunk, Chunks, Decoded, Request};
use super::{Dataset, Position, schema};
use crate::error::{Error, Result};
use crate::runtime::{Buffers, Context, Lane, Ordered, Skip, Skipped};

/// What a job wants to read.
pub(crate) struct Reading {
    pub blocks: Range<usize>,
    pub columns: Columns,
    pub batch_bytes: usize,
    /// Whether [`Rows::row_id`] is needed, which can take a pass to count the rows.
    pub row_ids: bool,
}

/// The columns to read, in the types wanted.
#[derive(Clone)]
pub(crate) struct Columns {
    pub schema: SchemaRef,
    /// The parts that are to be skipped because they lack these columns.
    pub(super) rejected: HashMap<usize, Error>,
}

/// The next rows of a dataset.
pub(crate) struct Rows {
    pub batch: RecordBatch,
    /// The place of the first row that was read for this batch, kept or not.
    pub start: Position,
    /// The stored bytes that were read for it.
    pub stored: u64,
    /// What was skipped, each with its row's number in the block.
    pub skipped: Vec<(u64, Skip)>,
    /// The block's rows in which a lone surrogate was replaced.
    pub repaired: Vec<u64>,
    kept: Option<Vec<u32>>,
    block_row_id: u64,
}

impl Rows {
    /// The place of a row of the batch.
    pub fn position(&self, row: usize) -> Position {
        let offset = self.kept.as_ref().map_or(row as u64, |kept| kept[row].into());
        Position { block: self.start.block, row: self.start.row + offset }
    }

    /// A row's number in the whole dataset.
    pub fn row_id(&self, row: usize) -> u64 {
        self.block_row_id + self.position(row).row
    }
}

/// A chunk, or what went wrong in its place.
type Item = (Position, Result<Chunk, Failure>);

enum Failure {
    /// Nothing of the file is read.
    File(Error),
    /// The rest of the block is not read.
    Block(Error),
}

impl Dataset {
    /// Maps the rows on the worker threads. The results come in input order.
    pub(crate) fn read<T: Send + 'static, W: FnMut(Rows) -> Result<T>>(
        &self,
        reading: Reading,
        context: &Context,
        new_worker: impl Fn() -> W + Send + Sync + 'static,
    ) -> Result<Ordered<T>> {
        let context = &self.reading_context(context);
        let row_ids = match reading.row_ids && !reading.blocks.is_empty() {
            true => self.first_row_ids(reading.blocks.end, context)?,
            false => Vec::new(),
        };
        // Enough to keep every thread busy while one waits for a large page.
        let budget = (context.memory / 4).min(context.threads * (32 << 20));
        let request = Arc::new(Request {
            schema: reading.columns.schema,
            whole_rows: false,
            batch_bytes: reading.batch_bytes,
            skip_errors: context.skip_errors,
            buffers: Buffers::new(budget),
        });
        let (dataset, for_lanes) = (self.clone(), request.clone());
        let rejected = reading.columns.rejected;
        let lanes =
            reading.blocks.map(move |block| match rejected.get(&dataset.0.blocks[block].part) {
                Some(error) => {
                    let once = dataset
                        .0
                        .is_first_of_part(block)
                        .then(|| (Position { block, row: 0 }, Err(Failure::File(error.clone()))));
                    Box::new(once.into_iter().map(|item| (item, 0)))
                }
                None => dataset.lane(block, for_lanes.clone()),
            });
        let (dataset, row_ids) = (self.clone(), Arc::new(row_ids));
        Ordered::start(context, budget, lanes, move || {
            let (dataset, request, row_ids, mut worker) =
                (dataset.clone(), request.clone(), row_ids.clone(), new_worker());
            move |(start, chunk): Item| {
                let block_row_id = row_ids.get(start.block).copied().unwrap_or(0);
                worker(Rows { block_row_id, ..dataset.decode(start, chunk, &request)? })
            }
        })
    }

    /// A job skips bad input if it, or the dataset, was told to.
    pub(super) fn reading_context(&self, context: &Context) -> Context {
        Context {
            skip_errors: context.skip_errors || self.0.context.skip_errors,
            ..context.clone()
        }
    }

    fn lane(&self, block: usize, request: Arc<Request>) -> Lane<Item> {
        let (dataset, mut chunks, mut next_row) = (self.clone(), None::<Chunks>, Some(0));
        Box::new(std::iter::from_fn(move || {
            let (row, stored) = (next_row.take()?, &dataset.0.blocks[block]);
            let part = &dataset.0.parts[stored.part];
            let chunk = part.guard(|| match &mut chunks {
                Some(chunks) => chunks.next().transpose(),
                None => chunks.insert(part.reader.read(stored, &request)?).next().transpose(),
            });
            let chunk = chunk.transpose()?;
            next_row = chunk.as_ref().ok().map(|chunk| row + chunk.rows);
            // Even an empty chunk counts, or any number of them could pile up.
            let memory = chunk.as_ref().map_or(0, |chunk| chunk.memory) + 1024;
            let is_whole = row == 0
                && dataset.0.is_first_of_part(block)
                && dataset.0.is_first_of_part(block + 1);
            let chunk = chunk.map_err(if is_whole { Failure::File } else { Failure::Block });
            Some(((Position { block, row }, chunk), memory))
        }))
    }

    fn decode(
        &self,
        start: Position,
        chunk: Result<Chunk, Failure>,
        request: &Request,
    ) -> Result<Rows> {
        let part = &self.0.parts[self.0.blocks[start.block].part];
        let stored = chunk.as_ref().map_or(0, |chunk| chunk.stored);
        let decoded = match chunk {
            Err(Failure::File(error)) => Err((Skipped::File, error)),
            Err(Failure::Block(error)) => Err((Skipped::Part, error)),
            Ok(chunk) => {
                let what = if chunk.rows == 1 { Skipped::Row } else { Skipped::Part };
                let decoded = part.guard(|| {
                    let decoded = (chunk.decode)()?;
                    Ok(Decoded {
                        batch: schema::conform(&decoded.batch, &request.schema, &request.buffers)?,
                        ..decoded
                    })
                });
                decoded.map_err(|error| (what, error))
            }
        };
        let in_block = |row: u32| start.row + u64::from(row);
        let (decoded, mut skipped) = match decoded {
            Ok(decoded) => (decoded, Vec::new()),
            Err((what, error)) if request.skip_errors && error.is_bad_input() => (
                RecordBatch::new_empty(request.schema.clone()).into(),
                vec![(start.row, Skip::new(&part.name, what, &error))],
            ),
            Err((_, error)) => return Err(error),
        };
        skipped.extend(
            decoded
                .bad
                .iter()
                .map(|(row, error)| (in_block(*row), Skip::new(&part.name, Skipped::Row, error))),
        );
        let repaired = decoded.repaired.into_iter().map(in_block).collect();
        Ok(Rows {
            batch: decoded.batch,
            start,
            stored,
            skipped,
            repaired,
            kept: decoded.kept,
            block_row_id: 0,
        })
    }

    /// The id of the first row of each of the first `count` blocks.
    fn first_row_ids(&self, count: usize, context: &Context) -> Result<Vec<u64>> {
        let rows = self.count_rows(0..count - 1, context)?;
        let ends = rows.into_iter().scan(0, |total, rows| {
            *total += rows;
            Some(*total)
        });
        Ok(std::iter::once(0).chain(ends).collect())
    }

    /// The rows of each block. Where the format does not say, they are counted, once.
    pub(super) fn count_rows(&self, blocks: Range<usize>, context: &Context) -> Result<Vec<u64>> {
        let uncounted: Vec<usize> =
            blocks.clone().filter(|&block| self.0.blocks[block].rows.get().is_none()).collect();
        if !uncounted.is_empty() {
            let request = Arc::new(Request {
                schema: Arc::new(Schema::empty()),
                whole_rows: false,
                batch_bytes: 1 << 20,
                skip_errors: context.skip_errors,
                buffers: Buffers::new(context.threads << 22),
            });
            let meter = context.monitor.meter(
                "count",
                "bytes",
                Some(uncounted.iter().map(|&block| self.0.blocks[block].bytes).sum()),
            );
            context.map(&uncounted, |&block| {
                let mut rows = 0;
                for ((_, chunk), _) in self.lane(block, request.clone()) {
                    context.monitor.cancel.check()?;
                    if let Ok(chunk) = context.tolerate(
                        chunk.map_err(|(Failure::File(error) | Failure::Block(error))| error),
                    )? {
                        rows += chunk.rows;
                        meter.advance(chunk.stored);
                    }
                }
                self.0.blocks[block].rows.get_or_init(|| rows);
                Ok(())
            })?;
            meter.finish();
        }
        Ok(self.0.blocks[blocks].iter().filter_map(|block| block.rows.get().copied()).collect())
    }
}
