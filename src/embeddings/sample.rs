//! The valid rows to train on: in memory, or in `temp_dir` if they are too many.

use std::fs;
use std::io::{BufWriter, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use arrow_buffer::Buffer as ArrowBuffer;
use arrow_schema::Schema;

use super::column::VectorColumn;
use super::draw::{Draw, whole};
use crate::dataset::{Dataset, Rows};
use crate::error::{Error, Result};
use crate::runtime::random::Permutation;
use crate::runtime::{Buffer, Buffers, Context, Faults, Isa};
use crate::vector::{Metric, Vectors, admit};

/// Large enough for huge pages, which are far quicker to touch.
const CHUNK_BYTES: usize = 32 << 20;

pub(crate) struct Sample {
    pub dim: usize,
    pub len: usize,
    store: Store,
    context: Context,
    buffers: Buffers,
}

enum Store {
    Memory(Vectors),
    File(fs::File),
}

#[derive(Default)]
pub(super) struct LeftOut {
    pub invalid_rows: u64,
    pub faults: Faults,
}

/// The rows that fit in memory together with what a back end makes of them.
fn rows_in_memory(dim: usize, context: &Context) -> usize {
    (context.memory / 2 / (7 * dim + 64)).max(1)
}

impl Sample {
    pub fn of(rows: Vectors, context: &Context) -> Self {
        Self {
            dim: rows.dim,
            len: rows.len(),
            store: Store::Memory(rows),
            context: context.clone(),
            buffers: Buffers::new(0),
        }
    }

    /// `wanted` valid rows, or all if there are fewer.
    pub(crate) fn draw(
        dataset: &Dataset,
        column: &VectorColumn,
        metric: Metric,
        wanted: u64,
        context: &Context,
    ) -> Result<(Self, LeftOut)> {
        let draw = Draw::new(dataset, context)?;
        let isa = Isa::choose()?;
        let buffers = Buffers::new(context.pipeline_bytes());
        let wanted = wanted.min(draw.total);
        let columns = dataset.columns(Arc::new(Schema::new([column.field.clone()])))?;
        let mut collector =
            Collector::new(column.dim, wanted as usize, dataset.is_in_memory(), context)?;
        let column = column.clone();
        let valid = move |rows: &Rows, chosen: &[usize]| {
            let (vectors, kept) = admit(isa, column.read(rows, chosen)?, metric, &buffers)?;
            Ok::<_, Error>((vectors, column.valid_rows(rows, chosen, &kept)?))
        };
        let meter = context.monitor.meter("sample", "rows", Some(wanted));
        let mut left_out = LeftOut::default();
        let mut fetch = |places: Range<u64>| {
            let valid = valid.clone();
            let mut faults = Faults::default();
            let work = move |rows: Rows, chosen: Vec<usize>| {
                Ok((valid(&rows, &chosen)?.0, chosen.len(), rows.faults()))
            };
            for found in
                draw.read(dataset, whole(dataset, &columns, context)?, places, context, work)?
            {
                let (vectors, chosen, own) = found?;
                left_out.invalid_rows += (chosen - vectors.len()) as u64;
                faults.add(own, &Default::default());
                meter.advance(vectors.len() as u64);
                collector.push(vectors)?;
            }
            // A second reading meets the same faults again.
            faults.skipped.retain(|skip| !left_out.faults.skipped.contains(skip));
            left_out.faults.add(faults, &context.monitor);
            Ok::<_, Error>(collector.len as u64)
        };
        let missing = wanted - fetch(0..wanted)?;
        if missing > 0 && wanted < draw.total {
            let valid = valid.clone();
            let usable = move |rows: &Rows, chosen: Vec<usize>| Ok(valid(rows, &chosen)?.1);
            fetch(wanted..draw.end_for(dataset, &columns, (wanted, missing), context, usable)?)?;
        }
        meter.finish();
        Ok((collector.finish(context)?, left_out))
    }

    pub fn is_spilled(&self) -> bool {
        matches!(self.store, Store::File(_))
    }

    /// Runs of at most `most` rows, each of which fits in memory.
    pub fn blocks(&self, most: usize) -> impl Iterator<Item = Range<usize>> + use<> {
        let len = self.len;
        let step = if self.is_spilled() {
            most.min(rows_in_memory(self.dim, &self.context))
        } else {
            most
        }
        .max(1);
        (0..len).step_by(step).map(move |start| start..len.min(start.saturating_add(step)))
    }

    pub fn rows(&self, rows: impl IntoIterator<Item = usize>) -> Result<Vectors> {
        let file = match &self.store {
            Store::Memory(all) => return Ok(all.pick(rows)),
            Store::File(file) => file,
        };
        let rows = Vec::from_iter(rows);
        let row_bytes = self.dim * size_of::<f32>();
        Vectors::filled(rows.len(), self.dim, &self.buffers, |out| {
            let mut out: &mut [u8] = bytemuck::cast_slice_mut(out);
            for run in rows.chunk_by(|a, b| a + 1 == *b) {
                let own = out
                    .split_off_mut(..run.len() * row_bytes)
                    .expect("there is room for every row");
                file.read_exact_at(own, (run[0] * row_bytes) as u64)
                    .map_err(|error| self.context.temp_dir_error(&error))?;
            }
            Ok(())
        })
    }

    /// A uniform part of it, in memory.
    pub fn some(&self, count: usize, seed: u64) -> Result<Vectors> {
        if count >= self.len {
            return self.rows(0..self.len);
        }
        let permutation = Permutation::new(self.len as u64, seed);
        let mut rows: Vec<usize> =
            (0..count as u64).map(|place| permutation.apply(place) as usize).collect();
        rows.sort_unstable();
        self.rows(rows)
    }

    /// Counts no further than `most`.
    pub fn distinct_rows(&self, most: usize) -> Result<usize> {
        let mut seen = foldhash::HashSet::default();
        let mut own = Vec::new();
        for block in self.blocks(4096) {
            for row in self.rows(block)?.rows() {
                // Adding zero makes the two zeros one.
                own.splice(.., row.iter().map(|value| value + 0.0));
                if seen.insert(xxhash_rust::xxh3::xxh3_128(bytemuck::cast_slice(&own)))
                    && seen.len() >= most
                {
                    return Ok(most);
                }
            }
        }
        Ok(seen.len())
    }
}

struct Collector {
    dim: usize,
    len: usize,
    wanted: usize,
    /// The rows lie in the caller's memory, so that keeping them holds no decoder's pages.
    is_in_place: bool,
    parts: Vec<Vectors>,
    /// The chunk that is being filled, and the bytes in it.
    open: Option<(Buffer, usize)>,
    file: Option<BufWriter<fs::File>>,
    context: Context,
}

impl Collector {
    fn new(dim: usize, wanted: usize, is_in_place: bool, context: &Context) -> Result<Self> {
        let spill = || {
            context.check_temporary_space((wanted * dim * size_of::<f32>()) as u64)?;
            Ok::<_, Error>(BufWriter::with_capacity(1 << 20, context.temporary_file()?))
        };
        let file = (wanted > rows_in_memory(dim, context)).then(spill).transpose()?;
        Ok(Self {
            dim,
            len: 0,
            wanted,
            is_in_place,
            parts: Vec::new(),
            open: None,
            file,
            context: context.clone(),
        })
    }

    fn push(&mut self, rows: Vectors) -> Result<()> {
        self.len += rows.len();
        if let Some(file) = &mut self.file {
            return rows
                .rows()
                .try_for_each(|row| file.write_all(bytemuck::cast_slice(row)))
                .map_err(|error| self.context.temp_dir_error(&error));
        }
        if self.is_in_place {
            self.parts.push(rows);
            return Ok(());
        }
        for row in rows.rows().map(bytemuck::cast_slice::<f32, u8>) {
            if self.open.as_ref().is_none_or(|(chunk, used)| chunk.len() == *used) {
                self.close_chunk();
                self.open = Some((
                    Buffers::new(0).take((CHUNK_BYTES / row.len()).min(self.wanted) * row.len())?,
                    0,
                ));
            }
            let (chunk, used) = self.open.as_mut().expect("it was just opened");
            chunk[*used..][..row.len()].copy_from_slice(row);
            *used += row.len();
        }
        Ok(())
    }

    fn close_chunk(&mut self) {
        let full =
            self.open.take().map(|(chunk, used)| ArrowBuffer::from(chunk.freeze().slice(..used)));
        self.parts.extend(full.map(|values| Vectors::dense(values.into(), self.dim)));
    }

    fn finish(mut self, context: &Context) -> Result<Sample> {
        self.close_chunk();
        let store = match self.file {
            Some(file) => {
                Store::File(file.into_inner().map_err(|error| context.temp_dir_error(&error))?)
            }
            None => Store::Memory(Vectors::joined(self.parts, self.dim)),
        };
        Ok(Sample {
            dim: self.dim,
            len: self.len,
            store,
            context: context.clone(),
            buffers: Buffers::new(context.memory / 2),
        })
    }
}
