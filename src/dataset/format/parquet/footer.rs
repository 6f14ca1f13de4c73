//! A Parquet file's footer, and a bounded cache of those of one dataset.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use arrow_schema::SchemaRef;
use parquet::arrow::parquet_to_arrow_schema;
use parquet::file::metadata::ParquetMetaData;

use super::{quirks, thrift};
use crate::error::{Error, ErrorKind, Result, from_parquet};
use crate::runtime::Buffers;
use crate::storage::File;

/// Most footers come with the first read.
const FIRST_READ: u64 = 64 << 10;
/// The decoder recurses.
const DEEPEST: usize = 100;
const MOST_CACHED_BYTES: usize = 32 << 20;

pub(super) struct Footer {
    pub metadata: ParquetMetaData,
    pub schema: SchemaRef,
    /// Whether INT96 timestamps are read as those, and not as nanoseconds.
    pub has_microseconds: bool,
}

#[derive(Default)]
pub(in crate::dataset::format) struct Footers(Mutex<Cache>);

#[derive(Default)]
struct Cache {
    by_file: HashMap<String, Arc<Footer>>,
    oldest_first: VecDeque<(String, usize)>,
    bytes: usize,
}

impl Footers {
    pub(super) fn cached(&self, file: &File) -> Option<Arc<Footer>> {
        crate::runtime::lock(&self.0).by_file.get(file.location.as_str()).cloned()
    }

    pub(super) fn of(&self, file: &File) -> Result<Arc<Footer>> {
        let key = file.location.as_str();
        if let Some(footer) = self.cached(file) {
            return Ok(footer);
        }
        let footer = Arc::new(Footer::read(file)?);
        let (bytes, cache) = (footer.metadata.memory_size(), &mut *crate::runtime::lock(&self.0));
        while cache.bytes + bytes > MOST_CACHED_BYTES
            && let Some((oldest, freed)) = cache.oldest_first.pop_front()
        {
            cache.by_file.remove(&oldest);
            cache.bytes -= freed;
        }
        cache.by_file.insert(key.into(), footer.clone());
        cache.oldest_first.push_back((key.into(), bytes));
        cache.bytes += bytes;
        Ok(footer)
    }
}

impl Footer {
    fn read(file: &File) -> Result<Self> {
        let (open, size, buffers) = (file.open()?, file.size, Buffers::new(0));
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
        if thrift::schema_depth(&bytes) > DEEPEST {
            return Err(Error::data(format!("its columns nest more than {DEEPEST} deep")));
        }
        let metadata = quirks::decode_metadata(&bytes, start).map_err(from_parquet)?;
        if metadata.row_groups().iter().any(|group| group.num_rows() < 0) {
            return Err(Error::data("its footer is damaged"));
        }
        let file = metadata.file_metadata();
        let schema = parquet_to_arrow_schema(file.schema_descr(), file.key_value_metadata())
            .map_err(from_parquet)?;
        let has_microseconds = quirks::is_by_spark(&metadata);
        let schema =
            Arc::new(if has_microseconds { quirks::in_microseconds(schema) } else { schema });
        Ok(Self { metadata, schema, has_microseconds })
    }
}
