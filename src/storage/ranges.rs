//! An open file, read in ranges or as a stream. Its errors do not name it; the caller adds that.

use std::fs;
use std::io::{self, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use bytes::{Buf, Bytes};

use super::errors::changed;
use super::pipe::Pipe;
use super::remote::{Object, Prefetch};
use crate::error::{Error, Result};
use crate::runtime::Buffers;

/// A remote stream that was not announced doubles its requests between these sizes.
const STREAM_STEPS: Range<u64> = 64 << 10..8 << 20;

#[derive(Clone)]
pub(crate) struct Ranges {
    source: Source,
    size: u64,
}

#[derive(Clone)]
enum Source {
    Local(Arc<fs::File>),
    Mapped(Bytes),
    Remote { object: Object, version: String, ahead: Option<Arc<Prefetch>> },
    Pipe { pipe: Arc<Pipe>, is_last: bool },
}

impl Ranges {
    pub fn local(file: Arc<fs::File>, size: u64) -> Self {
        Self { source: Source::Local(file), size }
    }

    pub(super) fn remote(object: Object, version: String, size: u64) -> Self {
        Self { source: Source::Remote { object, version, ahead: None }, size }
    }

    pub(super) fn of_pipe(pipe: Arc<Pipe>) -> Self {
        Self { source: Source::Pipe { pipe, is_last: false }, size: u64::MAX }
    }

    /// Maps a local file, so that reading copies nothing and holds no descriptor. Others stay as they are.
    pub fn mapped(self) -> Result<Self> {
        let Source::Local(file) = &self.source else { return Ok(self) };
        // SAFETY: inputs must not be changed while they are in use, as the documentation says.
        let mapping = unsafe { memmap2::MmapOptions::new().len(self.size as usize).map(&**file) }?;
        Ok(Self { source: Source::Mapped(Bytes::from_owner(mapping)), size: self.size })
    }

    /// `u64::MAX` for a pipe.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// A handle for reading these ranges, each from its start on. A remote file starts to fetch
    /// them, without waiting. A pipe no longer keeps what is read.
    pub fn expecting(
        &self,
        ranges: impl IntoIterator<Item = Range<u64>>,
        buffers: &Buffers,
    ) -> Result<Self> {
        let source = match self.source.clone() {
            Source::Remote { object, version, .. } => {
                let within = ranges.into_iter().map(|range| range.start..range.end.min(self.size));
                let ahead =
                    Some(Arc::new(Prefetch::start(&object, &version, within.collect(), buffers)?));
                Source::Remote { object, version, ahead }
            }
            Source::Pipe { pipe, .. } => Source::Pipe { pipe, is_last: true },
            local => local,
        };
        Ok(Self { source, size: self.size })
    }

    pub fn is_remote(&self) -> bool {
        matches!(self.source, Source::Remote { .. })
    }

    /// The memory that fetching ahead has taken.
    pub fn bytes_ahead(&self) -> u64 {
        match &self.source {
            Source::Remote { ahead: Some(ahead), .. } => ahead.first_bytes(),
            _ => 0,
        }
    }

    pub fn read(&self, range: Range<u64>, buffers: &Buffers) -> Result<Bytes> {
        if range.start > range.end || range.end > self.size {
            let end = range.end;
            let size = self.size;
            return Err(Error::data(format!("it points to byte {end}, but has only {size}")));
        }
        let len = (range.end - range.start) as usize;
        match &self.source {
            _ if len == 0 => return Ok(Bytes::new()),
            Source::Mapped(all) => return Ok(all.slice(range.start as usize..range.end as usize)),
            Source::Remote { ahead: None, .. } => {
                return self.expecting([range.clone()], buffers)?.read(range, buffers);
            }
            Source::Remote { ahead: Some(ahead), .. } if ahead.is_one_piece(&range) => {
                return ahead.read_some(range);
            }
            _ => {}
        }
        let mut buffer = buffers.take(len)?;
        self.fill(&mut buffer, range.start)?;
        Ok(buffer.freeze())
    }

    fn fill(&self, buffer: &mut [u8], offset: u64) -> Result<()> {
        let filled = match &self.source {
            Source::Local(file) => file.read_exact_at(buffer, offset),
            _ => self.stream(offset).read_exact(buffer),
        };
        filled.map_err(|error| {
            if error.kind() == io::ErrorKind::UnexpectedEof { changed() } else { error.into() }
        })
    }

    /// Reads on from `offset`.
    pub fn stream(&self, offset: u64) -> impl Read + Send + use<> {
        Stream { file: self.clone(), offset, fetched: Bytes::new(), step: STREAM_STEPS.start }
    }
}

struct Stream {
    file: Ranges,
    offset: u64,
    /// Remote bytes from `offset` on.
    fetched: Bytes,
    step: u64,
}

impl Stream {
    fn advance(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let file = &self.file;
        let offset = self.offset;
        let len = file.size.saturating_sub(offset).min(buffer.len() as u64) as usize;
        match &file.source {
            _ if len == 0 => Ok(0),
            Source::Local(_) => {
                file.fill(&mut buffer[..len], offset)?;
                Ok(len)
            }
            Source::Mapped(all) => Ok((&all[offset as usize..]).read(buffer)?),
            Source::Pipe { pipe, is_last } => pipe.read_at(buffer, offset, *is_last),
            Source::Remote { ahead, .. } => {
                if self.fetched.is_empty() {
                    let next = offset..file.size.min(offset + self.step.max(len as u64));
                    self.step = STREAM_STEPS.end.min(2 * self.step);
                    self.fetched = match ahead {
                        Some(ahead) => ahead.read_some(next)?,
                        None => file.read(next, &Buffers::new(0))?,
                    };
                }
                let len = len.min(self.fetched.len());
                self.fetched.copy_to_slice(&mut buffer[..len]);
                Ok(len)
            }
        }
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.advance(buffer).map_err(io::Error::other)?;
        self.offset += len as u64;
        Ok(len)
    }
}
