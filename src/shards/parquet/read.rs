//! Reads a Parquet shard by the places of its tokens, a row group at a time.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{ListArray, RecordBatch};
use bytes::{Buf, Bytes};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder};
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::metadata::ParquetMetaDataReader;
use parquet::file::reader::{ChunkReader, Length};

use super::columns::{self, IDS, LABELS, LENGTHS};
use crate::error::{Error, ErrorKind, Result, catch, from_parquet};
use crate::runtime::{Buffers, lock};
use crate::shards::entry::Entry;
use crate::shards::stretch::{IGNORED_LABEL, Stretch, Wanted};
use crate::storage::{Ranges, thrift};

const WIDTH: u8 = 4;

pub(in crate::shards) struct ParquetShard {
    file: Ranges,
    metadata: ArrowReaderMetadata,
    /// Where each row group starts in tokens, and then where the last ends.
    group_starts: Vec<u64>,
    rows: Option<(u64, u32)>,
    wanted: Wanted,
    /// The group that was decoded last, since the next read mostly goes on in it.
    last: Mutex<Option<(usize, Arc<Stretch>)>>,
}

fn damaged() -> Error {
    Error::data("its rows are not what the manifest says; the file is damaged")
}

impl ParquetShard {
    pub fn open(file: Ranges, entry: &Entry, wanted: Wanted) -> Result<Self> {
        let metadata = catch(ErrorKind::InvalidData, || footer(&file))?;
        let schema = columns::schema(entry.has_mask, entry.rows.is_some());
        if metadata.schema().fields() != schema.fields() {
            return Err(damaged());
        }
        let mut group_starts = vec![0];
        let mut end = 0_u64;
        for group in metadata.metadata().row_groups() {
            let tokens = match entry.rows {
                Some((len, _)) => (group.num_rows() as u64).saturating_mul(len),
                None => group.columns().first().ok_or_else(damaged)?.num_values() as u64,
            };
            if tokens > u32::MAX.into() || !(1..=tokens).contains(&(group.num_rows() as u64)) {
                return Err(damaged());
            }
            end += tokens;
            group_starts.push(end);
        }
        if end != entry.tokens {
            return Err(damaged());
        }
        Ok(Self { file, metadata, group_starts, rows: entry.rows, wanted, last: Mutex::default() })
    }

    pub fn read(&self, tokens: Range<u64>) -> Result<Stretch> {
        let mut ids = Vec::with_capacity((tokens.end - tokens.start) as usize * usize::from(WIDTH));
        let mut mask = Vec::new();
        let mut starts = Vec::new();
        let mut place = tokens.start;
        while place < tokens.end {
            let (first, group) = self.group_at(place)?;
            let end = tokens.end.min(first + group.len() as u64);
            let part = group.slice((place - first) as usize..(end - first) as usize);
            let before = (place - tokens.start) as u32;
            if self.wanted.starts {
                // Each group starts with a sequence.
                starts.extend((before > 0).then_some(before));
                starts.extend(part.starts.iter().map(|start| before + start));
            }
            ids.extend_from_slice(&part.ids);
            mask.extend_from_slice(&part.mask);
            place = end;
        }
        Ok(Stretch { ids: ids.into(), width: WIDTH, mask: mask.into(), starts })
    }

    /// The ends of the sequences that reach beyond this place, up to the end of its row group.
    pub fn ends_after(&self, place: u64) -> Result<Vec<u64>> {
        if Some(&place) >= self.group_starts.last() {
            return Ok(Vec::new());
        }
        let (first, group) = self.group_at(place)?;
        let ends = group.starts.iter().map(|start| u64::from(*start)).chain([group.len() as u64]);
        Ok(ends.map(|end| first + end).filter(|end| *end > place).collect())
    }

    /// The group that holds this token, after the place of its own first one.
    fn group_at(&self, place: u64) -> Result<(u64, Arc<Stretch>)> {
        let number = self.group_starts.partition_point(|start| *start <= place) - 1;
        let first = self.group_starts[number];
        if let Some((_, group)) = lock(&self.last).as_ref().filter(|(own, _)| *own == number) {
            return Ok((first, group.clone()));
        }
        let group = Arc::new(catch(ErrorKind::InvalidData, || self.decode(number))?);
        if first + group.len() as u64 != self.group_starts[number + 1] {
            return Err(damaged());
        }
        *lock(&self.last) = Some((number, group.clone()));
        Ok((first, group))
    }

    fn batch(&self, number: usize) -> Result<RecordBatch> {
        let group = self.metadata.metadata().row_group(number);
        let start = group.column(0).byte_range().0;
        let (last, last_len) = group.column(group.num_columns() - 1).byte_range();
        let bytes = self.file.read(start..last.saturating_add(last_len), &Buffers::new(0))?;
        let fields = self.metadata.schema().fields().iter().enumerate();
        let wanted = fields.filter(|(_, field)| self.wanted.mask || field.name() != LABELS);
        let wanted =
            ProjectionMask::roots(self.metadata.parquet_schema(), wanted.map(|(column, _)| column));
        let source = Fetched { start, bytes };
        let mut batches =
            ParquetRecordBatchReaderBuilder::new_with_metadata(source, self.metadata.clone())
                .with_row_groups(vec![number])
                .with_projection(wanted)
                .with_batch_size(group.num_rows() as usize)
                .build()
                .map_err(from_parquet)?;
        Ok(batches.next().ok_or_else(damaged)??)
    }

    fn decode(&self, number: usize) -> Result<Stretch> {
        let batch = self.batch(number)?;
        let column = |name: &str| batch.column_by_name(name).map(|lists| lists.as_list::<i32>());
        let all_ids = column(IDS).ok_or_else(damaged)?;
        let all_labels = column(LABELS);
        let all_lengths = column(LENGTHS);
        let mut ids = Vec::<i32>::new();
        let mut mask = Vec::new();
        let mut ends = Vec::new();
        for row in 0..batch.num_rows() {
            let start = ids.len();
            ids.extend_from_slice(values(all_ids, row));
            if let Some(labels) = all_labels {
                let labels = values(labels, row).iter();
                mask.extend(labels.map(|label| u8::from(*label != IGNORED_LABEL)));
                if mask.len() != ids.len() {
                    return Err(damaged());
                }
            }
            if let Some((lengths, (row_len, padding))) = all_lengths.zip(self.rows) {
                let row_end = start + row_len as usize;
                let mut end = start;
                for &len in values(lengths, row) {
                    end += usize::try_from(len).map_err(|_| damaged())?;
                    ends.push(end as u32);
                }
                if end != ids.len() || end > row_end {
                    return Err(damaged());
                }
                ids.resize(row_end, padding as i32);
                if all_labels.is_some() {
                    mask.resize(row_end, 0);
                }
            }
            ends.push(ids.len() as u32);
        }
        // A full row's end stands there twice, and the last end starts nothing.
        ends.dedup();
        ends.pop();
        let ids = Bytes::copy_from_slice(bytemuck::cast_slice(&ids));
        Ok(Stretch { ids, width: WIDTH, mask: mask.into(), starts: ends })
    }
}

fn values(lists: &ListArray, row: usize) -> &[i32] {
    let offsets = lists.value_offsets();
    &lists.values().as_primitive::<Int32Type>().values()
        [offsets[row] as usize..offsets[row + 1] as usize]
}

fn footer(file: &Ranges) -> Result<ArrowReaderMetadata> {
    let buffers = Buffers::new(0);
    // The footer's length and the magic number follow it.
    let end = file.size().checked_sub(8).ok_or_else(damaged)?;
    let len = file.read(end..end + 4, &buffers)?.get_u32_le();
    let start = end.checked_sub(len.into()).ok_or_else(damaged)?;
    let footer = file.read(start..end, &buffers)?;
    thrift::check_depth(&footer)?;
    ParquetMetaDataReader::decode_metadata(&footer)
        .and_then(|metadata| ArrowReaderMetadata::try_new(Arc::new(metadata), Default::default()))
        .map_err(from_parquet)
}

/// One row group's part of the file, which a remote store sends in one request.
struct Fetched {
    start: u64,
    bytes: Bytes,
}

impl Fetched {
    fn rest(&self, start: u64) -> ParquetResult<Bytes> {
        match start.checked_sub(self.start).filter(|offset| *offset <= self.bytes.len() as u64) {
            Some(offset) => Ok(self.bytes.slice(offset as usize..)),
            None => Err(ParquetError::General("a page lies outside its row group".into())),
        }
    }
}

impl Length for Fetched {
    fn len(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }
}

impl ChunkReader for Fetched {
    type T = bytes::buf::Reader<Bytes>;

    fn get_read(&self, start: u64) -> ParquetResult<Self::T> {
        Ok(self.rest(start)?.reader())
    }

    fn get_bytes(&self, start: u64, len: usize) -> ParquetResult<Bytes> {
        self.rest(start)?.get_bytes(0, len)
    }
}
