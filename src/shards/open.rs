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
        match file.size() == self.bytes && needed <= self.bytes {
            true => Ok(file),
            false => Err(Error::data(format!(
                "{}: it has {} bytes, but should have {}",
                self.location,
                file.size(),
                self.bytes.max(needed)
            ))),
        }
    }

    /// Where these tokens are in the file.
    pub fn span(&self, tokens: Range<u64>) -> Range<u64> {
        let offset = |token: u64| u64::from(self.header_len) + token * u64::from(self.width);
        offset(tokens.start)..offset(tokens.end)
    }

    /// `None` in a layout without one.
    pub fn index(&self) -> Result<Option<Index>> {
        let [ids, index, ..] = self.layout.extensions() else { return Ok(None) };
        let location = self
            .location
            .parent()
            .join(&format!("{}{index}", self.location.name().trim_end_matches(ids)));
        let file = open(&location)?;
        let bytes = file.read(0..file.size(), &Buffers::new(0)).at(&location)?;
        let (marks, scale) = match self.layout {
            Layout::Raw => (Some(bytes), 1),
            // Each sequence ends where the next starts, so the first offset is left out.
            _ => (
                offsets(&bytes).map(|all| bytes.slice_ref(all.get(8..).unwrap_or_default())),
                self.width.into(),
            ),
        };
        let index = marks.map(|marks| Index { marks, scale, tokens: self.tokens });
        let is_whole = |index: &Index| {
            let last = index.marks().last().map(|mark| index.place(mark));
            index.marks.len().is_multiple_of(8)
                && if self.layout == Layout::Raw {
                    last.unwrap_or(0) == self.tokens
                } else {
                    last <= Some(self.tokens)
                }
        };
        index
            .filter(is_whole)
            .map(Some)
            .ok_or_else(|| Error::data(format!("{location}: not a whole index of its shard")))
    }
}

fn offsets(index: &[u8]) -> Option<&[u8]> {
    let (header, body) =
        index.split_at_checked(MEGATRON_HEADER).filter(|_| index.starts_with(MEGATRON_MAGIC))?;
    let count = u32::try_from(u64::from_le_bytes(*header[MEGATRON_HEADER - 16..].first_chunk()?))
        .ok()? as usize;
    body.get(4 * count..12 * count)
}

impl Index {
    fn marks(&self) -> &[[u8; 8]] {
        self.marks.as_chunks().0
    }

    fn place(&self, mark: &[u8; 8]) -> u64 {
        u64::from_le_bytes(*mark) / self.scale
    }

    /// The places strictly inside this range at which a sequence starts.
    pub fn starts_within(&self, tokens: Range<u64>) -> Vec<u64> {
        let later =
            &self.marks()[self.marks().partition_point(|mark| self.place(mark) <= tokens.start)..];
        let mut last = tokens.start;
        let starts = later
            .iter()
            .map(|mark| self.place(mark))
            .take_while(|place| *place < tokens.end.min(self.tokens));
        // An empty sequence has no token to start.
        starts
            .filter(|place| *place > last && std::mem::replace(&mut last, *place) < *place)
            .collect()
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
