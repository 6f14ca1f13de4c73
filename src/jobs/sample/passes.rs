//! The one or two passes over the input, in file order or shuffled.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use super::job::Job;
use super::records::{BATCH_BYTES, BUCKETS, Record, Recording, Records, bucket};
use super::subset::Subset;
use crate::dataset::Reading;
use crate::error::Result;
use crate::runtime::Faults;
use crate::steps::sample::limit::Limit;
use crate::steps::sample::measure::Measure;
use crate::storage::Sorter;

pub(super) struct Passes<'a> {
    pub job: &'a Job<'a>,
    pub subsets: Vec<Subset<'a>>,
    pub held_out: Option<Subset<'a>>,
    has_written_held_out: bool,
    /// The size of all rows that are not held out, if it was worked out.
    pub total: Option<u64>,
    pub faults: Faults,
    pub groups: Option<usize>,
    pub count: u32,
    pub spilled_bytes: u64,
}

/// False once all are full.
fn offer(subsets: &mut [Subset], size: u64, row: &[u8]) -> Result<bool> {
    let mut has_room = false;
    for subset in subsets {
        has_room |= subset.offer(size, row)?;
    }
    Ok(has_room)
}

/// How many of the first buckets it takes to pass the limit, or all of them.
fn buckets_to_pass(limit: u64, sizes: &[u64]) -> usize {
    let mut total = 0;
    for (bucket, size) in sizes.iter().enumerate() {
        total += size;
        if total > limit {
            return bucket + 1;
        }
    }
    sizes.len()
}

impl<'a> Passes<'a> {
    pub fn new(job: &'a Job<'a>, subsets: Vec<Subset<'a>>, held_out: Option<Subset<'a>>) -> Self {
        Self {
            job,
            subsets,
            held_out,
            has_written_held_out: false,
            total: None,
            faults: Faults::default(),
            groups: None,
            count: 0,
            spilled_bytes: 0,
        }
    }

    pub fn set_limits(&mut self, total: Option<u64>) {
        self.total = total;
        for (subset, wanted) in self.subsets.iter_mut().zip(&self.job.wanted) {
            subset.limit = wanted.limit.of(total.unwrap_or(0));
        }
    }

    pub fn largest_limit(&self) -> u64 {
        self.subsets.iter().map(|subset| subset.limit).max().unwrap_or(0)
    }

    pub fn in_order(&mut self) -> Result<()> {
        let needs_total = self.job.wanted.iter().any(|wanted| wanted.limit.needs_total());
        let total = if needs_total { Some(self.measure()?) } else { None };
        self.set_limits(total);
        let mut seen = 0;
        let mut has_room = true;
        self.run(0..BUCKETS, |subsets, record, row, _| {
            seen += record.size;
            has_room = offer(subsets, record.size, row.unwrap_or_default())?;
            Ok(has_room)
        })?;
        self.total = total.or(has_room.then_some(seen));
        Ok(())
    }

    fn measure(&mut self) -> Result<u64> {
        let Job { dataset, context, measure, text, .. } = self.job;
        dataset.keep_for_rereading(context)?;
        let declared = match (measure, text) {
            _ if self.held_out.is_some() => None,
            (Measure::Rows, _) => dataset.declared_rows(context),
            (Measure::Bytes, Some(text)) => {
                dataset.declared_text_bytes(text.schema.field(0).name(), context)?
            }
            _ => None,
        };
        if let Some(total) = declared {
            return Ok(total);
        }
        let mut total = 0;
        self.run(0..0, |_, record, _, _| {
            total += record.size;
            Ok(true)
        })?;
        Ok(total)
    }

    /// The order is that of the rows' keys, so a subset lies in the first buckets of keys. The first
    /// pass keeps about as many buckets as the ratio suggests. A second is needed only if those
    /// turn out to be too few.
    pub fn shuffled(&mut self) -> Result<()> {
        let job = self.job;
        let guess = |limit| match limit {
            _ if job.dataset.is_one_shot() => 1.0,
            Limit::Ratio(ratio) => f64::min(1.0, ratio + 0.05 * ratio.sqrt()),
            Limit::Size(_) => 0.0,
        };
        let guessed = job
            .wanted
            .iter()
            .map(|wanted| (guess(wanted.limit) * BUCKETS as f64).ceil() as usize)
            .max()
            .unwrap_or(0);
        let mut sorter = Sorter::new(&job.context);
        let mut sizes = vec![0; BUCKETS];
        let mut keep = |record: &Record, row: Option<&[u8]>, progress| {
            sorter.progress = progress;
            if let Some(row) = row {
                sorter.push(record.key, record.size, row)?;
            }
            Ok(true)
        };
        self.run(0..guessed, |_, record, row, progress| {
            sizes[bucket(record.key)] += record.size;
            keep(record, row, progress)
        })?;
        self.set_limits(Some(sizes.iter().sum()));
        let needed = buckets_to_pass(self.largest_limit(), &sizes);
        if needed > guessed {
            self.run(guessed..needed, |_, record, row, progress| keep(record, row, progress))?;
        }
        self.write(sorter)
    }

    /// Each row's value is its size.
    pub fn write(&mut self, sorter: Sorter) -> Result<()> {
        self.spilled_bytes += sorter.spilled_bytes();
        let meter = self.job.context.monitor.meter("write", "rows", None);
        let mut rows = sorter.sorted()?;
        while let Some(row) = rows.next()?
            && offer(&mut self.subsets, row.value, row.bytes)?
        {
            meter.advance(1);
        }
        meter.finish();
        Ok(())
    }

    /// Visits each row that is not held out, with its bytes if it is in `buckets` and the share of
    /// the input read so far, for as long as `visit` says to go on.
    pub fn run(
        &mut self,
        buckets: Range<usize>,
        mut visit: impl FnMut(&mut [Subset], &Record, Option<&[u8]>, Option<f64>) -> Result<bool>,
    ) -> Result<()> {
        let Job { dataset, context, .. } = self.job;
        let is_measuring = buckets.is_empty();
        let blocks = dataset.blocks_of(None, context)?;
        let (columns, text_column) = self.job.columns(is_measuring)?;
        let keeps_held_out = !is_measuring && !self.has_written_held_out && self.held_out.is_some();
        self.has_written_held_out |= !is_measuring;
        let recording = Arc::new(Recording {
            text_column,
            has_computed_text: !is_measuring && self.job.computed_text()?.is_some(),
            has_groups: is_measuring && self.job.group.is_some(),
            buckets,
            keeps_held_out,
            ..self.job.recording()
        });
        let total = dataset.bytes_of(blocks.clone());
        let for_workers = recording.clone();
        let reading = Reading {
            blocks,
            columns,
            batch_bytes: BATCH_BYTES,
            row_ids: recording.shuffle_seed.is_some() || self.held_out.is_some(),
        };
        let meter =
            context.monitor.meter(if is_measuring { "measure" } else { "sample" }, "bytes", total);

        // The second pass meets the same bad rows again.
        let known: HashSet<(String, String)> = self
            .faults
            .skipped
            .iter()
            .map(|skip| (skip.file.clone(), skip.error.clone()))
            .collect();
        let earlier_repairs = std::mem::take(&mut self.faults.repaired_rows);
        let mut done = 0;
        let mut goes_on = true;
        for next in dataset.read(reading, context, move || for_workers.worker())? {
            let Records { records, bytes, stored, mut faults } = next?;
            faults.skipped.retain(|skip| !known.contains(&(skip.file.clone(), skip.error.clone())));
            self.faults.add(faults, &context.monitor);
            done += stored;
            let progress = total.map(|total| done as f64 / total as f64);
            for record in &records {
                match (record.span.clone().map(|span| &bytes[span]), &mut self.held_out) {
                    (Some(row), Some(held_out)) if record.is_held_out => {
                        held_out.offer(record.size, row)?;
                    }
                    (row, _) if goes_on && !record.is_held_out => {
                        goes_on = visit(&mut self.subsets, record, row, progress)?;
                    }
                    _ => {}
                }
            }
            recording.recycle(bytes);
            meter.advance(stored);
            if !goes_on && !keeps_held_out {
                break;
            }
        }
        meter.finish();
        self.faults.repaired_rows = self.faults.repaired_rows.max(earlier_repairs);
        self.count += 1;
        context.monitor.cancel.check()
    }
}
