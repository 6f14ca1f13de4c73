//! A Parquet file's footer, and a bounded cache of those of one dataset.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, Weak};

use arrow_schema::SchemaRef;
use parquet::arrow::parquet_to_arrow_schema;

use super::metadata::Metadata;
use super::quirks;
use crate::error::{Error, ErrorKind, Result, from_parquet};
use crate::runtime::{Buffers, lock};
use crate::storage::{File, thrift};

/// Most footers come with the first read.
const FIRST_READ: u64 = 64 << 10;
const MOST_CACHED_BYTES: usize = 32 << 20;

pub(super) struct Footer {
    pub metadata: Metadata,
    pub schema: SchemaRef,
    /// Whether INT96 timestamps are read as those, and not as nanoseconds.
    pub has_microseconds: bool,
}

#[derive(Default)]
pub(super) struct Footers(Mutex<Cache>);

#[derive(Default)]
struct Cache {
    /// Also those that are no longer kept, but that a reader still has: no footer is held twice.
    by_file: HashMap<String, Weak<Footer>>,
    /// With their bytes, oldest first.
    kept: VecDeque<(Arc<Footer>, usize)>,
    bytes: usize,
}

impl Footers {
    pub fn cached(&self, file: &File) -> Option<Arc<Footer>> {
        lock(&self.0).find(file.location.as_str())
    }

    pub fn of(&self, file: &File) -> Result<Arc<Footer>> {
        if let Some(footer) = self.cached(file) {
            return Ok(footer);
        }
        let footer = Footer::read(file)?;
        let bytes = footer.metadata.memory_size();
        Ok(lock(&self.0).keep(file.location.as_str(), footer, bytes))
    }
}

impl Cache {
    fn find(&self, key: &str) -> Option<Arc<Footer>> {
        self.by_file.get(key)?.upgrade()
    }

    /// Gives the footer that another thread has read meanwhile, if one has.
    fn keep(&mut self, key: &str, footer: Footer, bytes: usize) -> Arc<Footer> {
        if let Some(earlier) = self.find(key) {
            return earlier;
        }
        while self.bytes + bytes > MOST_CACHED_BYTES
            && let Some((_, freed)) = self.kept.pop_front()
        {
            self.bytes -= freed;
        }
        if self.by_file.len() > 2 * self.kept.len() {
            self.by_file.retain(|_, footer| footer.strong_count() > 0);
        }
        let footer = Arc::new(footer);
        self.by_file.insert(key.into(), Arc::downgrade(&footer));
        self.kept.push_back((footer.clone(), bytes));
        self.bytes += bytes;
        footer
    }
}

impl Footer {
    fn read(file: &File) -> Result<Self> {
        let open = file.open()?;
        let size = file.size;
        let buffers = Buffers::new(0);
        let tail = open.read(size.saturating_sub(FIRST_READ - 1)..size, &buffers)?;
        let len = match tail.last_chunk::<8>() {
            Some([a, b, c, d, b'P', b'A', b'R', b'1']) => {
                u32::from_le_bytes([*a, *b, *c, *d]) as usize
            }
            Some([.., b'P', b'A', b'R', b'E']) => {
                return Err(Error::new(
                    ErrorKind::Unsupported,
                    "encrypted Parquet is not supported",
                ));
            }
            _ if tail.starts_with(b"version https://git-lfs") => {
                return Err(Error::data("a Git LFS pointer, not Parquet (run git lfs pull)"));
            }
            _ => {
                return Err(Error::data(
                    "it does not end as Parquet does: it is truncated, or of another format",
                ));
            }
        };
        let start = (size - 8)
            .checked_sub(len as u64)
            .ok_or_else(|| Error::data("its footer is damaged"))?;
        let bytes = match (tail.len() - 8).checked_sub(len) {
            Some(at) => tail.slice(at..at + len),
            None => open.read(start..size - 8, &buffers)?,
        };
        thrift::check_depth(&bytes)?;
        let metadata = Metadata::decode(bytes, start)?;
        let file = metadata.file_metadata();
        let schema = parquet_to_arrow_schema(file.schema_descr(), file.key_value_metadata())
            .map_err(from_parquet)?;
        let has_microseconds = quirks::is_by_spark(file);
        let schema =
            Arc::new(if has_microseconds { quirks::in_microseconds(schema) } else { schema });
        Ok(Self { metadata, schema, has_microseconds })
    }
}
