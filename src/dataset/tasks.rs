//! Each task's share of a dataset's blocks.

use std::ops::Range;

use super::handle::Dataset;
use crate::error::Result;
use crate::options::Task;
use crate::runtime::Context;

impl Dataset {
    /// The blocks of a task: contiguous, and even in bytes.
    pub(crate) fn blocks_of(&self, task: Option<Task>, context: &Context) -> Result<Range<usize>> {
        let Some(task) = task else { return Ok(0..self.opened.blocks.len()) };
        let starts = self.task_starts(task.count, context)?;
        Ok(starts[task.index as usize]..starts[task.index as usize + 1])
    }

    /// The first block of each task, and then the end of the last.
    pub(crate) fn task_starts(&self, count: u32, context: &Context) -> Result<Vec<usize>> {
        self.need_parts("task")?;
        self.need_prepared()?;
        let blocks = &self.opened.blocks[..self.end_of_limit(context)?];
        let weights = blocks.iter().map(|block| u128::from(block.bytes.max(1)));
        let total = weights.clone().sum::<u128>();
        let mut before = 0;
        let mut owners = Vec::with_capacity(blocks.len());
        for weight in weights {
            // A block goes to the task that its middle falls to.
            let twice_the_middle = 2 * before + weight;
            owners.push(twice_the_middle * u128::from(count) / (2 * total));
            before += weight;
        }
        Ok((0..=count).map(|index| owners.partition_point(|&owner| owner < index.into())).collect())
    }

    /// Cuts blocks into runs of about so many stored bytes. There is at least one.
    pub(crate) fn runs_of(&self, blocks: Range<usize>, bytes: u64) -> Vec<Range<usize>> {
        let mut runs = Vec::new();
        let mut start = blocks.start;
        let mut held = 0;
        for block in blocks.clone() {
            if held >= bytes {
                runs.push(start..block);
                start = block;
                held = 0;
            }
            held += self.opened.blocks[block].bytes;
        }
        runs.push(start..blocks.end);
        runs
    }
}
