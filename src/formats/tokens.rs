//! Token shards as rows of `tokens`: a sequence each where there is an index, else 2,048 ids. A block is a shard.

use std::sync::Arc;

use arrow_array::{Int32Array, LargeListArray, RecordBatch};
use arrow_buffer::OffsetBuffer;
use arrow_schema::{DataType, Field, Schema, SchemaRef};

use super::reader::{Block, Chunk, Chunks, Reader, Visit};
use crate::error::{At, Result};
use crate::shards::{ShardSet, widen};
use crate::sql::rows_alone;

const UNINDEXED_ROW: usize = 2048;

pub(crate) struct Tokens(pub Arc<ShardSet>);

fn item() -> Arc<Field> {
    Arc::new(Field::new_list_field(DataType::Int32, false))
}

impl Reader for Tokens {
    fn blocks(&self) -> Result<Vec<Block>> {
        Ok((0..)
            .zip(&self.0.shards)
            .filter(|(_, shard)| shard.tokens > 0)
            .map(|(number, shard)| Block::new(number, shard.bytes, None))
            .collect())
    }

    fn schema(&self) -> Result<SchemaRef> {
        Ok(Arc::new(Schema::new(vec![Field::new("tokens", DataType::LargeList(item()), false)])))
    }

    fn version(&self) -> String {
        self.0.digest.to_string()
    }

    fn read(&self, block: &Block, visit: &Visit) -> Result<Chunks> {
        let set = self.0.clone();
        let number = block.start as usize;
        let request = visit.request.clone();
        let schema = self.schema()?;
        let shard = &set.shards[number];
        let starts = shard.index()?.map_or_else(
            || (0..shard.tokens).step_by(UNINDEXED_ROW).skip(1).collect(),
            |index| index.starts_within(0..shard.tokens),
        );
        let file = shard.open()?;
        let mut ends = starts.into_iter().chain([shard.tokens]).peekable();
        let mut start = 0;
        Ok(Box::new(std::iter::from_fn(move || {
            let first = start;
            let mut offsets = vec![0];
            while let Some(end) =
                ends.next_if(|_| start == first || 4 * (start - first) < request.batch_bytes as u64)
            {
                offsets.push((end - first) as i64);
                start = end;
            }
            let shard = &set.shards[number];
            let rows = offsets.len() - 1;
            let span = shard.span(first..start);
            let mut ids = Vec::new();
            let decode = || {
                if request.schema.fields().is_empty() {
                    return Ok(rows_alone(rows));
                }
                ids.resize((start - first) as usize, 0);
                widen::<i32>(
                    &file.read(span.clone(), &request.buffers).at(&shard.location)?,
                    shard.width,
                    &mut ids,
                );
                let lists = LargeListArray::try_new(
                    item(),
                    OffsetBuffer::new(offsets.into()),
                    Arc::new(Int32Array::from(ids)),
                    None,
                )?;
                Ok(RecordBatch::try_new(schema.clone(), vec![Arc::new(lists)])?)
            };
            (rows > 0).then(decode).map(|batch: Result<RecordBatch>| {
                Ok(Chunk::ready(batch?, 4 * (start - first) as usize, span.end - span.start))
            })
        })))
    }
}
