//! Some columns and some rows of a row group, as batches.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchOptions};
use arrow_buffer::BooleanBuffer;
use arrow_schema::Schema;
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, RowSelection};
use parquet::arrow::{ProjectionMask, parquet_to_arrow_field_levels};
use parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};

use super::errors::restore_error;
use super::footer::Footer;
use super::quirks;
use super::row_group::RowGroup;
use super::vectors::Vectors;
use crate::error::{At, Error, Result, from_parquet};
use crate::formats::reader::Request;
use crate::schema::as_views;
use crate::sql::rows_alone;

const MOST_BATCH_ROWS: usize = 1 << 16;

/// Some of a file's leaf columns, in its order.
pub(super) struct Leaves(pub Vec<usize>);

impl Leaves {
    pub fn of_request(footer: &Footer, request: &Request) -> Self {
        match &request.paths {
            Some(paths) => Self::of_paths(footer, paths),
            None => {
                let names: HashSet<_> =
                    request.schema.fields().iter().map(|field| field.name()).collect();
                Self::matching(footer, |own| names.contains(&own[0]))
            }
        }
    }

    pub fn of_paths(footer: &Footer, paths: &[Vec<String>]) -> Self {
        // A field that this file lacks selects nothing, and reads as null.
        let paths: HashSet<&[String]> = paths.iter().map(Vec::as_slice).collect();
        Self::matching(footer, |own| (1..=own.len()).any(|len| paths.contains(&own[..len])))
    }

    fn matching(footer: &Footer, is_wanted: impl Fn(&[String]) -> bool) -> Self {
        let all = footer.metadata.file_metadata().schema_descr().columns();
        Self((0..all.len()).filter(|&leaf| is_wanted(all[leaf].path().parts())).collect())
    }

    pub fn chunks<'a>(
        &'a self,
        group: &'a RowGroupMetaData,
    ) -> impl Iterator<Item = &'a ColumnChunkMetaData> {
        self.0.iter().map(|&leaf| group.column(leaf))
    }

    pub fn ranges(&self, group: &RowGroupMetaData) -> Vec<Range<u64>> {
        self.chunks(group).map(quirks::span).collect()
    }

    /// About their size in memory.
    pub fn bytes(&self, group: &RowGroupMetaData) -> f64 {
        let bytes = |chunk: &ColumnChunkMetaData| {
            // Dictionaries and runs make a column smaller in the file than in memory.
            let plain = chunk
                .num_values()
                .saturating_mul(4)
                .saturating_add(chunk.unencoded_byte_array_data_bytes().unwrap_or(0));
            chunk.uncompressed_size().max(plain).max(0) as f64
        };
        self.chunks(group).map(bytes).sum()
    }
}

pub(super) fn batches(
    group: RowGroup,
    leaves: &Leaves,
    mask: Option<&BooleanBuffer>,
    batch_bytes: usize,
) -> Result<impl Iterator<Item = Result<RecordBatch>> + Send + use<>> {
    let index = group.index;
    let fitting = batch_bytes as f64 * group.rows() as f64 / leaves.bytes(group.metadata());
    let batch_rows = (fitting as usize).min(group.rows()).clamp(1, MOST_BATCH_ROWS);
    let left = mask.map_or(group.rows(), BooleanBuffer::count_set_bits);
    let leaves = if left == 0 { &[][..] } else { &leaves.0 };
    let selection = mask.map(|mask| {
        RowSelection::from_consecutive_ranges(
            mask.set_slices().map(|(start, end)| start..end),
            mask.len(),
        )
    });
    let group = group.expecting(leaves, selection.as_ref())?;

    let mut vectors = Vec::new();
    let mut others = Vec::new();
    for &leaf in leaves {
        match Vectors::new(&group, leaf, mask)? {
            Some(column) => vectors.push(column),
            None => others.push(leaf),
        }
    }
    let reader =
        (!others.is_empty()).then(|| reader(&group, others, selection, batch_rows)).transpose()?;
    let mut decoder = Decoder { reader, vectors, batch_rows, left };
    Ok(std::iter::from_fn(move || {
        decoder.next_batch().at(format_args!("row group {index}")).transpose()
    }))
}

struct Decoder {
    /// For the columns that are no `vectors`, if there are any.
    reader: Option<ParquetRecordBatchReader>,
    vectors: Vec<Vectors>,
    batch_rows: usize,
    /// The rows that are still to come.
    left: usize,
}

impl Decoder {
    fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        let batch = match &mut self.reader {
            Some(reader) => reader.next().transpose().map_err(restore_error)?,
            None => (self.left > 0).then(|| rows_alone(self.left.min(self.batch_rows))),
        };
        let rows = batch.as_ref().map_or(0, RecordBatch::num_rows);
        let ends_early = rows == 0 && self.left > 0;
        if ends_early || rows > self.left {
            return Err(Error::data("it has other rows than its footer says"));
        }
        self.left -= rows;
        let Some(batch) = batch.filter(|_| rows > 0) else { return Ok(None) };
        let (schema, mut columns, _) = batch.into_parts();
        let mut fields = schema.fields().to_vec();
        for column in &mut self.vectors {
            fields.push(column.field.clone());
            columns.push(column.next(rows)?);
        }
        let schema = Arc::new(Schema::new(fields));
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        Ok(Some(RecordBatch::try_new_with_options(schema, columns, &options)?))
    }
}

fn reader(
    group: &RowGroup,
    leaves: Vec<usize>,
    selection: Option<RowSelection>,
    batch_rows: usize,
) -> Result<ParquetRecordBatchReader> {
    let descriptor = group.metadata().schema_descr();
    let fields = as_views(group.footer.schema.fields());
    let levels = parquet_to_arrow_field_levels(
        descriptor,
        ProjectionMask::leaves(descriptor, leaves),
        Some(&fields),
    )
    .map_err(from_parquet)?;
    ParquetRecordBatchReader::try_new_with_row_groups(&levels, group, batch_rows, selection)
        .map_err(from_parquet)
}
