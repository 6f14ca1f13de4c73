//! Batches to the column chunks of a Parquet row group, and the file that takes them.

use std::io::Write;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{Fields, Schema, SchemaRef};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{ArrowColumnChunk, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::basic::{Compression, Encoding};
use parquet::file::properties::{
    EnabledStatistics, WriterProperties, WriterPropertiesBuilder, WriterVersion,
};
use parquet::file::writer::SerializedFileWriter;

use super::style::Style;
use crate::error::{Result, from_parquet};

/// An open column writer holds about 100 kB, so a wide table is encoded a band of columns at a time.
const BAND_COLUMNS: usize = 128;

pub(super) struct RowGroups {
    bands: Vec<Band>,
}

struct Band {
    fields: Fields,
    factory: ArrowRowGroupWriterFactory,
}

impl RowGroups {
    pub fn new(schema: &Schema, style: &Style) -> Result<Self> {
        Self::with(schema, &compressed(WriterProperties::builder(), style))
    }

    /// For a huge value, of which bounds, a dictionary and a page of version 1 would each take copies.
    pub fn frugal(schema: &Schema, style: &Style) -> Result<Self> {
        let properties = WriterProperties::builder()
            .set_statistics_enabled(EnabledStatistics::None)
            .set_dictionary_enabled(false)
            .set_writer_version(WriterVersion::PARQUET_2_0)
            .set_encoding(Encoding::PLAIN)
            // The page is compressed only once the batch is freed.
            .set_data_page_size_limit(1 << 30);
        Self::with(schema, &compressed(properties, style))
    }

    fn with(schema: &Schema, properties: &WriterProperties) -> Result<Self> {
        let mut bands = Vec::new();
        for fields in schema.fields().chunks(BAND_COLUMNS).map(Fields::from) {
            let own = Arc::new(Schema::new(fields.clone()));
            let (_, factory) = writer(std::io::sink(), own, properties.clone())?;
            bands.push(Band { fields, factory });
        }
        Ok(Self { bands })
    }

    /// Each array is freed as soon as it is read.
    pub fn encode(&self, batches: Vec<RecordBatch>) -> Result<Vec<ArrowColumnChunk>> {
        let mut columns: Vec<_> =
            batches.into_iter().map(|batch| batch.into_parts().1.into_iter()).collect();
        let mut chunks = Vec::new();
        for band in &self.bands {
            chunks.extend(band.encode(&mut columns).map_err(from_parquet)?);
        }
        Ok(chunks)
    }
}

impl Band {
    /// Takes its columns from the front of each batch's.
    fn encode(
        &self,
        batches: &mut [impl Iterator<Item = ArrayRef>],
    ) -> parquet::errors::Result<Vec<ArrowColumnChunk>> {
        let mut writers = self.factory.create_column_writers(0)?;
        for columns in batches {
            let mut writers = writers.iter_mut();
            for (field, column) in self.fields.iter().zip(columns) {
                for (leaf, writer) in compute_leaves(field, &column)?.iter().zip(&mut writers) {
                    writer.write(leaf)?;
                }
            }
        }
        writers.into_iter().map(|writer| writer.close()).collect()
    }
}

pub(super) fn parquet_file<W: Write + Send>(
    sink: W,
    schema: &SchemaRef,
    style: &Style,
) -> Result<SerializedFileWriter<W>> {
    let (file, _) = writer(sink, schema.clone(), compressed(WriterProperties::builder(), style))?;
    Ok(file)
}

fn writer<W: Write + Send>(
    sink: W,
    schema: SchemaRef,
    properties: WriterProperties,
) -> Result<(SerializedFileWriter<W>, ArrowRowGroupWriterFactory)> {
    ArrowWriter::try_new(sink, schema, Some(properties))
        .and_then(ArrowWriter::into_serialized_writer)
        .map_err(from_parquet)
}

fn compressed(properties: WriterPropertiesBuilder, style: &Style) -> WriterProperties {
    let compression = match &*style.compression {
        "snappy" => Compression::SNAPPY,
        "gzip" => Compression::GZIP(Default::default()),
        "zstd" => Compression::ZSTD(Default::default()),
        "lz4" => Compression::LZ4_RAW,
        "brotli" => Compression::BROTLI(Default::default()),
        _ => Compression::UNCOMPRESSED,
    };
    properties.set_compression(compression).build()
}
