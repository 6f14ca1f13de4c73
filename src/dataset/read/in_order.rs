//! Reading blocks in parallel, and handing their rows to a job's workers.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use super::block_pipeline::{BlockPipeline, Item};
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
        let context = &self.opened.for_reading(context);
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
        let mut numbering =
            numbers_late.then(|| self.numbering(blocks.clone(), context)).transpose()?;
        let pipeline = BlockPipeline::new(self, reading, !numbers_late, budget, context)?;
        // Under a limit, most of what is fetched ahead would be wasted.
        let lanes =
            lanes(pipeline.clone(), blocks, if limit.is_some() { 0 } else { budget as u64 });
        if limit.is_none() && !numbers_late {
            return Ordered::start(context, budget, lanes, move || {
                let pipeline = pipeline.clone();
                let mut worker = new_worker();
                move |item| worker(pipeline.finish(pipeline.decode(item)?)?)
            });
        }

        // Rows are counted in order, so the job's own work is a second stage.
        let mut left = limit.unwrap_or(u64::MAX);
        let for_decoders = pipeline.clone();
        let mut decoded = Ordered::start(context, budget, lanes, move || {
            let pipeline = for_decoders.clone();
            move |item| pipeline.decode(item)
        })?;
        let limited = std::iter::from_fn(move || {
            let mut rows = (left > 0).then(|| decoded.next())??;
            if let Ok(rows) = &mut rows {
                numbering.iter_mut().for_each(|numbering| numbering.number(rows));
                rows.truncate(left.try_into().unwrap_or(usize::MAX));
                left -= rows.batch.num_rows() as u64;
            }
            let memory = rows.as_ref().map_or(0, |rows| slices::batch_bytes(&rows.batch));
            Some((rows, memory + 1024))
        });
        Ordered::start(
            context,
            budget,
            std::iter::once(Box::new(limited) as Lane<Result<Rows>>),
            move || {
                let pipeline = pipeline.clone();
                let mut worker = new_worker();
                move |rows: Result<Rows>| worker(pipeline.finish(rows?)?)
            },
        )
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
            let later =
                row_ids[row_ids.partition_point(|id| *id < first)..].iter().map(|id| id - first);
            let own: Vec<u64> =
                later.take_while(|row| rows.is_none_or(|rows| *row < rows)).collect();
            (!own.is_empty())
                .then(|| for_lanes.lane(block, Some(for_lanes.visit(block, Some(own)))))
        });
        Ordered::start(context, context.pipeline_bytes(), lanes, move || {
            let pipeline = pipeline.clone();
            let mut worker = new_worker();
            move |item| worker(pipeline.finish(pipeline.decode(item)?)?)
        })
    }
}

/// A lane for each block. Remote blocks are on their way before their turn, up to `ahead_bytes` of them.
fn lanes(
    pipeline: Arc<BlockPipeline>,
    mut blocks: Range<usize>,
    ahead_bytes: u64,
) -> impl Iterator<Item = Lane<Item>> + Send {
    let mut begun = VecDeque::<Option<Result<Visit>>>::new();
    std::iter::from_fn(move || {
        let opened = &pipeline.dataset.opened;
        let held = |begun: &VecDeque<_>| {
            let visits = begun.iter().filter_map(|visit: &Option<Result<Visit>>| {
                visit.as_ref()?.as_ref().ok()?.file.as_ref()
            });
            visits.map(|file| file.bytes_ahead()).sum::<u64>()
        };
        while begun.len() < blocks.len().min(MOST_BLOCKS_AHEAD) && held(&begun) < ahead_bytes {
            let block = blocks.start + begun.len();
            let is_remote = opened.parts[opened.blocks[block].part].is_remote();
            begun.push_back(
                (is_remote && !pipeline.passes_over(block)).then(|| pipeline.visit(block, None)),
            );
        }
        Some(pipeline.lane(blocks.next()?, begun.pop_front().flatten()))
    })
}
