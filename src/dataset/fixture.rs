//! A small seeded corpus in files, for the tests of this folder.

use std::fs::{self, File};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use parquet::arrow::ArrowWriter;
use tempfile::TempDir;

use super::handle::Dataset;
use super::read::Reading;
use super::rows::Rows;
use crate::options::{Options, Task};
use crate::runtime::Context;
use crate::runtime::random::hash;

pub const ROWS: u64 = 1000;
/// Where each file begins, and then the end.
const FILE_STARTS: [u64; 6] = [0, 310, 311, 450, 900, ROWS];
const GROUP_ROWS: usize = 64;

/// The column `n` of a row is its id, and `key` is this number below 100.
pub fn key(n: u64) -> u64 {
    hash(7, n) % 100
}

/// The column `text`, which rows of one key share.
pub fn text(n: u64) -> String {
    "x".repeat(1 + key(n) as usize)
}

pub struct Corpus(pub TempDir);

impl Corpus {
    /// Its footers tell the rows of its many blocks.
    pub fn parquet() -> Self {
        let folder = TempDir::new().unwrap();
        for (number, ends) in FILE_STARTS.windows(2).enumerate() {
            let rows = ends[0]..ends[1];
            let numbers = Int64Array::from_iter_values(rows.clone().map(|n| n as i64));
            let keys = Int64Array::from_iter_values(rows.clone().map(|n| key(n) as i64));
            let texts = StringArray::from_iter_values(rows.map(text));
            let columns: [(&str, ArrayRef); 3] =
                [("n", Arc::new(numbers)), ("key", Arc::new(keys)), ("text", Arc::new(texts))];
            let batch = RecordBatch::try_from_iter(columns).unwrap();
            let file = File::create(folder.path().join(format!("{number}.parquet"))).unwrap();
            let mut writer = ArrowWriter::try_new(file, batch.schema(), None).unwrap();
            for start in (0..batch.num_rows()).step_by(GROUP_ROWS) {
                let len = GROUP_ROWS.min(batch.num_rows() - start);
                writer.write(&batch.slice(start, len)).unwrap();
                writer.flush().unwrap();
            }
            writer.close().unwrap();
        }
        Self(folder)
    }

    /// Its rows must be counted.
    pub fn json_lines() -> Self {
        let folder = TempDir::new().unwrap();
        let line = |n| serde_json::json!({ "n": n, "key": key(n), "text": text(n) }).to_string();
        for (number, ends) in FILE_STARTS.windows(2).enumerate() {
            let lines: Vec<String> = (ends[0]..ends[1]).map(line).collect();
            fs::write(folder.path().join(format!("{number}.jsonl")), lines.join("\n")).unwrap();
        }
        Self(folder)
    }

    pub fn both() -> [Self; 2] {
        [Self::parquet(), Self::json_lines()]
    }

    pub fn open(&self, given: &[(&str, &str)]) -> Dataset {
        Dataset::open(&[self.0.path().to_str().unwrap()], &options(given)).unwrap()
    }
}

pub fn options(given: &[(&str, &str)]) -> Options {
    let mut options = Options::new();
    for (name, value) in given {
        options = options.set(name, value);
    }
    options
}

/// All columns, in batches of a few dozen rows.
pub fn read(dataset: &Dataset, task: Option<Task>, context: &Context) -> Vec<Rows> {
    let reading = Reading {
        blocks: dataset.blocks_of(task, context).unwrap(),
        columns: dataset.all_columns().unwrap(),
        batch_bytes: 2048,
        row_ids: true,
    };
    dataset.read(reading, context, || Ok).unwrap().map(Result::unwrap).collect()
}

pub fn row_ids(read: &[Rows]) -> Vec<u64> {
    let mut ids = Vec::new();
    for rows in read {
        ids.extend((0..rows.batch.num_rows()).map(|row| rows.row_id(row)));
    }
    ids
}

pub fn integers(read: &[Rows], column: &str) -> Vec<u64> {
    let mut values = Vec::new();
    for rows in read {
        let array = arrow_cast::cast(&rows.batch[column], &arrow_schema::DataType::Int64).unwrap();
        values.extend(array.as_primitive::<Int64Type>().values().iter().map(|&value| value as u64));
    }
    values
}
