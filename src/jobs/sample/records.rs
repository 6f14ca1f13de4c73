//! The workers' share: each row's size and place in the order, and its bytes if it may be needed.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, RecordBatch};
use arrow_row::{RowConverter, SortField};
use arrow_schema::{Field, FieldRef, Fields, Schema, SchemaRef};

use crate::dataset::Rows;
use crate::error::{Error, Result};
use crate::output::write::{Encoded, Encoder};
use crate::runtime::random::{Holdout, hash};
use crate::runtime::{Buffers, Context, Faults, lock};
use crate::schema::conform;
use crate::steps::sample::measure::{Measure, group_hashes};

pub(super) const BATCH_BYTES: usize = 1 << 20;
pub(super) const BUCKETS: usize = 1 << 16;

pub(super) fn bucket(key: u64) -> usize {
    (key >> (64 - BUCKETS.ilog2())) as usize
}

/// How a row is held on its way to a file.
pub(super) enum Coding {
    /// Its own line of the input, which is the batch's last column.
    Copied,
    /// Its line of the output.
    Line,
    /// For formats that are written by column.
    Row(RowConverter, SchemaRef),
}

impl Coding {
    pub fn by_row(schema: SchemaRef) -> Result<Self> {
        let converter = RowConverter::new(
            schema.fields().iter().map(|field| SortField::new(field.data_type().clone())).collect(),
        );
        Ok(Self::Row(
            converter.map_err(|error| {
                Error::argument(format!("{error} (leave the column out, or write jsonl)"))
            })?,
            schema,
        ))
    }

    /// Rows that were held one after another, as part of a file.
    pub fn encode(&self, bytes: Vec<u8>, ends: &[usize], encoder: &Encoder) -> Result<Encoded> {
        let Self::Row(converter, schema) = self else {
            return encoder.text(bytes, ends.len() as u64);
        };
        let parser = converter.parser();
        let starts = std::iter::once(&0).chain(ends);
        let columns = converter.convert_rows(
            starts.zip(ends).map(|(&start, &end)| parser.parse(&bytes[start..end])),
        )?;
        // Dictionaries come back as their values.
        let as_held = |(field, column): (&FieldRef, &ArrayRef)| {
            Field::clone(field).with_data_type(column.data_type().clone())
        };
        let fields: Fields = schema.fields().iter().zip(&columns).map(as_held).collect();
        let batch = RecordBatch::try_new(Arc::new(Schema::new(fields)), columns)?;
        encoder.encode([conform(&batch, schema, &Buffers::new(0))?])
    }
}

pub(super) struct Record {
    /// Its place in the shuffled order. No two rows share one.
    pub key: u64,
    pub size: u64,
    /// A hash of its group's value, if that was read.
    pub group: u64,
    pub is_held_out: bool,
    /// Its bytes, if this pass keeps it.
    pub span: Option<Range<usize>>,
}

pub(super) struct Records {
    pub records: Vec<Record>,
    pub bytes: Vec<u8>,
    pub stored: u64,
    pub faults: Faults,
}

/// What all workers of one pass share.
pub(super) struct Recording {
    pub measure: Measure,
    pub text_column: usize,
    /// Whether that column is an expression, which is measured and not written.
    pub has_computed_text: bool,
    /// Whether the last column is that of `balance_by`.
    pub has_groups: bool,
    /// Without it, every key is 0.
    pub shuffle_seed: Option<u64>,
    pub holdout: Holdout,
    /// The rows to keep: those whose keys are in these buckets, and perhaps the held-out ones.
    pub buckets: Range<usize>,
    pub keeps_held_out: bool,
    pub coding: Arc<Coding>,
    pub encoder: Arc<Encoder>,
    pub context: Context,
    /// Fresh memory is slow to touch.
    pub spare: Mutex<Vec<Vec<u8>>>,
}

impl Recording {
    pub fn worker(self: &Arc<Self>) -> impl FnMut(Rows) -> Result<Records> + use<> {
        let shared = self.clone();
        let mut sizer = self.measure.sizer(&self.context);
        move |mut rows| {
            let sizes = sizer.sizes(&rows.batch, shared.text_column)?;
            if shared.has_computed_text {
                rows.batch.remove_column(shared.text_column);
            }
            shared.record(&rows, &sizes)
        }
    }

    pub fn recycle(&self, mut bytes: Vec<u8>) {
        bytes.clear();
        if bytes.capacity() <= 4 * BATCH_BYTES {
            lock(&self.spare).push(bytes);
        }
    }

    fn record(&self, rows: &Rows, sizes: &[u64]) -> Result<Records> {
        let mut records = Vec::with_capacity(rows.batch.num_rows());
        let mut kept = Vec::new();
        for (row, group) in group_hashes(&rows.batch, self.has_groups)?.into_iter().enumerate() {
            let key = self.shuffle_seed.map_or(0, |seed| hash(seed, rows.row_id(row)));
            let is_held_out = self.holdout.takes(rows.row_id(row));
            let is_kept =
                if is_held_out { self.keeps_held_out } else { self.buckets.contains(&bucket(key)) };
            if is_kept {
                kept.push(row);
            }
            records.push(Record { key, size: sizes[row], group, is_held_out, span: None });
        }
        let mut bytes = lock(&self.spare).pop().unwrap_or_default();
        let mut ends = Vec::new();
        match &*self.coding {
            _ if kept.is_empty() => {}
            Coding::Copied => {
                let lines = rows.batch.column(rows.batch.num_columns() - 1).as_binary_view();
                for &row in &kept {
                    bytes.extend_from_slice(lines.value(row));
                    bytes.push(b'\n');
                    ends.push(bytes.len());
                }
            }
            Coding::Row(converter, _) => {
                let all = converter.convert_columns(rows.batch.columns())?;
                for &row in &kept {
                    bytes.extend_from_slice(all.row(row).data());
                    ends.push(bytes.len());
                }
            }
            Coding::Line => {
                self.encoder
                    .lines(&rows.batch, kept.iter().copied(), &mut bytes, |end| ends.push(end))?
            }
        }
        let mut start = 0;
        for (row, end) in kept.into_iter().zip(ends) {
            records[row].span = Some(start..end);
            start = end;
        }
        Ok(Records { records, bytes, stored: rows.stored, faults: rows.faults() })
    }
}
