//! A caller's matrix on a card, as a dataset. `assign` on that card reads it where it lies; other jobs copy rows to the host.

use std::sync::Arc;

use arrow_array::{Float32Array, RecordBatchIterator, RecordBatchReader};
use arrow_schema::{ArrowError, DataType, SchemaRef};

use super::card::{Card, Memory};
use super::queue::{Queue, THREADS};
use super::search::arguments;
use crate::dataset::{Dataset, Source, matrix};
use crate::error::{Error, Result};
use crate::options::Options;

const PART_ROWS: u64 = 1 << 18;
const COPIED_BYTES: usize = 16 << 20;
/// In the order in which `gather_rows` counts them.
const TYPES: [DataType; 5] =
    [DataType::Float16, DataType::Float32, DataType::Float64, DataType::Int8, DataType::UInt8];

#[derive(Clone)]
pub(crate) struct CardMatrix {
    pub(super) card: &'static Card,
    address: u64,
    item: usize,
    rows: u64,
    dim: usize,
    _owner: Arc<dyn Send + Sync>,
}

impl CardMatrix {
    /// # Safety
    /// Card `ordinal` has the dense numbers of this shape at `address`, for as long as `owner` lives.
    pub unsafe fn dataset(
        ordinal: u32,
        address: u64,
        item: &DataType,
        shape: &[u64],
        owner: Arc<dyn Send + Sync>,
        options: &Options,
    ) -> Result<Dataset> {
        let (Some(item), &[rows, dim @ 1..=0x10000]) =
            (TYPES.iter().position(|own| own == item), shape)
        else {
            return Err(Error::argument(
                "a tensor on a card must be a matrix of f16, f32, f64, int8 or uint8, with 1 to 65536 columns",
            ));
        };
        let card = Card::open(ordinal)?;
        // The caller's kernels may still be writing it.
        card.finish_all()?;
        let own = Self { card, address, item, rows, dim: dim as usize, _owner: owner };
        Ok(Dataset::from_source(own.clone(), options)?.with_origin(Arc::new(own)))
    }

    pub(super) fn gather(&self, queue: &mut Queue, row_ids: &[u64], to: &Memory) -> Result<()> {
        assert!(
            4 * row_ids.len() * self.dim <= to.bytes && row_ids.iter().all(|row| *row < self.rows)
        );
        let chosen = self.card.memory(size_of_val(row_ids))?;
        let (blocks, all) = (
            row_ids.len().div_ceil(THREADS / 32),
            arguments![self.address, self.item, chosen, row_ids.len(), self.dim, *to],
        );
        // SAFETY: the rows and the room were just checked.
        queue
            .upload(row_ids, &chosen)
            .and_then(|()| unsafe { queue.launch("gather_rows", blocks, all) })
            .and(queue.wait())
    }

    fn copied(&self, row_ids: Vec<u64>) -> Result<Box<dyn RecordBatchReader + Send>> {
        let (own, step) =
            (self.clone(), (COPIED_BYTES / 4 / self.dim).clamp(1, row_ids.len().max(1)));
        let (mut queue, room) =
            (Queue::new(self.card, 4 * step * self.dim)?, self.card.memory(4 * step * self.dim)?);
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
