//! Batches to the bytes of a format. It holds no state, so any thread may run it.

use std::io::Write;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Field, FieldRef, Fields, Schema, SchemaRef};
use parquet::arrow::arrow_writer::ArrowColumnChunk;

use super::csv::Csv;
use super::json;
use super::row_groups::RowGroups;
use super::style::{Format, Style};
use crate::error::{Error, ErrorKind, Result, catch};
use crate::formats::slices;
use crate::runtime::{Buffers, Isa};
use crate::schema::{conform, mixed};

/// Only a huge row makes a group larger than this.
const HUGE_GROUP_BYTES: usize = 48 << 20;

pub(crate) struct Encoder {
    pub style: Style,
    /// As the file holds it.
    pub(super) schema: SchemaRef,
    isa: Isa,
    csv: Option<Csv>,
    row_groups: Option<RowGroups>,
}

pub(crate) struct Encoded {
    pub rows: u64,
    pub(super) content: Content,
}

pub(super) enum Content {
    /// Whole lines, compressed on their own.
    Text(Vec<u8>),
    RowGroup(Vec<ArrowColumnChunk>),
    Batches(Vec<RecordBatch>),
}

impl Encoder {
    /// Refuses columns that the format cannot hold.
    pub fn new(style: Style, schema: &SchemaRef) -> Result<Arc<Self>> {
        let fields: Fields =
            schema.fields().iter().map(|field| as_stored(field, style.format)).collect();
        let schema = Arc::new(Schema::new_with_metadata(fields, schema.metadata().clone()));
        let csv = match style.format {
            Format::Csv => Some(Csv::new(b',', style.clone())),
            Format::Tsv => Some(Csv::new(b'\t', style.clone())),
            _ => None,
        };
        let mut encoder = Self { style, schema, isa: Isa::choose()?, csv, row_groups: None };
        let checked = catch(ErrorKind::InvalidData, || {
            if encoder.style.format == Format::Parquet {
                encoder.row_groups = Some(RowGroups::new(&encoder.schema, &encoder.style)?);
            }
            encoder.encode([RecordBatch::new_empty(encoder.schema.clone())])
        });
        let format = encoder.style.format.name();
        checked.map_err(|error| {
            Error::argument(format!(
                "cannot write {format}: {error} (leave the column out, or choose another format)"
            ))
        })?;
        Ok(Arc::new(encoder))
    }

    /// How much to encode at once: for Parquet, a row group.
    pub fn group_bytes(&self) -> usize {
        if self.style.format == Format::Parquet { 32 << 20 } else { 1 << 20 }
    }

    /// Batches that it owns are freed as soon as it has read them.
    pub fn encode(&self, batches: impl AsRef<[RecordBatch]>) -> Result<Encoded> {
        let rows = batches.as_ref().iter().map(|batch| batch.num_rows() as u64).sum();
        if self.style.format.is_text() {
            let mut text = Vec::new();
            for batch in batches.as_ref() {
                self.lines(batch, 0..batch.num_rows(), &mut text, |_| {})?;
            }
            drop(batches);
            return self.text(text, rows);
        }
        let conformed = |batch| conform(batch, &self.schema, &Buffers::new(0));
        let own = batches.as_ref().iter().map(conformed).collect::<Result<Vec<_>>>()?;
        drop(batches);
        let Some(row_groups) = &self.row_groups else {
            return Ok(Encoded { rows, content: Content::Batches(own) });
        };
        let chunks = match own.iter().map(slices::batch_bytes).sum::<usize>() > HUGE_GROUP_BYTES {
            true => RowGroups::frugal(&self.schema, &self.style)?.encode(own),
            false => row_groups.encode(own),
        };
        Ok(Encoded { rows, content: Content::RowGroup(chunks?) })
    }

    /// In a text format, appends a line for each of these rows, and tells `ended` where it ends.
    pub fn lines(
        &self,
        batch: &RecordBatch,
        rows: impl Iterator<Item = usize>,
        out: &mut Vec<u8>,
        ended: impl FnMut(usize),
    ) -> Result<()> {
        match &self.csv {
            Some(csv) => csv.lines(batch, rows, self.isa, out, ended),
            None => json::lines(batch, rows, self.isa, out, ended),
        }
    }

    pub(super) fn header(&self) -> Result<Encoded> {
        self.text(self.csv.as_ref().map(|csv| csv.header(&self.schema)).unwrap_or_default(), 0)
    }

    /// Whether lines go into the file as they are.
    pub fn is_plain_text(&self) -> bool {
        self.style.format.is_text() && self.style.compression == "none"
    }

    /// In each of these compressions, whole streams may follow one another in a file.
    pub fn text(&self, lines: Vec<u8>, rows: u64) -> Result<Encoded> {
        let packed = match &*self.style.compression {
            "gzip" => {
                let mut member =
                    flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::new(4));
                member.write_all(&lines).and_then(|()| member.finish())?
            }
            "zstd" => {
                let mut frame = zstd::bulk::Compressor::new(zstd::DEFAULT_COMPRESSION_LEVEL)?;
                frame.include_checksum(true).and_then(|()| frame.compress(&lines))?
            }
            "xz" => {
                let mut stream = liblzma::write::XzEncoder::new(Vec::new(), 1);
                stream.write_all(&lines).and_then(|()| stream.finish())?
            }
            "bzip2" => {
                let mut stream =
                    bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::best());
                stream.write_all(&lines).and_then(|()| stream.finish())?
            }
            _ => lines,
        };
        Ok(Encoded { rows, content: Content::Text(packed) })
    }
}

impl Encoded {
    /// About what it adds to a file.
    pub fn bytes(&self) -> u64 {
        match &self.content {
            Content::Text(text) => text.len() as u64,
            Content::RowGroup(chunks) => {
                chunks.iter().map(|chunk| chunk.close().bytes_written).sum()
            }
            Content::Batches(batches) => {
                batches.iter().map(slices::batch_bytes).sum::<usize>() as u64
            }
        }
    }
}

/// A column in the type that a format can hold it in.
fn as_stored(field: &FieldRef, format: Format) -> FieldRef {
    let inner = |field: &FieldRef| as_stored(field, format);
    let data_type = match field.data_type() {
        // An Arrow file has one dictionary for all batches, and ours differ from batch to batch.
        DataType::Dictionary(_, values) if format == Format::Arrow => (**values).clone(),
        DataType::Struct(children) if children.is_empty() && format == Format::Parquet => {
            return Arc::new(mixed::json_field(field.name()));
        }
        DataType::Struct(children) => DataType::Struct(children.iter().map(inner).collect()),
        DataType::List(item) => DataType::List(inner(item)),
        DataType::LargeList(item) => DataType::LargeList(inner(item)),
        DataType::FixedSizeList(item, len) => DataType::FixedSizeList(inner(item), *len),
        DataType::Map(entries, is_sorted) => DataType::Map(inner(entries), *is_sorted),
        _ => return field.clone(),
    };
    Arc::new(Field::clone(field).with_data_type(data_type))
}
