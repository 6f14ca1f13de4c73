//! Cuts pages of strings that are too large for `memory` into small ones.
//!
//! Writers such as pyarrow look at a page's size only after each 1,024 values, so books make pages of
//! hundreds of megabytes. Such a page is unpacked as a stream, and the decoder gets its strings as
//! plain pages. If it is the dictionary, it goes to `temp_dir`, and the strings are looked up there.

use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use parquet::basic::{Compression, Encoding, Type};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::Result as ParquetResult;
use parquet::file::metadata::ColumnChunkMetaData;

use super::errors::{for_decoder, restore_parquet_error};
use super::long_values::{self, Checked, Dictionary, Unpacked, Values};
use super::page_header::{Content, PageHeader};
use super::shared::Shared;
use super::{hybrid, quirks};
use crate::error::Result;
use crate::storage::Ranges;

const CUT_BYTES: usize = 1 << 20;
const CUT_LEVELS: usize = 4096;
/// For both kinds of level: their length, and then each as a run of one.
const LEVELS_ROOM: usize = 2 * (4 + 2 * CUT_LEVELS);
/// Shorter strings are not worth a read each.
const LEAST_SPILLED_MEAN: usize = 1 << 10;

pub(super) struct LongPages {
    /// Reads the pages that need no cutting. Its next page is always the first of `unread`.
    whole: Box<dyn PageReader>,
    file: Ranges,
    unread: Range<u64>,
    compression: Compression,
    /// The highest repetition and definition levels.
    highest: [i16; 2],
    shared: Arc<Shared>,
    dictionary: Option<Arc<Dictionary>>,
    cut: Option<Cut>,
}

/// A data page that is being cut.
struct Cut {
    /// Of repetition and of definition. Empty where the column has none.
    levels: [Vec<u8>; 2],
    /// The places among the levels that are still to come.
    left: Range<usize>,
    values: Values,
}

/// Whether the column could hold such a page.
pub(super) fn may_be_in(column: &ColumnChunkMetaData, shared: &Shared) -> bool {
    column.column_type() == Type::BYTE_ARRAY
        && column.uncompressed_size() as usize > most_page_bytes(shared)
}

/// Each thread holds a page both packed and unpacked.
fn most_page_bytes(shared: &Shared) -> usize {
    (shared.context.memory / 4 / shared.context.threads).max(4 << 20)
}

impl LongPages {
    pub fn new(
        whole: Box<dyn PageReader>,
        column: &ColumnChunkMetaData,
        file: Ranges,
        shared: Arc<Shared>,
    ) -> Self {
        let leaf = column.column_descr();
        Self {
            whole,
            file,
            unread: quirks::span(column),
            compression: column.compression(),
            highest: [leaf.max_rep_level(), leaf.max_def_level()],
            shared,
            dictionary: None,
            cut: None,
        }
    }

    fn next_page(&mut self) -> Result<Option<Page>> {
        while self.cut.is_none() && !self.unread.is_empty() {
            let header = self.next_header()?;
            let is_long = header.unpacked_bytes > most_page_bytes(&self.shared)
                && long_values::can_unpack(self.compression);
            match header.content {
                Content::Dictionary
                    if is_long && header.count <= header.unpacked_bytes / LEAST_SPILLED_MEAN =>
                {
                    return self.spill_dictionary(&header).map(Some);
                }
                Content::Plain if is_long => self.begin_cut(&header)?,
                Content::Indices if self.dictionary.is_some() => self.begin_cut(&header)?,
                _ => return self.read_whole(&header),
            }
        }
        let Some(cut) = &mut self.cut else { return Ok(None) };
        let page = cut.next_page(self.highest[1], &self.shared)?;
        if cut.left.is_empty() {
            cut.values.finish()?;
            self.cut = None;
        }
        Ok(Some(page))
    }

    fn next_header(&mut self) -> Result<PageHeader> {
        let header = PageHeader::read(&self.file, self.unread.clone())?;
        self.unread.start = header.stored.end;
        Ok(header)
    }

    fn read_whole(&mut self, header: &PageHeader) -> Result<Option<Page>> {
        if header.unpacked_bytes > self.shared.context.memory {
            self.shared.record_limit.check(header.unpacked_bytes, "a page")?;
        }
        self.whole.get_next_page().map_err(restore_parquet_error)
    }

    /// Takes the page over from the reader of whole pages.
    fn stored(&mut self, header: &PageHeader) -> Result<Unpacked> {
        self.whole.skip_next_page().map_err(restore_parquet_error)?;
        let Range { start, end } = header.stored;
        Ok(Box::new(Checked::new(self.file.stream(start), end - start, header.checksum)))
    }

    /// The decoder gets an empty dictionary in its place.
    fn spill_dictionary(&mut self, header: &PageHeader) -> Result<Page> {
        let page = long_values::unpack(self.stored(header)?, self.compression)?;
        self.dictionary =
            Some(Arc::new(Dictionary::spill(page, header.count, &self.shared.context)?));
        Ok(Page::DictionaryPage {
            buf: Bytes::new(),
            num_values: 0,
            encoding: Encoding::PLAIN,
            is_sorted: false,
        })
    }

    fn begin_cut(&mut self, header: &PageHeader) -> Result<()> {
        // Two levels and an index for each value.
        self.shared.record_limit.check(6 * header.count, "a page")?;
        let mut page = self.stored(header)?;
        // Version 2 leaves the levels unpacked, and tells their lengths in the header.
        if header.level_bytes.is_none() {
            page = long_values::unpack(page, self.compression)?;
        }
        let mut levels = [Vec::new(), Vec::new()];
        for (kind, levels) in levels.iter_mut().enumerate() {
            let highest = self.highest[kind];
            let len = match header.level_bytes {
                Some(lens) => lens[kind],
                None if highest == 0 => 0,
                None => long_values::read_len(&mut page)?.into(),
            };
            let bytes = self.read_up_to(&mut page, len)?;
            if highest > 0 {
                let all = hybrid::decode(&bytes, highest.ilog2() as usize + 1, header.count)?;
                levels.extend(all.into_iter().map(|level| level as u8));
            }
        }
        let present = match self.highest[1] {
            0 => header.count,
            highest => levels[1].iter().filter(|level| i16::from(**level) == highest).count(),
        };
        if header.level_bytes.is_some() && header.is_packed && present > 0 {
            page = long_values::unpack(page, self.compression)?;
        }
        let values = match (&header.content, &self.dictionary) {
            (Content::Indices, Some(dictionary)) => {
                let bytes = self.read_up_to(&mut page, header.unpacked_bytes as u64)?;
                let (width, runs) = bytes.split_first().unwrap_or((&0, &[]));
                let indices = hybrid::decode(runs, usize::from(*width), present)?;
                Values::Indexed(dictionary.clone(), indices.into_iter())
            }
            _ => Values::Plain(page),
        };
        self.cut = (header.count > 0).then_some(Cut { levels, left: 0..header.count, values });
        Ok(())
    }

    fn read_up_to(&self, page: &mut Unpacked, len: u64) -> Result<Vec<u8>> {
        self.shared.record_limit.check(len as usize, "a page")?;
        let mut bytes = Vec::new();
        page.take(len).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

impl Cut {
    /// `present` is the definition level of a value that is not null.
    fn next_page(&mut self, present: i16, shared: &Shared) -> Result<Page> {
        let first = self.left.start;
        let mut page = vec![0; LEVELS_ROOM];
        for place in self.left.by_ref().take(CUT_LEVELS) {
            if self.levels[1].get(place).is_none_or(|level| i16::from(*level) == present) {
                self.values.append_next(&mut page, &shared.record_limit)?;
            }
            if page.len() >= CUT_BYTES {
                break;
            }
        }
        let places = first..self.left.start;
        let mut levels = Vec::new();
        for own in self.levels.iter().filter(|own| !own.is_empty()) {
            levels.extend((2 * places.len() as u32).to_le_bytes());
            levels
                .extend(own[places.clone()].iter().flat_map(|level| [hybrid::RUN_OF_ONE, *level]));
        }
        let start = LEVELS_ROOM - levels.len();
        page[start..LEVELS_ROOM].copy_from_slice(&levels);
        Ok(Page::DataPage {
            buf: Bytes::from(page).slice(start..),
            num_values: places.len() as u32,
            encoding: Encoding::PLAIN,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        })
    }
}

impl PageReader for LongPages {
    fn get_next_page(&mut self) -> ParquetResult<Option<Page>> {
        self.next_page().map_err(for_decoder)
    }

    fn peek_next_page(&mut self) -> ParquetResult<Option<PageMetadata>> {
        let Some(cut) = &self.cut else { return self.whole.peek_next_page() };
        Ok(Some(PageMetadata { num_rows: None, num_levels: Some(cut.left.len()), is_dict: false }))
    }

    fn skip_next_page(&mut self) -> ParquetResult<()> {
        if self.cut.is_some() {
            self.cut = None;
            return Ok(());
        }
        self.next_header().map_err(for_decoder)?;
        self.whole.skip_next_page()
    }
}

impl Iterator for LongPages {
    type Item = ParquetResult<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}
