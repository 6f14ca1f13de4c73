//! A column's pages, read and unpacked into reused memory.

use std::io::{BufReader, Read};
use std::sync::Arc;

use bytes::Bytes;
use parquet::basic::{Compression, Type};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::Result as ParquetResult;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::page_index::offset_index::PageLocation;
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::ColumnDescPtr;

use super::errors::{for_decoder, set_aside};
use super::footer::Footer;
use super::hybrid::damaged;
use super::{quirks, snappy};
use crate::error::Result;
use crate::runtime::Buffers;
use crate::storage::Ranges;

pub(super) struct PageSource {
    pub file: Ranges,
    pub buffers: Buffers,
}

impl Length for PageSource {
    fn len(&self) -> u64 {
        self.file.size()
    }
}

impl ChunkReader for PageSource {
    type T = BufReader<Header>;

    fn get_read(&self, start: u64) -> ParquetResult<Self::T> {
        Ok(BufReader::with_capacity(1024, Header(Box::new(self.file.stream(start)))))
    }

    fn get_bytes(&self, start: u64, len: usize) -> ParquetResult<Bytes> {
        let bytes = self.file.read(start..start.saturating_add(len as u64), &self.buffers);
        bytes.map_err(for_decoder)
    }
}

pub(super) struct Header(Box<dyn Read>);

impl Read for Header {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.0.read(buffer).map_err(|error| std::io::Error::other(set_aside(error.into())))
    }
}

pub(super) struct Pages {
    /// The library takes these pages to be plain, since its own unpacking takes fresh memory for each.
    is_snappy: bool,
    /// The column, if its values must be checked.
    nanoseconds: Option<ColumnDescPtr>,
    pages: SerializedPageReader<PageSource>,
    buffers: Buffers,
}

impl Pages {
    /// With `locations`, the pages are found by them, and not by their headers.
    pub fn open(
        source: &Arc<PageSource>,
        footer: &Footer,
        column: &ColumnChunkMetaData,
        rows: usize,
        locations: Option<Vec<PageLocation>>,
    ) -> ParquetResult<Box<dyn PageReader>> {
        let mut column = column.clone();
        let is_snappy = column.compression() == Compression::SNAPPY;
        if is_snappy {
            column = column.into_builder().set_compression(Compression::UNCOMPRESSED).build()?;
        }
        if column.dictionary_page_offset() == Some(0) {
            column = column.into_builder().set_dictionary_page_offset(None).build()?;
        }
        let pages = SerializedPageReader::new(source.clone(), &column, rows, locations)?;
        let is_nanoseconds = column.column_type() == Type::INT96 && !footer.has_microseconds;
        Ok(Box::new(Self {
            pages,
            is_snappy,
            nanoseconds: is_nanoseconds.then(|| column.column_descr_ptr()),
            buffers: source.buffers.clone(),
        }))
    }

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
        let Some(mut page) = self.pages.get_next_page()? else { return Ok(None) };
        self.prepare(&mut page).map_err(for_decoder)?;
        Ok(Some(page))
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
