//! Gathers rows into the groups that are encoded at once, each of one partition.

use std::collections::{BTreeMap, VecDeque};

use arrow_array::{RecordBatch, UInt32Array};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_row::{RowConverter, SortField};
use arrow_select::take::take_record_batch;

use crate::dataset::folder as partition_folder;
use crate::error::Result;
use crate::formats::slices;

/// Over all partitions. It is not `memory`, which must not change the files.
const MOST_PENDING_BYTES: usize = 80 << 20;

#[derive(Default)]
pub(super) struct Group {
    /// The partition's path with a slash at its end, or nothing.
    pub folder: String,
    pub batches: Vec<RecordBatch>,
    pub bytes: usize,
}

pub(super) struct Groups<I> {
    batches: I,
    /// The places of the columns that become folders.
    keys: Vec<usize>,
    group_bytes: usize,
    pending: BTreeMap<String, Group>,
    pending_bytes: usize,
    ready: VecDeque<Group>,
}

impl<I: Iterator<Item = Result<RecordBatch>>> Groups<I> {
    pub fn new(batches: I, keys: Vec<usize>, group_bytes: usize) -> Self {
        Self {
            batches,
            keys,
            group_bytes,
            pending: BTreeMap::new(),
            pending_bytes: 0,
            ready: VecDeque::new(),
        }
    }

    fn split(&self, batch: RecordBatch) -> Result<Vec<(String, RecordBatch)>> {
        if self.keys.is_empty() {
            return Ok(vec![(String::new(), batch)]);
        }
        let rows = self.rows_by_folder(&batch)?;
        let stored = batch.project(&Vec::from_iter(
            (0..batch.num_columns()).filter(|column| !self.keys.contains(column)),
        ))?;
        rows.into_iter()
            .map(|(folder, rows)| {
                Ok((folder, take_record_batch(&stored, &UInt32Array::from(rows))?))
            })
            .collect()
    }

    /// A folder's name is worked out once for each distinct key, and not for each row.
    fn rows_by_folder(&self, batch: &RecordBatch) -> Result<BTreeMap<String, Vec<u32>>> {
        let keys = batch.project(&self.keys)?;
        let fields = keys.columns().iter().map(|column| SortField::new(column.data_type().clone()));
        let comparable = RowConverter::new(fields.collect())?.convert_columns(keys.columns())?;
        let mut rows_by_key = foldhash::HashMap::<_, Vec<u32>>::default();
        for (key, row) in comparable.iter().zip(0..) {
            rows_by_key.entry(key).or_default().push(row);
        }
        let mut rows_by_folder = BTreeMap::<String, Vec<u32>>::new();
        for rows in rows_by_key.into_values() {
            let all =
                rows_by_folder.entry(folder_of(&keys.slice(rows[0] as usize, 1))?).or_default();
            all.extend(rows);
            // Unlike keys can share a name, as NaNs do.
            all.sort_unstable();
        }
        Ok(rows_by_folder)
    }

    fn add(&mut self, folder: String, mut batch: RecordBatch) {
        while batch.num_rows() > 0 {
            let group = self
                .pending
                .entry(folder.clone())
                .or_insert_with(|| Group { folder: folder.clone(), ..Group::default() });
            let fitting = slices::rows_within(&batch, self.group_bytes.saturating_sub(group.bytes))
                .max(group.batches.is_empty().into());
            if fitting > 0 {
                let piece = batch.slice(0, fitting);
                // A tiny batch holds more than its values.
                let bytes = slices::batch_bytes(&piece) + 256 * piece.num_columns();
                group.batches.push(piece);
                group.bytes += bytes;
                self.pending_bytes += bytes;
            }
            batch = batch.slice(fitting, batch.num_rows() - fitting);
            if batch.num_rows() > 0 {
                self.release(&folder);
            }
        }
        while self.pending_bytes > MOST_PENDING_BYTES
            && let Some(largest) = self.pending.values().max_by_key(|group| group.bytes)
        {
            self.release(&largest.folder.clone());
        }
    }

    fn release(&mut self, folder: &str) {
        if let Some(group) = self.pending.remove(folder) {
            self.pending_bytes -= group.bytes;
            self.ready.push_back(group);
        }
    }
}

/// The path for one row of keys.
fn folder_of(keys: &RecordBatch) -> Result<String> {
    let format = FormatOptions::new().with_display_error(false);
    let mut folder = String::new();
    for (field, column) in keys.schema_ref().fields().iter().zip(keys.columns()) {
        let value = match column.logical_null_count() {
            0 => Some(ArrayFormatter::try_new(column, &format)?.value(0).try_to_string()?),
            _ => None,
        };
        folder.push_str(&partition_folder(field.name(), value.as_deref()));
        folder.push('/');
    }
    Ok(folder)
}

impl<I: Iterator<Item = Result<RecordBatch>>> Iterator for Groups<I> {
    type Item = Result<Group>;

    fn next(&mut self) -> Option<Result<Group>> {
        while self.ready.is_empty() {
            match self.batches.next().map(|batch| self.split(batch?)) {
                Some(Ok(parts)) => {
                    parts.into_iter().for_each(|(folder, batch)| self.add(folder, batch))
                }
                Some(Err(error)) => return Some(Err(error)),
                None => return self.pending.pop_first().map(|(_, group)| Ok(group)),
            }
        }
        self.ready.pop_front().map(Ok)
    }
}
