//! Feeds a row group's pages to the decoder, read and unpacked into reused memory.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io::{BufReader, Read};
use std::ops::Range;
use std::sync::Arc;

use arrow_schema::ArrowError;
use bytes::Bytes;
use parquet::arrow::arrow_reader::{RowGroups, RowSelection};
use parquet::basic::{Compression, Type};
use parquet::column::page::{Page, PageIterator, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};
use parquet::file::page_index::index_reader::decode_offset_index;
use parquet::file::page_index::offset_index::PageLocation;
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::ColumnDescPtr;

use super::footer::Footer;
use super::hybrid::damaged;
use super::long_pages::{self, LongPages};
use super::metadata::GroupMetadata;
use super::{quirks, snappy};
use crate::error::{Error, Result, from_parquet};
use crate::formats::config::Config;
use crate::runtime::Buffers;
use crate::storage::Ranges;

/// A smaller column is fetched whole, which is quicker than asking where its pages are.
const WORTH_AN_INDEX: u64 = 1 << 20;

thread_local! {
    /// The decoder turns our errors into text, which would make a failed read look like bad data.
    static READ_ERROR: RefCell<Option<Error>> = const { RefCell::new(None) };
}

/// The error behind the one that the decoder just gave on this thread.
pub(super) fn restore_error(error: ArrowError) -> Error {
    READ_ERROR
        .take()
        .unwrap_or_else(|| Error::data(error.to_string().replace("Parquet argument error: ", "")))
}

pub(super) fn restore_parquet_error(error: ParquetError) -> Error {
    restore_error(error.into())
}

pub(super) fn for_decoder(error: Error) -> ParquetError {
    ParquetError::External(set_aside(error).into())
}

fn set_aside(error: Error) -> Error {
    READ_ERROR.set(Some(error.clone()));
    error
}

#[derive(Clone)]
pub(super) struct RowGroup {
    pub footer: Arc<Footer>,
    pub index: usize,
    metadata: GroupMetadata,
    source: Arc<Source>,
    config: Arc<Config>,
    /// For the leaves of which only some pages are read.
    locations: HashMap<usize, Vec<PageLocation>>,
}

impl RowGroup {
    pub fn new(
        file: Ranges,
        footer: Arc<Footer>,
        index: usize,
        buffers: Buffers,
        config: Arc<Config>,
    ) -> Result<Self> {
        Ok(Self {
            metadata: footer.metadata.row_group(index)?,
            footer,
            index,
            source: Arc::new(Source { file, buffers }),
            config,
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
        Self { source: Arc::new(Source { file, buffers: self.buffers().clone() }), ..self }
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
            let selection = selection.filter(|_| whole.end - whole.start > WORTH_AN_INDEX);
            match selection.zip(selection.map(|_| self.page_locations(leaf)).transpose()?.flatten())
            {
                Some((selection, pages)) => {
                    let dictionary =
                        whole.start..pages.first().map_or(whole.end, |page| page.offset as u64);
                    let mut own: Vec<_> =
                        std::iter::once(dictionary).chain(selection.scan_ranges(&pages)).collect();
                    // Pages that touch are one range, which is fetched in step with its reader.
                    own.dedup_by(|next, last| {
                        (last.end == next.start).then(|| last.end = next.end).is_some()
                    });
                    ranges.extend(own);
                    self.locations.insert(leaf, pages);
                }
                None => ranges.push(whole),
            }
        }
        let file = self.source.file.expecting(ranges, self.buffers())?;
        Ok(self.with_file(file))
    }

    pub fn pages(&self, leaf: usize) -> ParquetResult<Box<dyn PageReader>> {
        let whole = self.whole_pages(leaf)?;
        let column = self.metadata().column(leaf);
        if self.locations.contains_key(&leaf) || !long_pages::may_be_in(column, &self.config) {
            return Ok(whole);
        }
        Ok(Box::new(LongPages::new(whole, column, self.source.file.clone(), self.config.clone())))
    }

    fn whole_pages(&self, leaf: usize) -> ParquetResult<Box<dyn PageReader>> {
        let mut column = self.metadata().column(leaf).clone();
        let is_snappy = column.compression() == Compression::SNAPPY;
        if is_snappy {
            column = column.into_builder().set_compression(Compression::UNCOMPRESSED).build()?;
        }
        if column.dictionary_page_offset() == Some(0) {
            column = column.into_builder().set_dictionary_page_offset(None).build()?;
        }
        let pages = SerializedPageReader::new(
            self.source.clone(),
            &column,
            self.rows(),
            self.locations.get(&leaf).cloned(),
        )?;
        let is_nanoseconds = column.column_type() == Type::INT96 && !self.footer.has_microseconds;
        Ok(Box::new(Pages {
            pages,
            is_snappy,
            nanoseconds: is_nanoseconds.then(|| column.column_descr_ptr()),
            buffers: self.buffers().clone(),
        }))
    }

    pub fn metadata(&self) -> &RowGroupMetaData {
        &self.metadata
    }

    pub fn rows(&self) -> usize {
        self.metadata().num_rows() as usize
    }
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

struct Source {
    file: Ranges,
    buffers: Buffers,
}

impl Length for Source {
    fn len(&self) -> u64 {
        self.file.size()
    }
}

impl ChunkReader for Source {
    type T = BufReader<Header>;

    fn get_read(&self, start: u64) -> ParquetResult<Self::T> {
        Ok(BufReader::with_capacity(1024, Header(Box::new(self.file.stream(start)))))
    }

    fn get_bytes(&self, start: u64, len: usize) -> ParquetResult<Bytes> {
        let bytes = self.file.read(start..start.saturating_add(len as u64), &self.buffers);
        bytes.map_err(for_decoder)
    }
}

struct Header(Box<dyn Read>);

impl Read for Header {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.0.read(buffer).map_err(|error| std::io::Error::other(set_aside(error.into())))
    }
}

struct Pages {
    /// The library takes these pages to be plain, since its own unpacking takes fresh memory for each.
    is_snappy: bool,
    /// The column, if its values must be checked.
    nanoseconds: Option<ColumnDescPtr>,
    pages: SerializedPageReader<Source>,
    buffers: Buffers,
}

impl Pages {
    /// The first `plain` bytes are not packed.
    fn unpack(&self, page: &Bytes, plain: usize) -> Result<Bytes> {
        let Some((levels, packed)) =
            page.split_at_checked(plain).filter(|(_, packed)| !packed.is_empty())
        else {
            return Ok(page.clone());
        };
        let (len, elements) = snappy::split(packed).ok_or_else(damaged)?;
        let mut buffer = self.buffers.take(plain + len)?;
        buffer[..plain].copy_from_slice(levels);
        snappy::decompress(elements, &mut buffer[plain..]).ok_or_else(damaged)?;
        Ok(buffer.freeze())
    }

    fn prepare(&self, page: &mut Page) -> Result<()> {
        match page {
            _ if !self.is_snappy => {}
            Page::DataPageV2 { is_compressed: false, .. } => {}
            Page::DataPageV2 { buf, def_levels_byte_len, rep_levels_byte_len, .. } => {
                *buf = self
                    .unpack(buf, *def_levels_byte_len as usize + *rep_levels_byte_len as usize)?;
            }
            Page::DataPage { buf, .. } | Page::DictionaryPage { buf, .. } => {
                *buf = self.unpack(buf, 0)?
            }
        }
        self.nanoseconds.as_ref().map_or(Ok(()), |column| quirks::check_nanoseconds(page, column))
    }
}

impl PageReader for Pages {
    fn get_next_page(&mut self) -> ParquetResult<Option<Page>> {
        let mut page = self.pages.get_next_page()?;
        let prepared = page.iter_mut().try_for_each(|page| self.prepare(page));
        prepared.map(|()| page).map_err(for_decoder)
    }

    fn peek_next_page(&mut self) -> ParquetResult<Option<PageMetadata>> {
        self.pages.peek_next_page()
    }

    fn skip_next_page(&mut self) -> ParquetResult<()> {
        self.pages.skip_next_page()
    }

    fn at_record_boundary(&mut self) -> ParquetResult<bool> {
        self.pages.at_record_boundary()
    }
}

impl Iterator for Pages {
    type Item = ParquetResult<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}
