//! Batches in the caller's memory as a part. A block is a batch.

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;

use super::reader::{Block, Chunks, Reader, Visit};
use super::slices;
use crate::error::Result;

pub(crate) struct Memory {
    pub schema: SchemaRef,
    pub batches: Vec<RecordBatch>,
}

impl Reader for Memory {
    fn blocks(&self) -> Result<Vec<Block>> {
        let filled = (0..).zip(&self.batches).filter(|(_, batch)| batch.num_rows() > 0);
        Ok(filled
            .map(|(number, batch)| {
                Block::new(number, slices::batch_bytes(batch) as u64, Some(batch.num_rows() as u64))
            })
            .collect())
    }

    fn schema(&self) -> Result<SchemaRef> {
        Ok(self.schema.clone())
    }

    fn is_in_place(&self) -> Result<bool> {
        Ok(true)
    }

    fn read(&self, block: &Block, visit: &Visit) -> Result<Chunks> {
        Ok(slices::chunks(
            std::iter::once(Ok(self.batches[block.start as usize].clone())),
            &visit.request,
            0.0,
        ))
    }
}
