//! Reading a file that must stay as it was listed.

use std::io::{self, Read};
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::sync::Arc;
use std::{fmt, fs};

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::Location;
use crate::error::{At, Error, ErrorKind, Result};
use crate::runtime::Buffers;

#[derive(Clone, Debug)]
pub(crate) struct File {
    pub location: Location,
    pub size: u64,
    /// Changes when the content does: the time of the last write.
    pub version: String,
}

/// A file, as outputs record it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Identity {
    pub path: String,
    pub size: u64,
    pub version: String,
}

/// An open file. Its errors do not name it; the caller adds that.
#[derive(Clone)]
pub(crate) struct Ranges {
    file: Arc<fs::File>,
    size: u64,
}

impl File {
    pub(super) fn new(location: Location, metadata: &fs::Metadata) -> Self {
        let version = format!("{}.{:09}", metadata.mtime(), metadata.mtime_nsec());
        Self { location, size: metadata.len(), version }
    }

    pub fn identity(&self) -> Identity {
        Identity { path: self.to_string(), size: self.size, version: self.version.clone() }
    }

    pub fn open(&self) -> Result<Ranges> {
        let file = fs::File::open(self.location.path())?;
        let now = Self::new(self.location.clone(), &file.metadata()?);
        match (now.size, &now.version) == (self.size, &self.version) {
            true => Ok(Ranges { file: Arc::new(file), size: self.size }),
            false => Err(changed()),
        }
    }

    pub fn read_all(&self) -> Result<Bytes> {
        self.open().and_then(|file| file.read(0..self.size, &Buffers::new(0))).at(self)
    }
}

impl fmt::Display for File {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.location.fmt(f)
    }
}

fn changed() -> Error {
    Error::new(ErrorKind::Io, "the file changed after it was listed (run the job again)")
}

impl Ranges {
    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn read(&self, range: Range<u64>, buffers: &Buffers) -> Result<Bytes> {
        if range.start > range.end || range.end > self.size {
            let (end, size) = (range.end, self.size);
            return Err(Error::data(format!("it points to byte {end}, but has only {size}")));
        }
        let mut buffer = buffers.take((range.end - range.start) as usize)?;
        self.fill(&mut buffer, range.start)?;
        Ok(buffer.freeze())
    }

    fn fill(&self, buffer: &mut [u8], offset: u64) -> Result<()> {
        self.file.read_exact_at(buffer, offset).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => changed(),
            _ => error.into(),
        })
    }

    /// Reads on from `offset`, without buffering.
    pub fn stream(&self, offset: u64) -> impl Read + Send + use<> {
        Stream { file: self.clone(), offset }
    }
}

struct Stream {
    file: Ranges,
    offset: u64,
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.file.size.saturating_sub(self.offset).min(buffer.len() as u64);
        self.file.fill(&mut buffer[..len as usize], self.offset).map_err(io::Error::other)?;
        self.offset += len;
        Ok(len as usize)
    }
}
