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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dataset::fixture::{Corpus, ROWS, integers, key, options, read, row_ids};

    #[test]
    fn tasks_give_each_row_once_and_in_order() {
        let context = Context::for_test(2);
        let passing = (0..ROWS).filter(|&n| key(n) < 50);
        let cases = [
            (&[][..], Vec::from_iter(0..ROWS)),
            (&[("filter", "key < 50"), ("limit", "300")][..], passing.take(300).collect()),
        ];
        for corpus in Corpus::both() {
            for (given, expected) in &cases {
                // The last has more tasks than blocks.
                for count in [1, 2, 3, 23] {
                    let mut rows = Vec::new();
                    for index in 0..count {
                        rows.extend(read(
                            &corpus.open(given),
                            Some(Task { index, count }),
                            &context,
                        ));
                    }
                    assert_eq!(&integers(&rows, "n"), expected, "{count} tasks");
                    assert_eq!(&row_ids(&rows), expected, "{count} tasks");
                }
            }
        }
    }

    #[test]
    fn a_task_is_within_a_block_of_its_share_of_the_bytes() {
        let dataset = Corpus::parquet().open(&[]);
        let blocks = &dataset.opened.blocks;
        let total = dataset.bytes_of(0..blocks.len()).unwrap();
        let largest = blocks.iter().map(|block| block.bytes).max().unwrap();
        for count in 1..8 {
            let starts = dataset.task_starts(count, &Context::for_test(1)).unwrap();
            for ends in starts.windows(2) {
                let bytes = dataset.bytes_of(ends[0]..ends[1]).unwrap();
                assert!(bytes.abs_diff(total / u64::from(count)) <= largest);
            }
        }
    }

    #[test]
    fn a_chain_must_be_prepared_for_tasks() {
        let context = Context::for_test(1);
        let corpus = Corpus::parquet();
        let chain = corpus.open(&[]).dedup(&options(&[])).unwrap();
        let error = chain.task_starts(2, &context).unwrap_err();
        assert!(error.to_string().contains("not prepared"), "{error}");
        chain.prepare(false, &context).unwrap();
        assert_eq!(chain.task_starts(1, &context).unwrap(), [0, chain.opened.blocks.len()]);
    }
}
