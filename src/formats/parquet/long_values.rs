//! The strings of a page that is too large to hold, one after another.

use std::fs;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use parquet::basic::Compression;

use super::hybrid::damaged;
use super::snappy;
use crate::error::{Error, Result};
use crate::formats::record_limit::RecordLimit;
use crate::runtime::{Cancel, Context};

pub(super) type Unpacked = Box<dyn Read + Send>;

/// Strings in the plain encoding: each has its length in front.
pub(super) enum Values {
    Plain(Unpacked),
    Indexed(Arc<Dictionary>, std::vec::IntoIter<u32>),
}

/// A dictionary page, unpacked into `temp_dir`.
pub(super) struct Dictionary {
    file: fs::File,
    /// Where each string starts, and the last ends.
    offsets: Vec<u64>,
}

/// A page's stored bytes. The last read fails if they have another checksum than the header says.
pub(super) struct Checked<R> {
    stored: flate2::CrcReader<io::Take<R>>,
    checksum: Option<u32>,
}

pub(super) fn can_unpack(compression: Compression) -> bool {
    use Compression::*;
    matches!(compression, UNCOMPRESSED | SNAPPY | GZIP(_) | ZSTD(_))
}

pub(super) fn unpack(stored: impl Read + Send + 'static, how: Compression) -> Result<Unpacked> {
    let stored = BufReader::with_capacity(128 << 10, stored);
    Ok(match how {
        Compression::SNAPPY => Box::new(snappy::Stream::new(stored)?),
        Compression::GZIP(_) => {
            Box::new(BufReader::new(flate2::bufread::MultiGzDecoder::new(stored)))
        }
        Compression::ZSTD(_) => Box::new(BufReader::new(zstd::Decoder::with_buffer(stored)?)),
        _ => Box::new(stored),
    })
}

pub(super) fn read_len(from: &mut impl Read) -> Result<u32> {
    let mut len = [0; 4];
    from.read_exact(&mut len)?;
    Ok(u32::from_le_bytes(len))
}

impl Values {
    pub fn append_next(&mut self, out: &mut Vec<u8>, limit: &RecordLimit) -> Result<()> {
        match self {
            Self::Plain(page) => {
                let len = read_len(page)?;
                out.extend(len.to_le_bytes());
                page.read_exact(room(out, len as usize, limit)?)?;
            }
            Self::Indexed(dictionary, indices) => {
                let index = indices.next().ok_or_else(damaged)? as usize;
                let Some(&[start, end]) = dictionary.offsets.get(index..index + 2) else {
                    return Err(damaged());
                };
                dictionary.file.read_exact_at(room(out, (end - start) as usize, limit)?, start)?;
            }
        }
        Ok(())
    }

    /// Reads to the page's end, where its checksum is checked.
    pub fn finish(&mut self) -> Result<()> {
        if let Self::Plain(page) = self {
            io::copy(page, &mut io::sink())?;
        }
        Ok(())
    }
}

fn room<'a>(out: &'a mut Vec<u8>, len: usize, limit: &RecordLimit) -> Result<&'a mut [u8]> {
    limit.check(len, "a value")?;
    let start = out.len();
    out.resize(start + len, 0);
    Ok(&mut out[start..])
}

impl Dictionary {
    pub fn spill(mut page: Unpacked, count: usize, context: &Context) -> Result<Self> {
        let file = context.temporary_file()?;
        let mut sink = BufWriter::with_capacity(1 << 20, &file);
        let mut write =
            |bytes: &[u8]| sink.write_all(bytes).map_err(|error| context.temp_dir_error(&error));
        let mut piece = vec![0; 64 << 10];
        let mut offsets = vec![0];
        let mut end = 0;
        for _ in 0..count {
            Cancel::check_watched()?;
            let len = read_len(&mut page)?;
            write(&len.to_le_bytes())?;
            let mut left = len as usize;
            while left > 0 {
                let step = left.min(piece.len());
                page.read_exact(&mut piece[..step])?;
                write(&piece[..step])?;
                left -= step;
            }
            end += 4 + u64::from(len);
            offsets.push(end);
        }
        sink.flush().map_err(|error| context.temp_dir_error(&error))?;
        drop(sink);
        Values::Plain(page).finish()?;
        Ok(Self { file, offsets })
    }
}

impl<R: Read> Checked<R> {
    pub fn new(stream: R, len: u64, checksum: Option<u32>) -> Self {
        Self { stored: flate2::CrcReader::new(stream.take(len)), checksum }
    }
}

impl<R: Read> Read for Checked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(checksum) = self.checksum else { return self.stored.get_mut().read(buffer) };
        let len = self.stored.read(buffer)?;
        if self.stored.get_ref().limit() == 0 && self.stored.crc().sum() != checksum {
            return Err(io::Error::other(Error::data("a page does not fit its checksum")));
        }
        Ok(len)
    }
}
