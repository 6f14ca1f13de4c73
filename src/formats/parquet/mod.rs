//! Parquet. A block is a row group.

mod decode;
mod errors;
mod footer;
mod hybrid;
mod long_pages;
mod long_values;
mod metadata;
mod page_header;
mod pages;
mod quirks;
mod row_group;
mod shared;
mod snappy;
mod statistics;
mod vectors;

use std::ops::Range;
use std::sync::Arc;

use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};
use arrow_schema::SchemaRef;
use decode::Leaves;
use footer::Footer;
use parquet::file::metadata::RowGroupMetaData;
use row_group::RowGroup;
pub(super) use shared::Shared;

use super::reader::{Block, Chunks, Reader, Request, Visit};
use super::row_filter::RowFilter;
use super::slices;
use crate::error::Result;
use crate::storage::File;

pub(super) struct Parquet {
    pub file: File,
    pub shared: Arc<Shared>,
}

/// What is decoded to find the rows that pass.
enum Strategy {
    /// Statistics say that none does.
    Nothing,
    /// All wanted columns at once. The row filter comes after.
    Whole,
    /// These first, and then the wanted columns for the rows that pass.
    Filter(Leaves),
}

fn strategy(
    footer: &Footer,
    group: &RowGroupMetaData,
    wanted: &Leaves,
    row_filter: &RowFilter,
) -> Strategy {
    let Some(filter) = &row_filter.filter else { return Strategy::Whole };
    if !row_filter.may_pass(1, |path| statistics::of_group(footer, group, path)).value(0) {
        return Strategy::Nothing;
    }
    // Only the chunks of the whole are cut to the size of such lists.
    if filter.fixed_row_bytes() > 0 {
        return Strategy::Whole;
    }
    let paths: Vec<Vec<String>> = filter.paths().into_iter().map(<[_]>::to_vec).collect();
    let first = Leaves::of_paths(footer, &paths);
    // The filter's columns are decoded twice, which pays only if they are the smaller share.
    match 2.0 * first.bytes(group) <= wanted.bytes(group) {
        true => Strategy::Filter(first),
        false => Strategy::Whole,
    }
}

impl Reader for Parquet {
    fn blocks(&self) -> Result<Vec<Block>> {
        let footer = self.shared.footers.of(&self.file)?;
        let mut blocks = Vec::new();
        for index in 0..footer.metadata.num_row_groups() {
            let group = footer.metadata.row_group(index)?;
            if group.num_rows() > 0 {
                let bytes = group.compressed_size().max(0) as u64;
                blocks.push(Block::new(index as u64, bytes, Some(group.num_rows() as u64)));
            }
        }
        Ok(blocks)
    }

    fn schema(&self) -> Result<SchemaRef> {
        Ok(self.shared.footers.of(&self.file)?.schema.clone())
    }

    fn text_bytes(&self, column: &str) -> Result<Option<u64>> {
        let footer = self.shared.footers.of(&self.file)?;
        let leaves = Leaves::of_paths(&footer, &[vec![column.into()]]);
        let mut total = 0u64;
        for index in 0..footer.metadata.num_row_groups() {
            let group = footer.metadata.row_group(index)?;
            for chunk in leaves.chunks(&group) {
                let Some(bytes @ 0..) = chunk.unencoded_byte_array_data_bytes() else {
                    return Ok(None);
                };
                total = total.saturating_add(bytes as u64);
            }
        }
        Ok(Some(total))
    }

    fn wanted(&self, block: &Block, request: &Request, row_filter: &RowFilter) -> Vec<Range<u64>> {
        let footer = self.shared.footers.cached(&self.file);
        let Some(footer) = footer.filter(|_| self.file.location.is_remote()) else {
            return Vec::new();
        };
        let Ok(group) = footer.metadata.row_group(block.start as usize) else { return Vec::new() };
        let wanted = Leaves::of_request(&footer, request);
        match strategy(&footer, &group, &wanted, row_filter) {
            Strategy::Nothing => Vec::new(),
            Strategy::Filter(first) => first.ranges(&group),
            // A few rows may lie in a few pages, which only the page index tells.
            Strategy::Whole if row_filter.rows.is_some() => Vec::new(),
            Strategy::Whole => wanted.ranges(&group),
        }
    }

    fn read(&self, block: &Block, visit: &Visit) -> Result<Chunks> {
        let Visit { request, row_filter, .. } = visit;
        let footer = self.shared.footers.of(&self.file)?;
        let group = RowGroup::new(
            visit.file().clone(),
            footer.clone(),
            block.start as usize,
            request.buffers.clone(),
            self.shared.clone(),
        )?;
        let wanted = Leaves::of_request(&footer, request);
        let rows = group.rows();
        let stored_per_row = block.bytes as f64 / rows as f64;
        let (mask, is_filtered) = match strategy(&footer, group.metadata(), &wanted, row_filter) {
            Strategy::Nothing => {
                return Ok(slices::selected(
                    Box::new(std::iter::empty()),
                    std::iter::empty(),
                    rows as u64,
                    stored_per_row,
                    true,
                ));
            }
            Strategy::Whole => (candidates(&group, row_filter)?, false),
            Strategy::Filter(first) => {
                (Some(passing(&group, &first, row_filter, request.batch_bytes)?), true)
            }
        };
        let mask = mask.filter(|mask| mask.count_set_bits() < rows);
        let group = if is_filtered { group.expecting_nothing()? } else { group };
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
                is_filtered,
            ),
            None => chunks,
        })
    }
}

/// The rows that are asked for, and that the pages' statistics do not rule out. `None` for all.
fn candidates(group: &RowGroup, row_filter: &RowFilter) -> Result<Option<BooleanBuffer>> {
    let listed = row_filter
        .rows
        .as_ref()
        .map(|rows| mask_of(rows.iter().map(|&row| row as usize), group.rows()));
    Ok(listed.into_iter().chain(statistics::by_pages(group, row_filter)?).reduce(|a, b| &a & &b))
}

fn passing(
    group: &RowGroup,
    leaves: &Leaves,
    row_filter: &RowFilter,
    batch_bytes: usize,
) -> Result<BooleanBuffer> {
    let candidates = candidates(group, row_filter)?;
    let mut numbers =
        (0..group.rows()).filter(|&row| candidates.as_ref().is_none_or(|mask| mask.value(row)));
    let mut passed = mask_builder(group.rows());
    for batch in decode::batches(group.clone(), leaves, candidates.as_ref(), batch_bytes)? {
        let batch = batch?;
        let own: Vec<u64> = numbers.by_ref().take(batch.num_rows()).map(|row| row as u64).collect();
        let completed = row_filter.complete(batch, own.iter().copied())?;
        let mask = row_filter.passes(&completed, own.iter().copied())?;
        for (index, &row) in own.iter().enumerate() {
            if mask.as_ref().is_none_or(|mask| mask.value(index)) {
                passed.set_bit(row as usize, true);
            }
        }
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
    for row in set.filter(|&row| row < rows) {
        mask.set_bit(row, true);
    }
    mask.finish()
}
