//! Bytes that are written once and then read anywhere: a file of an index, or a temporary one.

use std::fmt;
use std::fs;
use std::io::{BufWriter, Write};
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use crate::error::{At, Error, Result};
use crate::runtime::{Buffers, Context};
use crate::storage::{File, Location, NewFile, Ranges};

#[derive(Clone)]
pub(super) enum Blob {
    /// It is opened for each read, since an index may have more files than a process may hold open.
    Kept(File),
    Temporary(Ranges),
}

pub(super) fn damaged(file: impl fmt::Display) -> Error {
    Error::data(format!("{file}: it is missing or damaged (remove the index, and make it again)"))
}

impl Blob {
    pub fn open(location: &Location) -> Result<Self> {
        location.file()?.map(Self::Kept).ok_or_else(|| damaged(location))
    }

    pub fn len(&self) -> u64 {
        match self {
            Self::Kept(file) => file.size,
            Self::Temporary(ranges) => ranges.size(),
        }
    }

    pub fn check_len(&self, len: u64) -> Result<()> {
        if self.len() == len { Ok(()) } else { Err(damaged(self)) }
    }

    pub fn checksum(&self, context: &Context) -> Result<String> {
        const PIECE: u64 = 4 << 20;
        let mut hasher = xxhash_rust::xxh3::Xxh3::new();
        for start in (0..self.len()).step_by(PIECE as usize) {
            context.monitor.cancel.check()?;
            hasher.update(&self.read(start..self.len().min(start + PIECE))?);
        }
        Ok(format!("{:016x}", hasher.digest()))
    }

    pub fn is_remote(&self) -> bool {
        matches!(self, Self::Kept(file) if file.location.is_remote())
    }

    pub fn read(&self, range: Range<u64>) -> Result<Bytes> {
        if range.start > range.end || range.end > self.len() {
            return Err(damaged(self));
        }
        let buffers = Buffers::new(0);
        match self {
            Self::Kept(file) => file.open().and_then(|open| open.read(range, &buffers)),
            Self::Temporary(ranges) => ranges.read(range, &buffers),
        }
        .at(self)
    }

    /// Of a blob that holds `u64`.
    pub fn numbers(&self, places: Range<u64>) -> Result<Vec<u64>> {
        let bytes = self.read(8 * places.start..8 * places.end)?;
        Ok(bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect())
    }
}

impl fmt::Display for Blob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Kept(file) => file.fmt(f),
            Self::Temporary(_) => f.write_str("a file in temp_dir"),
        }
    }
}

pub(super) struct NewBlob {
    sink: Sink,
    pub len: u64,
    context: Context,
}

enum Sink {
    Kept(Box<NewFile>, Location),
    Temporary(BufWriter<fs::File>),
}

impl NewBlob {
    /// Without a target it is temporary.
    pub fn create(target: Option<Location>, context: &Context) -> Result<Self> {
        let sink = match target {
            Some(target) => Sink::Kept(Box::new(NewFile::alone(&target, context)?), target),
            None => Sink::Temporary(BufWriter::with_capacity(1 << 18, context.temporary_file()?)),
        };
        Ok(Self { sink, len: 0, context: context.clone() })
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.len += bytes.len() as u64;
        match &mut self.sink {
            Sink::Kept(file, _) => NewFile::write(file, bytes),
            Sink::Temporary(file) => {
                file.write_all(bytes).map_err(|error| self.context.temp_dir_error(&error))
            }
        }
    }

    /// For a blob of `u64`: repeats a number until there are `count`.
    pub fn fill(&mut self, count: u64, number: u64) -> Result<()> {
        (self.len / 8..count).try_for_each(|_| self.write(&number.to_le_bytes()))
    }

    pub fn finish(self) -> Result<Blob> {
        match self.sink {
            Sink::Kept(file, target) => file.commit().and_then(|()| Blob::open(&target)),
            Sink::Temporary(file) => {
                let file = file
                    .into_inner()
                    .map_err(|error| self.context.temp_dir_error(error.error()))?;
                Ok(Blob::Temporary(Ranges::local(Arc::new(file), self.len)))
            }
        }
    }
}
