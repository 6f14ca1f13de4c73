//! Feeds a row group's pages to the decoder, read and unpacked into reused memory.

use std::cell::RefCell;
use std::io::{BufReader, Read};
use std::sync::Arc;

use arrow_schema::ArrowError;
use bytes::Bytes;
use parquet::arrow::arrow_reader::RowGroups;
use parquet::basic::Compression;
use parquet::column::page::{Page, PageIterator, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;

use super::footer::Footer;
use crate::error::{Error, Result};
use crate::runtime::Buffers;
use crate::storage::Ranges;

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

fn set_aside(error: Error) -> Error {
    READ_ERROR.set(Some(error.clone()));
    error
}

pub(super) struct RowGroup {
    pub footer: Arc<Footer>,
    pub index: usize,
    source: Arc<Source>,
}

impl RowGroup {
    pub fn new(file: Ranges, footer: Arc<Footer>, index: usize, buffers: Buffers) -> Self {
        Self { footer, index, source: Arc::new(Source { file, buffers }) }
    }

    pub fn metadata(&self) -> &RowGroupMetaData {
        self.footer.metadata.row_group(self.index)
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
        let mut column = self.metadata().column(leaf).clone();
        let is_snappy = column.compression() == Compression::SNAPPY;
        if is_snappy {
            column = column.into_builder().set_compression(Compression::UNCOMPRESSED).build()?;
        }
        let pages = SerializedPageReader::new(self.source.clone(), &column, self.rows(), None)?;
        let pages: Box<dyn PageReader> = match is_snappy {
            true => Box::new(SnappyPages { pages, buffers: self.source.buffers.clone() }),
            false => Box::new(pages),
        };
        Ok(Box::new(OneChunk(Some(pages))))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(std::iter::once(self.metadata()))
    }

    fn metadata(&self) -> &ParquetMetaData {
        &self.footer.metadata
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
        bytes.map_err(|error| ParquetError::External(set_aside(error).into()))
    }
}

struct Header(Box<dyn Read>);

impl Read for Header {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.0.read(buffer).map_err(|error| std::io::Error::other(set_aside(error.into())))
    }
}

/// Unpacks pages that the library took to be plain. Its own way takes fresh memory for each.
struct SnappyPages {
    pages: SerializedPageReader<Source>,
    buffers: Buffers,
}

impl SnappyPages {
    /// The first `plain` bytes are not packed.
    fn unpack(&self, page: &Bytes, plain: usize) -> Result<Bytes> {
        let damaged = |error: snap::Error| Error::data(format!("a page is damaged: {error}"));
        let Some((levels, packed)) =
            page.split_at_checked(plain).filter(|(_, packed)| !packed.is_empty())
        else {
            return Ok(page.clone());
        };
        let len = snap::raw::decompress_len(packed).map_err(damaged)?;
        // A copy of 64 bytes takes 3.
        if len / 32 > packed.len() {
            return Err(Error::data("a page is damaged: it claims more bytes than it can hold"));
        }
        let mut buffer = self.buffers.take(plain + len)?;
        buffer[..plain].copy_from_slice(levels);
        snap::raw::Decoder::new().decompress(packed, &mut buffer[plain..]).map_err(damaged)?;
        Ok(buffer.freeze())
    }
}

impl PageReader for SnappyPages {
    fn get_next_page(&mut self) -> ParquetResult<Option<Page>> {
        let mut page = self.pages.get_next_page()?;
        let (bytes, plain) = match &mut page {
            None | Some(Page::DataPageV2 { is_compressed: false, .. }) => return Ok(page),
            Some(Page::DataPageV2 { buf, def_levels_byte_len, rep_levels_byte_len, .. }) => {
                (buf, *def_levels_byte_len as usize + *rep_levels_byte_len as usize)
            }
            Some(Page::DataPage { buf, .. } | Page::DictionaryPage { buf, .. }) => (buf, 0),
        };
        *bytes = self
            .unpack(bytes, plain)
            .map_err(|error| ParquetError::External(set_aside(error).into()))?;
        Ok(page)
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

impl Iterator for SnappyPages {
    type Item = ParquetResult<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}
