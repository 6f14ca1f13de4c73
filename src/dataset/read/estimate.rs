//! A dataset's size in memory, from a sample of its blocks.

use std::collections::BTreeMap;
use std::ops::Range;

use super::block_pipeline::BlockPipeline;
use super::reading::Reading;
use crate::dataset::handle::Dataset;
use crate::error::Result;
use crate::formats::slices;
use crate::runtime::Context;

const DRAWS: usize = 16;
/// Of one block, before the rest is taken to be alike.
const MOST_SAMPLED_BYTES: usize = 64 << 20;

impl Dataset {
    /// `rows` is what [`Self::rows_in`] gave for these blocks.
    pub(crate) fn estimate(
        &self,
        blocks: Range<usize>,
        rows: &[u64],
        context: &Context,
    ) -> Result<u64> {
        let context = &self.opened.for_reading(context);
        let stored = self.opened.blocks[blocks.clone()].iter().zip(rows).map(|(block, &passed)| {
            block.bytes.max(1) as f64 * passed as f64
                / block.rows.get().map_or(1, |&all| all.max(1)) as f64
        });
        let sample: Vec<(usize, f64)> =
            draw(rows, &stored.collect::<Vec<_>>()).into_iter().collect();
        let reading = Reading {
            blocks: blocks.clone(),
            columns: self.all_columns()?,
            batch_bytes: 1 << 20,
            row_ids: false,
        };
        let pipeline = BlockPipeline::new(self, reading, true, context.pipeline_bytes(), context)?;
        let meter = context.monitor.meter(
            "estimate",
            "rows",
            Some(sample.iter().map(|&(block, _)| rows[block]).sum()),
        );
        let shares = self.opened.for_blocks(context).map(&sample, |&(block, weight)| {
            let mut seen = 0;
            let mut bytes = 0;
            for next in pipeline.rows_of(blocks.start + block, None) {
                let mut next = next?;
                next.truncate((rows[block] - seen) as usize);
                seen += next.batch.num_rows() as u64;
                let finished = pipeline.finish(next)?;
                bytes += slices::batch_bytes(&finished.batch);
                if seen == rows[block] || bytes >= MOST_SAMPLED_BYTES {
                    break;
                }
            }
            meter.advance(rows[block]);
            Ok(weight * bytes as f64 * rows[block] as f64 / seen.max(1) as f64)
        })?;
        meter.finish();
        Ok(shares.iter().sum::<f64>().round() as u64)
    }
}

/// Blocks at even steps, each with how many like it it stands for.
///
/// Narrow columns grow with the rows, and wide ones with the stored bytes. A block's chance is the
/// mean of its two shares, so neither kind is missed.
fn draw(rows: &[u64], stored: &[f64]) -> BTreeMap<usize, f64> {
    let filled = || (0..rows.len()).filter(|&block| rows[block] > 0);
    if filled().count() <= DRAWS {
        return filled().map(|block| (block, 1.0)).collect();
    }
    let all_rows = rows.iter().sum::<u64>() as f64;
    let all_stored = stored.iter().sum::<f64>();
    let mut sample = BTreeMap::new();
    let mut reached = 0.5;
    for block in filled() {
        let expected =
            (rows[block] as f64 / all_rows + stored[block] / all_stored) / 2.0 * DRAWS as f64;
        let hits = (reached + expected).floor() - f64::floor(reached);
        if hits > 0.0 {
            let weight = if expected >= 1.0 { 1.0 } else { hits / expected };
            sample.insert(block, weight);
        }
        reached += expected;
    }
    sample
}
