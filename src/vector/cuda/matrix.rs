//! A caller's matrix on a card.

use std::sync::Arc;

use arrow_schema::DataType;

use super::card::{Card, Memory};
use super::queue::{Queue, THREADS};
use super::search::arguments;
use crate::error::{Error, Result};

/// In the order in which `gather_rows` counts them.
const TYPES: [DataType; 5] =
    [DataType::Float16, DataType::Float32, DataType::Float64, DataType::Int8, DataType::UInt8];

#[derive(Clone)]
pub(crate) struct CardMatrix {
    pub card: &'static Card,
    address: u64,
    item: usize,
    pub rows: u64,
    pub dim: usize,
    _owner: Arc<dyn Send + Sync>,
}

impl CardMatrix {
    /// # Safety
    /// Card `ordinal` has the dense numbers of this shape at `address`, for as long as `owner` lives.
    pub unsafe fn new(
        ordinal: u32,
        address: u64,
        item: &DataType,
        shape: &[u64],
        owner: Arc<dyn Send + Sync>,
    ) -> Result<Self> {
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
        Ok(Self { card, address, item, rows, dim: dim as usize, _owner: owner })
    }

    pub fn gather(&self, queue: &mut Queue, row_ids: &[u64], to: &Memory) -> Result<()> {
        assert!(
            4 * row_ids.len() * self.dim <= to.bytes && row_ids.iter().all(|row| *row < self.rows)
        );
        let chosen = self.card.memory(size_of_val(row_ids))?;
        let blocks = row_ids.len().div_ceil(THREADS / 32);
        let all = arguments![self.address, self.item, chosen, row_ids.len(), self.dim, *to];
        // SAFETY: the rows and the room were just checked.
        queue
            .upload(row_ids, &chosen)
            .and_then(|()| unsafe { queue.launch("gather_rows", blocks, all) })
            .and(queue.wait())
    }
}
