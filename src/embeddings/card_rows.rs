//! A matrix on a card as a dataset. `assign` on that card reads it where it lies; other jobs copy rows to the host.

use std::sync::Arc;

use arrow_array::{Float32Array, RecordBatchIterator, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};

use crate::dataset::Dataset;
use crate::error::Result;
use crate::formats::{Source, matrix};
use crate::options::Options;
use crate::vector::cuda::{CardMatrix, Queue};

const PART_ROWS: u64 = 1 << 18;
const COPIED_BYTES: usize = 16 << 20;

impl CardMatrix {
    pub fn into_dataset(self, options: &Options) -> Result<Dataset> {
        Ok(Dataset::from_source(self.clone(), options)?.with_origin(Arc::new(self)))
    }

    fn copied(&self, row_ids: Vec<u64>) -> Result<Box<dyn RecordBatchReader + Send>> {
        let own = self.clone();
        let step = (COPIED_BYTES / 4 / self.dim).clamp(1, row_ids.len().max(1));
        let mut queue = Queue::new(self.card, 4 * step * self.dim)?;
        let room = self.card.memory(4 * step * self.dim)?;
        let batches = (0..row_ids.len()).step_by(step).map(move |start| {
            let chosen = &row_ids[start..row_ids.len().min(start + step)];
            let values = own
                .gather(&mut queue, chosen, &room)
                .and_then(|()| queue.downloaded::<f32>(&room, chosen.len() * own.dim));
            values
                .and_then(|values| {
                    matrix::batch(Arc::new(Float32Array::from(values)), &[own.dim as u64])
                })
                .map_err(|error| ArrowError::ExternalError(error.into()))
        });
        Ok(Box::new(RecordBatchIterator::new(batches, self.schema()?)))
    }
}

impl Source for CardMatrix {
    fn schema(&self) -> Result<SchemaRef> {
        Ok(matrix::batch(Arc::new(Float32Array::from(Vec::<f32>::new())), &[self.dim as u64])?
            .schema())
    }

    fn parts(&self) -> Result<Vec<u64>> {
        Ok((0..self.rows)
            .step_by(PART_ROWS as usize)
            .map(|start| PART_ROWS.min(self.rows - start))
            .collect())
    }

    fn read(&self, part: usize, _: &[&str]) -> Result<Box<dyn RecordBatchReader + Send>> {
        self.copied((part as u64 * PART_ROWS..self.rows).take(PART_ROWS as usize).collect())
    }

    fn take(
        &self,
        part: usize,
        rows: &[u64],
        _: &[&str],
    ) -> Result<Option<Box<dyn RecordBatchReader + Send>>> {
        self.copied(rows.iter().map(|row| part as u64 * PART_ROWS + row).collect()).map(Some)
    }
}
