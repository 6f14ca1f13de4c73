//! A row group as the decoder sees it, and which of its pages are fetched.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use parquet::arrow::arrow_reader::{RowGroups, RowSelection};
use parquet::column::page::{PageIterator, PageReader};
use parquet::errors::Result as ParquetResult;
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};
use parquet::file::page_index::index_reader::decode_offset_index;
use parquet::file::page_index::offset_index::PageLocation;

use super::footer::Footer;
use super::long_pages::{self, LongPages};
use super::metadata::GroupMetadata;
use super::pages::{PageSource, Pages};
use super::quirks;
use super::shared::Shared;
use crate::error::{Result, from_parquet};
use crate::runtime::Buffers;
use crate::storage::Ranges;

/// A smaller column is fetched whole, which is quicker than asking where its pages are.
const WORTH_AN_INDEX: u64 = 1 << 20;

#[derive(Clone)]
pub(super) struct RowGroup {
    pub footer: Arc<Footer>,
    pub index: usize,
    metadata: GroupMetadata,
    source: Arc<PageSource>,
    shared: Arc<Shared>,
    /// For the leaves of which only some pages are read.
    locations: HashMap<usize, Vec<PageLocation>>,
}

impl RowGroup {
    pub fn new(
        file: Ranges,
        footer: Arc<Footer>,
        index: usize,
        buffers: Buffers,
        shared: Arc<Shared>,
    ) -> Result<Self> {
        Ok(Self {
            metadata: footer.metadata.row_group(index)?,
            footer,
            index,
            source: Arc::new(PageSource { file, buffers }),
            shared,
            locations: HashMap::new(),
        })
    }

    pub fn buffers(&self) -> &Buffers {
        &self.source.buffers
    }

    pub fn read(&self, range: Range<u64>) -> Result<Bytes> {
        self.source.file.read(range, self.buffers())
    }

    /// From the page index, if the file has one that makes sense.
    pub fn page_locations(&self, leaf: usize) -> Result<Option<Vec<PageLocation>>> {
        let Some(range) = self.metadata().column(leaf).offset_index_range() else {
            return Ok(None);
        };
        let pages = decode_offset_index(&self.read(range)?).map_err(from_parquet)?.page_locations;
        let firsts: Vec<i64> =
            pages.iter().map(|page| page.first_row_index).chain([self.rows() as i64]).collect();
        Ok((firsts[0] == 0 && firsts.is_sorted()).then_some(pages))
    }

    fn with_file(self, file: Ranges) -> Self {
        Self { source: Arc::new(PageSource { file, buffers: self.buffers().clone() }), ..self }
    }

    pub fn expecting_nothing(self) -> Result<Self> {
        let file = self.source.file.expecting([], self.buffers())?;
        Ok(self.with_file(file))
    }

    /// Has a remote file fetch the pages of these leaves that hold selected rows, unless it has begun to.
    pub fn expecting(mut self, leaves: &[usize], selection: Option<&RowSelection>) -> Result<Self> {
        if self.source.file.bytes_ahead() > 0 || !self.source.file.is_remote() {
            return Ok(self);
        }
        let mut ranges = Vec::new();
        for &leaf in leaves {
            let whole = quirks::span(self.metadata().column(leaf));
            let Some(selection) = selection.filter(|_| whole.end - whole.start > WORTH_AN_INDEX)
            else {
                ranges.push(whole);
                continue;
            };
            let Some(pages) = self.page_locations(leaf)? else {
                ranges.push(whole);
                continue;
            };
            ranges.extend(selected_ranges(whole, &pages, selection));
            self.locations.insert(leaf, pages);
        }
        let file = self.source.file.expecting(ranges, self.buffers())?;
        Ok(self.with_file(file))
    }

    pub fn pages(&self, leaf: usize) -> ParquetResult<Box<dyn PageReader>> {
        let column = self.metadata().column(leaf);
        let locations = self.locations.get(&leaf).cloned();
        let whole = Pages::open(&self.source, &self.footer, column, self.rows(), locations)?;
        if self.locations.contains_key(&leaf) || !long_pages::may_be_in(column, &self.shared) {
            return Ok(whole);
        }
        Ok(Box::new(LongPages::new(whole, column, self.source.file.clone(), self.shared.clone())))
    }

    pub fn metadata(&self) -> &RowGroupMetaData {
        &self.metadata
    }

    pub fn rows(&self) -> usize {
        self.metadata().num_rows() as usize
    }
}

/// A column's dictionary, and its pages that hold selected rows.
fn selected_ranges(
    whole: Range<u64>,
    pages: &[PageLocation],
    selection: &RowSelection,
) -> Vec<Range<u64>> {
    let dictionary = whole.start..pages.first().map_or(whole.end, |page| page.offset as u64);
    let mut ranges = vec![dictionary];
    for page in selection.scan_ranges(pages) {
        match ranges.last_mut() {
            // Pages that touch are one range, which is fetched in step with its reader.
            Some(last) if last.end == page.start => last.end = page.end,
            _ => ranges.push(page),
        }
    }
    ranges
}

impl RowGroups for RowGroup {
    fn num_rows(&self) -> usize {
        self.rows()
    }

    fn column_chunks(&self, leaf: usize) -> ParquetResult<Box<dyn PageIterator>> {
        Ok(Box::new(OneChunk(Some(self.pages(leaf)?))))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(std::iter::once(self.metadata()))
    }

    fn metadata(&self) -> &ParquetMetaData {
        &self.metadata.holder
    }
}

struct OneChunk(Option<Box<dyn PageReader>>);

impl Iterator for OneChunk {
    type Item = ParquetResult<Box<dyn PageReader>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.take().map(Ok)
    }
}

impl PageIterator for OneChunk {}
