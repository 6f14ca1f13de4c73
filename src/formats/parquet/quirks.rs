//! What some writers got wrong, or do in their own way.

use std::ops::Range;
use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, Schema, TimeUnit};
use parquet::basic::{Encoding, Type};
use parquet::column::page::Page;
use parquet::errors::Result as ParquetResult;
use parquet::file::metadata::{
    ColumnChunkMetaData, FileMetaData, ParquetMetaData, ParquetMetaDataReader,
};
use parquet::schema::types::ColumnDescriptor;

use super::hybrid;
use crate::error::{Error, Result};
use crate::storage::thrift;

/// The Julian days that nanoseconds since 1970 cover in 64 bits.
const NANOSECOND_DAYS: Range<i32> = 2_440_588 - 106_751..2_440_588 + 106_751;

/// Where a column's pages are. Some writers give 0 for a dictionary that is not there.
pub(super) fn span(chunk: &ColumnChunkMetaData) -> Range<u64> {
    let start =
        chunk.dictionary_page_offset().filter(|at| *at > 0).unwrap_or(chunk.data_page_offset())
            as u64;
    start..start.saturating_add(chunk.compressed_size() as u64)
}

/// `end` is where the footer starts.
pub(super) fn decode_metadata(bytes: &[u8], end: u64) -> ParquetResult<ParquetMetaData> {
    let metadata = ParquetMetaDataReader::decode_metadata(bytes).or_else(|error| {
        thrift::without_late_fields(bytes)
            .and_then(|bytes| ParquetMetaDataReader::decode_metadata(&bytes).ok())
            .ok_or(error)
    })?;
    if has_short_chunks(metadata.file_metadata()) {
        with_whole_chunks(metadata, end)
    } else {
        Ok(metadata)
    }
}

/// Old parquet-mr left the dictionary page's header out of a column's size.
pub(super) fn has_short_chunks(file: &FileMetaData) -> bool {
    let Some(rest) = file.created_by().and_then(|writer| writer.strip_prefix("parquet-mr")) else {
        return false;
    };
    let parts = rest.trim_start_matches(" version ").split(['.', ' ', '-']);
    let version: Vec<u32> = parts.map_while(|part| part.parse().ok()).collect();
    version[..] < [1, 2, 9][..]
}

/// A column ends where the next starts.
fn with_whole_chunks(metadata: ParquetMetaData, end: u64) -> ParquetResult<ParquetMetaData> {
    let mut starts: Vec<u64> = metadata
        .row_groups()
        .iter()
        .flat_map(|group| group.columns())
        .map(|chunk| span(chunk).start)
        .chain([end])
        .collect();
    starts.sort_unstable();
    let mut builder = metadata.into_builder();
    let mut groups = builder.take_row_groups();
    for chunk in groups.iter_mut().flat_map(|group| group.columns_mut()) {
        let start = span(chunk).start;
        if let Some(next) = starts.get(starts.partition_point(|other| *other <= start)) {
            *chunk = chunk
                .clone()
                .into_builder()
                .set_total_compressed_size((next - start) as i64)
                .build()?;
        }
    }
    Ok(builder.set_row_groups(groups).build())
}

/// Spark's timestamps are microseconds, and reach years that nanoseconds do not.
pub(super) fn is_by_spark(file: &FileMetaData) -> bool {
    let is_sparks = file
        .key_value_metadata()
        .into_iter()
        .flatten()
        .any(|entry| entry.key.starts_with("org.apache.spark."));
    // Spark writes all its timestamps in one way, so any nanoseconds in such a file are INT96.
    is_sparks
        && file.schema_descr().columns().iter().any(|leaf| leaf.physical_type() == Type::INT96)
}

pub(super) fn in_microseconds(schema: Schema) -> Schema {
    fn changed(field: &FieldRef) -> FieldRef {
        let data_type = match field.data_type() {
            DataType::Timestamp(TimeUnit::Nanosecond, zone) => {
                DataType::Timestamp(TimeUnit::Microsecond, zone.clone())
            }
            DataType::Struct(children) => DataType::Struct(children.iter().map(changed).collect()),
            DataType::List(item) => DataType::List(changed(item)),
            DataType::Map(entries, is_sorted) => DataType::Map(changed(entries), *is_sorted),
            _ => return field.clone(),
        };
        Arc::new(Field::clone(field).with_data_type(data_type))
    }
    Schema { fields: schema.fields().iter().map(changed).collect(), ..schema }
}

/// The decoder would let an INT96 timestamp wrap around.
pub(super) fn check_nanoseconds(page: &Page, column: &ColumnDescriptor) -> Result<()> {
    let values = match page {
        Page::DictionaryPage { buf, .. } => buf.clone(),
        _ if page.encoding() == Encoding::PLAIN => hybrid::split_page(page, column)?.1,
        _ => return Ok(()),
    };
    let (timestamps, _) = values.as_chunks::<12>();
    let fits =
        |&[.., a, b, c, d]: &[u8; 12]| NANOSECOND_DAYS.contains(&i32::from_le_bytes([a, b, c, d]));
    match timestamps.iter().all(fits) {
        true => Ok(()),
        false => Err(Error::data(format!(
            "column {} has a timestamp outside the years 1678 to 2261, which nanoseconds cannot hold (leave the column out)",
            column.path()
        ))),
    }
}
