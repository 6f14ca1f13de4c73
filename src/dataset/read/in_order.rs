//! Reading blocks in parallel, and handing their rows to a job's workers.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use super::block_pipeline::{BlockPipeline, Item, LEAST_ITEM_BYTES};
use super::count::Numbering;
use super::reading::Reading;
use crate::dataset::handle::Dataset;
use crate::dataset::rows::Rows;
use crate::error::Result;
use crate::formats::{Visit, slices};
use crate::runtime::{Context, Lane, Ordered};

const MOST_BLOCKS_AHEAD: usize = 48;

impl Dataset {
    /// Maps the rows on the worker threads. The results come in input order.
    pub(crate) fn read<T: Send + 'static, W: FnMut(Rows) -> Result<T>>(
        &self,
        reading: Reading,
        context: &Context,
        new_worker: impl Fn() -> W + Send + Sync + 'static,
    ) -> Result<Ordered<T>> {
        let columns = reading.columns.stored.fields().len();
        let context = &with_threads_for_width(self.opened.for_reading(context), columns);
        let blocks = reading.blocks.clone();
        let budget = context.pipeline_bytes();
        if !reading.columns.steps.is_empty() {
            self.prepare(reading.columns.whole_rows, context)?;
        }
        // A selection has the limit in it.
        let limit = match reading.columns.selecting {
            Some(_) => None,
            None => self.rows_allowed_from(blocks.start, context)?,
        };
        // A filter on row ids needs them before the decoding, and a job only after it.
        let numbers_late = (reading.row_ids || reading.columns.steps_need_row_ids)
            && !reading.columns.needs_row_id
            && blocks.len() > 1
            && !self.are_counted(blocks.start..blocks.end - 1);
        let numbering =
            if numbers_late { Some(self.numbering(blocks.clone(), context)?) } else { None };
        let pipeline = BlockPipeline::new(self, reading, !numbers_late, budget, context)?;
        // Under a limit, most of what is fetched ahead would be wasted.
        let ahead_bytes = if limit.is_some() { 0 } else { budget as u64 };
        let lanes =
            Lanes { pipeline: pipeline.clone(), blocks, ahead_bytes, begun: VecDeque::new() };
        if limit.is_none() && !numbers_late {
            return in_one_stage(pipeline, lanes, context, new_worker);
        }

        // Rows are counted in order, so the job's own work is a second stage.
        let for_decoders = pipeline.clone();
        let decoded = Ordered::start(context, budget, lanes, move || {
            let pipeline = for_decoders.clone();
            move |item| pipeline.decode(item)
        })?;
        let counted: Lane<Result<Rows>> =
            Box::new(Counted { decoded, numbering, left: limit.unwrap_or(u64::MAX) });
        Ordered::start(context, budget, std::iter::once(counted), move || {
            let pipeline = pipeline.clone();
            let mut worker = new_worker();
            move |rows: Result<Rows>| worker(pipeline.finish(rows?)?)
        })
    }

    /// As [`Self::read`], but with `row_ids` it may leave other rows out.
    pub(crate) fn read_at_least<T: Send + 'static, W: FnMut(Rows) -> Result<T>>(
        &self,
        reading: Reading,
        row_ids: Option<Vec<u64>>,
        context: &Context,
        new_worker: impl Fn() -> W + Send + Sync + 'static,
    ) -> Result<Ordered<T>> {
        let blocks = reading.blocks.clone();
        let Some(mut row_ids) = row_ids.filter(|_| self.limit().is_none() && !blocks.is_empty())
        else {
            return self.read(reading, context, new_worker);
        };
        row_ids.sort_unstable();
        let context = &self.opened.for_blocks(&self.opened.for_reading(context));
        let firsts = self.first_row_ids(blocks.end, context)?;
        let pipeline = BlockPipeline::new(self, reading, true, context.pipeline_bytes(), context)?;
        let for_lanes = pipeline.clone();
        let lanes = blocks.filter_map(move |block| {
            let first = firsts[block];
            let rows = for_lanes.dataset.opened.blocks[block].rows.get().copied();
            let from_first = &row_ids[row_ids.partition_point(|id| *id < first)..];
            let numbers = from_first.iter().map(|id| id - first);
            let wanted: Vec<u64> =
                numbers.take_while(|row| rows.is_none_or(|rows| *row < rows)).collect();
            if wanted.is_empty() {
                return None;
            }
            let visit = for_lanes.visit(block, Some(wanted));
            Some(for_lanes.lane(block, Some(visit)))
        });
        in_one_stage(pipeline, lanes, context, new_worker)
    }
}

/// Each thread holds a decoder for every column, so a very wide table gets fewer threads.
fn with_threads_for_width(context: Context, columns: usize) -> Context {
    const DECODER_BYTES: usize = 9 << 10;
    let fitting = context.memory / 2 / (columns.max(1) * DECODER_BYTES);
    Context { threads: context.threads.min(fitting.max(1)), ..context }
}

/// The thread that decodes a chunk also does the job's work on it.
fn in_one_stage<T: Send + 'static, W: FnMut(Rows) -> Result<T>>(
    pipeline: Arc<BlockPipeline>,
    lanes: impl Iterator<Item = Lane<Item>> + Send + 'static,
    context: &Context,
    new_worker: impl Fn() -> W + Send + Sync + 'static,
) -> Result<Ordered<T>> {
    Ordered::start(context, context.pipeline_bytes(), lanes, move || {
        let pipeline = pipeline.clone();
        let mut worker = new_worker();
        move |item| worker(pipeline.finish(pipeline.decode(item)?)?)
    })
}

/// A lane for each block. Remote blocks are on their way before their turn, up to `ahead_bytes` of them.
struct Lanes {
    pipeline: Arc<BlockPipeline>,
    blocks: Range<usize>,
    ahead_bytes: u64,
    /// For the first of `blocks`. `None` for one that is opened only in its turn.
    begun: VecDeque<Option<Result<Visit>>>,
}

impl Lanes {
    fn has_room_ahead(&self) -> bool {
        if self.begun.len() >= self.blocks.len().min(MOST_BLOCKS_AHEAD) {
            return false;
        }
        let visits = self.begun.iter().flatten().flatten();
        let files = visits.filter_map(|visit| visit.file.as_ref());
        let held: u64 = files.map(|file| file.bytes_ahead()).sum();
        held < self.ahead_bytes
    }

    fn begin(&self, block: usize) -> Option<Result<Visit>> {
        let opened = &self.pipeline.dataset.opened;
        let is_remote = opened.parts[opened.blocks[block].part].is_remote();
        if !is_remote || self.pipeline.passes_over(block) {
            return None;
        }
        Some(self.pipeline.visit(block, None))
    }
}

impl Iterator for Lanes {
    type Item = Lane<Item>;

    fn next(&mut self) -> Option<Lane<Item>> {
        while self.has_room_ahead() {
            let visit = self.begin(self.blocks.start + self.begun.len());
            self.begun.push_back(visit);
        }
        let block = self.blocks.next()?;
        let visit = self.begun.pop_front().flatten();
        Some(self.pipeline.lane(block, visit))
    }
}

/// Decoded rows in input order, given their ids and cut at the limit, each with its memory.
struct Counted {
    decoded: Ordered<Rows>,
    numbering: Option<Numbering>,
    /// Of the limit.
    left: u64,
}

impl Iterator for Counted {
    type Item = (Result<Rows>, usize);

    fn next(&mut self) -> Option<Self::Item> {
        if self.left == 0 {
            return None;
        }
        let mut rows = match self.decoded.next()? {
            Ok(rows) => rows,
            Err(error) => return Some((Err(error), LEAST_ITEM_BYTES)),
        };
        if let Some(numbering) = &mut self.numbering {
            numbering.number(&mut rows);
        }
        rows.truncate(self.left.try_into().unwrap_or(usize::MAX));
        self.left -= rows.batch.num_rows() as u64;
        let memory = slices::batch_bytes(&rows.batch) + LEAST_ITEM_BYTES;
        Some((Ok(rows), memory))
    }
}
