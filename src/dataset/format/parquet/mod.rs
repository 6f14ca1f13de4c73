//! Parquet. A block is a row group.

mod decode;
mod footer;
mod hybrid;
mod long_pages;
mod long_values;
mod page_header;
mod pages;
mod quirks;
mod snappy;
mod statistics;
mod thrift;
mod vectors;

use std::ops::Range;
use std::sync::Arc;

use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};
use arrow_schema::SchemaRef;
use decode::Leaves;
use footer::Footer;
pub(super) use footer::Footers;
use pages::RowGroup;

use super::{Config, slices};
use crate::dataset::reader::{Block, Chunks, Reader, Request, Visit};
use crate::dataset::sieve::Sieve;
use crate::error::{Error, Result};
use crate::storage::File;

pub(super) struct Parquet {
    pub file: File,
    pub config: Arc<Config>,
}

/// What is decoded to find the rows that pass.
enum Strategy {
    /// Statistics say that none does.
    Nothing,
    /// All wanted columns at once. The sieve comes after.
    Whole,
    /// These first, and then the wanted columns for the rows that pass.
    Filter(Leaves),
}

fn strategy(footer: &Footer, group: usize, wanted: &Leaves, sieve: &Sieve) -> Strategy {
    let Some(filter) = &sieve.filter else { return Strategy::Whole };
    if !sieve.may_pass(1, |path| statistics::of_group(footer, group, path)).value(0) {
        return Strategy::Nothing;
    }
    let paths: Vec<Vec<String>> = filter.paths().into_iter().map(<[_]>::to_vec).collect();
    let first = Leaves::of_paths(footer, &paths);
    // The filter's columns are decoded twice, which pays only if they are the smaller share.
    match 2.0 * first.bytes(footer, group) <= wanted.bytes(footer, group) {
        true => Strategy::Filter(first),
        false => Strategy::Whole,
    }
}

impl Reader for Parquet {
    fn blocks(&self) -> Result<Vec<Block>> {
        let footer = self.config.footers.of(&self.file)?;
        let groups =
            footer.metadata.row_groups().iter().zip(0..).filter(|(group, _)| group.num_rows() > 0);
        Ok(groups
            .map(|(group, index)| {
                Block::new(
                    index,
                    group.compressed_size().max(0) as u64,
                    Some(group.num_rows() as u64),
                )
            })
            .collect())
    }

    fn schema(&self) -> Result<SchemaRef> {
        Ok(self.config.footers.of(&self.file)?.schema.clone())
    }

    fn text_bytes(&self, column: &str) -> Result<Option<u64>> {
        let footer = self.config.footers.of(&self.file)?;
        let leaves = Leaves::of_paths(&footer, &[vec![column.into()]]);
        let chunks =
            (0..footer.metadata.num_row_groups()).flat_map(|group| leaves.chunks(&footer, group));
        Ok(chunks
            .map(|chunk| u64::try_from(chunk.unencoded_byte_array_data_bytes()?).ok())
            .sum::<Option<u64>>())
    }

    fn wanted(&self, block: &Block, request: &Request, sieve: &Sieve) -> Vec<Range<u64>> {
        let (group, footer) = (
            block.start as usize,
            self.config.footers.cached(&self.file).filter(|_| self.file.location.is_remote()),
        );
        let Some(footer) = footer.filter(|footer| group < footer.metadata.num_row_groups()) else {
            return Vec::new();
        };
        let wanted = Leaves::of_request(&footer, request);
        match strategy(&footer, group, &wanted, sieve) {
            Strategy::Nothing => Vec::new(),
            Strategy::Filter(first) => first.ranges(&footer, group),
            // A few rows may lie in a few pages, which only the page index tells.
            Strategy::Whole if sieve.rows.is_some() => Vec::new(),
            Strategy::Whole => wanted.ranges(&footer, group),
        }
    }

    fn read(&self, block: &Block, visit: &Visit) -> Result<Chunks> {
        let (footer, Visit { request, sieve, .. }) = (self.config.footers.of(&self.file)?, visit);
        if block.start >= footer.metadata.num_row_groups() as u64 {
            return Err(Error::data(format!("it has no row group {}", block.start)));
        }
        let group = RowGroup::new(
            visit.file().clone(),
            footer.clone(),
            block.start as usize,
            request.buffers.clone(),
            self.config.clone(),
        );
        let (wanted, rows) = (Leaves::of_request(&footer, request), group.rows());
        let stored_per_row = block.bytes as f64 / rows as f64;
        let (mask, is_sieved) = match strategy(&footer, group.index, &wanted, sieve) {
            Strategy::Nothing => {
                return Ok(slices::selected(
                    Box::new(std::iter::empty()),
                    std::iter::empty(),
                    rows as u64,
                    stored_per_row,
                    true,
                ));
            }
            Strategy::Whole => (candidates(&group, sieve)?, false),
            Strategy::Filter(first) => {
                (Some(passing(&group, &first, sieve, request.batch_bytes)?), true)
            }
        };
        let mask = mask.filter(|mask| mask.count_set_bits() < rows);
        let group = if is_sieved { group.expecting_nothing()? } else { group };
        let chunks = slices::chunks(
            decode::batches(group, &wanted, mask.as_ref(), request.batch_bytes)?,
            request,
            stored_per_row,
        );
        Ok(match mask {
            Some(mask) => slices::selected(
                chunks,
                (0..rows as u64).filter(move |&row| mask.value(row as usize)),
                rows as u64,
                stored_per_row,
                is_sieved,
            ),
            None => chunks,
        })
    }
}

/// The rows that are asked for, and that the pages' statistics do not rule out. `None` for all.
fn candidates(group: &RowGroup, sieve: &Sieve) -> Result<Option<BooleanBuffer>> {
    let listed =
        sieve.rows.as_ref().map(|rows| mask_of(rows.iter().map(|&row| row as usize), group.rows()));
    Ok(listed.into_iter().chain(statistics::by_pages(group, sieve)?).reduce(|a, b| &a & &b))
}

fn passing(
    group: &RowGroup,
    leaves: &Leaves,
    sieve: &Sieve,
    batch_bytes: usize,
) -> Result<BooleanBuffer> {
    let candidates = candidates(group, sieve)?;
    let mut numbers =
        (0..group.rows()).filter(|&row| candidates.as_ref().is_none_or(|mask| mask.value(row)));
    let mut passed = mask_builder(group.rows());
    for batch in decode::batches(group.clone(), leaves, candidates.as_ref(), batch_bytes)? {
        let batch = batch?;
        let own: Vec<u64> = numbers.by_ref().take(batch.num_rows()).map(|row| row as u64).collect();
        let mask =
            sieve.passes(&sieve.complete(batch, own.iter().copied())?, own.iter().copied())?;
        let passes = |index: &usize| mask.as_ref().is_none_or(|mask| mask.value(*index));
        (0..own.len()).filter(passes).for_each(|index| passed.set_bit(own[index] as usize, true));
    }
    Ok(passed.finish())
}

fn mask_builder(rows: usize) -> BooleanBufferBuilder {
    let mut mask = BooleanBufferBuilder::new(rows);
    mask.append_n(rows, false);
    mask
}

fn mask_of(set: impl Iterator<Item = usize>, rows: usize) -> BooleanBuffer {
    let mut mask = mask_builder(rows);
    set.filter(|&row| row < rows).for_each(|row| mask.set_bit(row, true));
    mask.finish()
}
