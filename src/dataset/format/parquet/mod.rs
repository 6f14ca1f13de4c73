//! Parquet. A block is a row group.

mod footer;
mod pages;

use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchOptions};
use arrow_schema::{DataType, Field, Fields, Schema, SchemaRef};
pub(super) use footer::Footers;
use pages::RowGroup;
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use parquet::arrow::{ProjectionMask, parquet_to_arrow_field_levels};

use super::{Config, slices};
use crate::dataset::part::{Block, Chunks, Reader, Request};
use crate::error::{At, Error, Result, from_parquet};
use crate::storage::File;

const MOST_BATCH_ROWS: usize = 1 << 16;

pub(super) struct Parquet {
    pub file: File,
    pub config: Arc<Config>,
}

impl Reader for Parquet {
    fn blocks(&self) -> Result<Vec<Block>> {
        let footer = self.config.footers.of(&self.file)?;
        let groups =
            footer.metadata.row_groups().iter().zip(0..).filter(|(group, _)| group.num_rows() > 0);
        Ok(groups
            .map(|(group, index)| {
                Block::new(
                    index,
                    group.compressed_size().max(0) as u64,
                    Some(group.num_rows() as u64),
                )
            })
            .collect())
    }

    fn schema(&self) -> Result<SchemaRef> {
        Ok(self.config.footers.of(&self.file)?.schema.clone())
    }

    fn read(&self, block: &Block, request: &Arc<Request>) -> Result<Chunks> {
        let footer = self.config.footers.of(&self.file)?;
        let group =
            RowGroup::new(self.file.open()?, footer, block.start as usize, request.buffers.clone());
        let stored_per_row = block.bytes as f64 / group.rows() as f64;
        Ok(slices::chunks(
            decode(&group, &request.schema, request.batch_bytes)?,
            request,
            stored_per_row,
        ))
    }
}

type Batches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

/// Those of the wanted columns that the file has.
fn decode(group: &RowGroup, wanted: &Schema, batch_bytes: usize) -> Result<Batches> {
    let (fields, descriptor) = (group.footer.schema.fields(), group.metadata().schema_descr());
    let roots: Vec<usize> = (0..fields.len())
        .filter(|&root| wanted.fields().find(fields[root].name()).is_some())
        .collect();
    let rows = group.rows();
    if roots.is_empty() {
        let empty = move |start: usize| {
            let count =
                RecordBatchOptions::new().with_row_count(Some(MOST_BATCH_ROWS.min(rows - start)));
            Ok(RecordBatch::try_new_with_options(Arc::new(Schema::empty()), Vec::new(), &count)?)
        };
        return Ok(Box::new((0..rows).step_by(MOST_BATCH_ROWS).map(empty)));
    }
    let mask = ProjectionMask::roots(descriptor, roots);
    let columns =
        group.metadata().columns().iter().enumerate().filter(|(leaf, _)| mask.leaf_included(*leaf));
    let bytes = columns.map(|(_, column)| {
        // Dictionaries and runs make a column smaller in the file than in memory.
        let plain = column
            .num_values()
            .saturating_mul(4)
            .saturating_add(column.unencoded_byte_array_data_bytes().unwrap_or(0));
        column.uncompressed_size().max(plain).max(0) as f64
    });
    let batch_rows = ((batch_bytes as f64 * rows as f64 / bytes.sum::<f64>()) as usize)
        .clamp(1, MOST_BATCH_ROWS);
    let levels = parquet_to_arrow_field_levels(descriptor, mask, Some(&as_views(fields)))
        .map_err(from_parquet)?;
    let mut reader =
        ParquetRecordBatchReader::try_new_with_row_groups(&levels, group, batch_rows, None)
            .map_err(from_parquet)?;

    let (index, mut read) = (group.index, 0);
    Ok(Box::new(std::iter::from_fn(move || {
        let batch = reader.next().transpose().map_err(pages::restore_error).and_then(|batch| {
            read += batch.as_ref().map_or(0, RecordBatch::num_rows);
            match read > rows || (batch.is_none() && read < rows) {
                true => Err(Error::data(format!("it should have {rows} rows, but has {read}"))),
                false => Ok(batch),
            }
        });
        batch.at(format_args!("row group {index}")).transpose()
    })))
}

/// Views point into the pages: no copy, and no offset to overflow.
fn as_views(fields: &Fields) -> Fields {
    let as_view = |field: &Arc<Field>| match field.data_type() {
        DataType::Utf8 | DataType::LargeUtf8 => {
            Arc::new(Field::clone(field).with_data_type(DataType::Utf8View))
        }
        DataType::Binary | DataType::LargeBinary => {
            Arc::new(Field::clone(field).with_data_type(DataType::BinaryView))
        }
        _ => field.clone(),
    };
    fields.iter().map(as_view).collect()
}
