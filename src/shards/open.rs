//! An open shard of any origin: its ids, mapped if it is local, and where its documents end.

use std::ops::Range;

use bytes::Bytes;

use super::entry::Entry;
use super::layout::{Layout, MEGATRON_HEADER, MEGATRON_MAGIC};
use crate::error::{At, Error, ErrorKind, Result};
use crate::runtime::Buffers;
use crate::storage::{Location, Ranges};

/// Where sequences end, read in place from an index file.
#[derive(Clone)]
pub(crate) struct Index {
    /// Little-endian 64-bit numbers in order, each `scale` times a place in tokens.
    marks: Bytes,
    scale: u64,
    tokens: u64,
}

fn open(location: &Location) -> Result<Ranges> {
    let file = location.file()?.ok_or_else(|| {
        Error::new(ErrorKind::NotFound, format!("{location}: the file is missing"))
    })?;
    file.open().and_then(Ranges::mapped).at(location)
}

impl Entry {
    /// It holds no descriptor.
    pub fn open(&self) -> Result<Ranges> {
        let file = open(&self.location)?;
        let needed =
            self.tokens.saturating_mul(self.width.into()).saturating_add(self.header_len.into());
        if file.size() != self.bytes || needed > self.bytes {
            return Err(Error::data(format!(
                "{}: it has {} bytes, but should have {}",
                self.location,
                file.size(),
                self.bytes.max(needed)
            )));
        }
        Ok(file)
    }

    /// Where these tokens are in the file.
    pub fn span(&self, tokens: Range<u64>) -> Range<u64> {
        let offset = |token: u64| u64::from(self.header_len) + token * u64::from(self.width);
        offset(tokens.start)..offset(tokens.end)
    }

    /// `None` in a layout without one.
    pub fn index(&self) -> Result<Option<Index>> {
        let [ids, index, ..] = self.layout.extensions() else { return Ok(None) };
        let stem = self.location.name().trim_end_matches(ids);
        let location = self.location.parent().join(&format!("{stem}{index}"));
        let file = open(&location)?;
        let bytes = file.read(0..file.size(), &Buffers::new(0)).at(&location)?;
        let index = match self.layout {
            Layout::Raw => Index::of_raw(bytes, self.tokens),
            _ => Index::of_megatron(&bytes, self.width, self.tokens),
        };
        let not_whole = || Error::data(format!("{location}: not a whole index of its shard"));
        index.map(Some).ok_or_else(not_whole)
    }
}

/// The part of a Megatron index that says where each sequence starts, in bytes.
fn offsets(index: &[u8]) -> Option<&[u8]> {
    if !index.starts_with(MEGATRON_MAGIC) {
        return None;
    }
    let (header, body) = index.split_at_checked(MEGATRON_HEADER)?;
    let count = u64::from_le_bytes(*header[MEGATRON_HEADER - 16..].first_chunk()?);
    let count = u32::try_from(count).ok()? as usize;
    body.get(4 * count..12 * count)
}

impl Index {
    /// `None` unless the last sequence ends with the shard.
    fn of_raw(marks: Bytes, tokens: u64) -> Option<Self> {
        let index = Self { marks, scale: 1, tokens };
        let is_whole = index.marks.len().is_multiple_of(8) && index.last_place() == tokens;
        is_whole.then_some(index)
    }

    /// `None` unless the last sequence starts within the shard.
    fn of_megatron(file: &Bytes, width: u8, tokens: u64) -> Option<Self> {
        // Each sequence ends where the next starts, so the first offset is left out.
        let marks = offsets(file)?.get(8..).unwrap_or_default();
        let index = Self { marks: file.slice_ref(marks), scale: width.into(), tokens };
        (index.last_place() <= tokens).then_some(index)
    }

    fn last_place(&self) -> u64 {
        self.marks().last().map_or(0, |mark| self.place(mark))
    }

    fn marks(&self) -> &[[u8; 8]] {
        self.marks.as_chunks().0
    }

    fn place(&self, mark: &[u8; 8]) -> u64 {
        u64::from_le_bytes(*mark) / self.scale
    }

    /// The places strictly inside this range at which a sequence starts.
    pub fn starts_within(&self, tokens: Range<u64>) -> Vec<u64> {
        let first = self.marks().partition_point(|mark| self.place(mark) <= tokens.start);
        let end = tokens.end.min(self.tokens);
        let mut starts = Vec::new();
        let mut last = tokens.start;
        for mark in &self.marks()[first..] {
            let place = self.place(mark);
            if place >= end {
                break;
            }
            // An empty sequence has no token to start.
            if place > last {
                starts.push(place);
                last = place;
            }
        }
        starts
    }
}

/// Writes ids of `width` bytes as wider numbers.
#[inline(always)]
pub(crate) fn widen<T: From<i32>>(ids: &[u8], width: u8, out: &mut [T]) {
    #[inline(always)]
    fn by<T: From<i32>, const N: usize>(ids: &[u8], out: &mut [T], value: impl Fn([u8; N]) -> i32) {
        out.iter_mut().zip(ids.as_chunks().0).for_each(|(out, id)| *out = value(*id).into());
    }
    match width {
        1 => by(ids, out, |[id]| id.into()),
        2 => by(ids, out, |id| u16::from_le_bytes(id).into()),
        4 => by(ids, out, i32::from_le_bytes),
        _ => by(ids, out, |id| i64::from_le_bytes(id) as i32),
    }
}
