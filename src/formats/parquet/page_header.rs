//! What a page's header says of its size and content, which the library does not tell before it has read the page.

use std::io::Read;
use std::ops::Range;

use super::hybrid::damaged;
use crate::error::Result;
use crate::storage::Ranges;
use crate::storage::thrift::Numbers;

/// Most are far shorter, but some writers put whole values into a header's statistics.
const TRIED_BYTES: [u64; 4] = [1 << 10, 32 << 10, 2 << 20, 64 << 20];

// The numbers of fields and of kinds are those of parquet.thrift.
const DATA_PAGE: i64 = 0;
const DICTIONARY_PAGE: i64 = 2;
const DATA_PAGE_V2: i64 = 3;
const PLAIN: i64 = 0;
const PLAIN_DICTIONARY: i64 = 2;
const RLE_DICTIONARY: i64 = 8;

pub(super) struct PageHeader {
    pub content: Content,
    /// Where the page lies in the file, after its header.
    pub stored: Range<u64>,
    pub unpacked_bytes: usize,
    pub checksum: Option<u32>,
    /// Of values, with the nulls.
    pub count: usize,
    /// In version 2: the lengths of the repetition and definition levels.
    pub level_bytes: Option<[u64; 2]>,
    pub is_packed: bool,
}

pub(super) enum Content {
    Dictionary,
    Plain,
    /// Into the dictionary.
    Indices,
    Other,
}

impl PageHeader {
    /// Of the first page in `unread`.
    pub fn read(file: &Ranges, unread: Range<u64>) -> Result<Self> {
        let mut stream = file.stream(unread.start).take(unread.end - unread.start);
        let mut bytes = Vec::new();
        for len in TRIED_BYTES {
            stream.by_ref().take(len - bytes.len() as u64).read_to_end(&mut bytes)?;
            if let Some(numbers) = Numbers::of_struct(&bytes) {
                let header = Self::new(&numbers, unread.start + numbers.len as u64);
                return header.filter(|header| header.stored.end <= unread.end).ok_or_else(damaged);
            }
        }
        Err(damaged())
    }

    fn new(numbers: &Numbers, start: u64) -> Option<Self> {
        let size = |path: &[i64]| u32::try_from(numbers.at(path)?).ok();
        let of_encoding = |path: &[i64]| match numbers.at(path) {
            Some(PLAIN) => Content::Plain,
            Some(PLAIN_DICTIONARY | RLE_DICTIONARY) => Content::Indices,
            _ => Content::Other,
        };
        let (content, count, level_bytes) = match numbers.at(&[1])? {
            DATA_PAGE => (of_encoding(&[5, 2]), size(&[5, 1])?, None),
            DICTIONARY_PAGE => (Content::Dictionary, size(&[7, 1])?, None),
            DATA_PAGE_V2 => {
                let level_bytes = [size(&[8, 6])?.into(), size(&[8, 5])?.into()];
                (of_encoding(&[8, 4]), size(&[8, 1])?, Some(level_bytes))
            }
            _ => return None,
        };
        Some(Self {
            content,
            stored: start..start + u64::from(size(&[3])?),
            unpacked_bytes: size(&[2])? as usize,
            checksum: numbers.at(&[4]).map(|sum| sum as u32),
            count: count as usize,
            level_bytes,
            is_packed: numbers.at(&[8, 7]) != Some(0),
        })
    }
}
