//! The way from a block to a job's rows: fetch, cut into chunks, decode, filter, project,
//! and then the chain's steps and transforms.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use arrow_array::{BooleanArray, RecordBatch, RecordBatchOptions};
use arrow_schema::SchemaRef;
use arrow_select::filter::filter_record_batch;
use roaring::RoaringBitmap;

use super::columns::Columns;
use super::reading::Reading;
use crate::dataset::handle::Dataset;
use crate::dataset::inventory::Position;
use crate::dataset::rows::Rows;
use crate::dataset::state::{Flow, Selection};
use crate::error::{At, Error, Result};
use crate::formats::{Chunk, Chunks, Decoded, Request, RowFilter, Visit};
use crate::runtime::{Buffers, Cancel, Context, Lane, Skip, Skipped, lock};
use crate::schema;
use crate::sql::Expr;

/// One job's reading of a dataset.
pub(super) struct BlockPipeline {
    pub dataset: Dataset,
    columns: Columns,
    request: Arc<Request>,
    /// The id of each block's first row, if ids are needed.
    row_ids: Vec<u64>,
    keeps_row_count: bool,
    /// The rows that the prepared steps let through.
    selection: Option<Arc<Selection>>,
    /// For each block, what this reading has seen before the first step and after each.
    flows: Mutex<HashMap<usize, Vec<Flow>>>,
}

/// Where fewer of a block's rows than one in so many are selected, the format is told which.
const SPARSE: u64 = 4;
/// Even an empty chunk counts against the memory, or any number of them could pile up.
pub(super) const LEAST_ITEM_BYTES: usize = 1024;

/// A chunk, or what went wrong in its place.
pub(super) struct Item {
    start: Position,
    chunk: Result<(Chunk, Arc<RowFilter>), (Skipped, Error)>,
}

impl BlockPipeline {
    /// `context` is the one for reading. `budget` is the memory for batches on their way.
    /// Without `counts_first`, the caller numbers the rows as they come.
    pub fn new(
        dataset: &Dataset,
        reading: Reading,
        counts_first: bool,
        budget: usize,
        context: &Context,
    ) -> Result<Arc<Self>> {
        let Reading { blocks, mut columns, batch_bytes, row_ids } = reading;
        if !columns.steps.is_empty() {
            dataset.prepare(columns.whole_rows, context)?;
        }
        if dataset.witness.as_ref().is_some_and(|(witness, _)| witness.checks_columns) {
            columns = dataset.checking(columns)?;
        }
        let selection = columns
            .selecting
            .and_then(|step| columns.steps[step].stage.found.selection.get().cloned());
        let wants_ids =
            ((row_ids || columns.steps_need_row_ids) && counts_first) || columns.needs_row_id;
        let end =
            selection.as_ref().map_or(blocks.end, |selection| selection.end().min(blocks.end));
        let needs_ids = wants_ids && end > blocks.start;
        let exprs = columns.projection.iter().flatten().chain(&columns.filter);
        let computed_row_bytes = exprs.clone().map(|expr| expr.fixed_row_bytes()).sum();
        let request = Request {
            schema: columns.stored.clone(),
            paths: columns
                .projection
                .is_some()
                .then(|| exprs.flat_map(|expr| expr.paths()).map(<[_]>::to_vec).collect()),
            whole_rows: columns.whole_rows,
            batch_bytes: batch_bytes_for_width(batch_bytes, columns.stored.fields().len()),
            computed_row_bytes,
            skip_errors: context.skip_errors,
            buffers: Buffers::new(2 * budget),
        };
        Ok(Arc::new(Self {
            dataset: dataset.clone(),
            row_ids: if needs_ids { dataset.first_row_ids(end, context)? } else { Vec::new() },
            request: Arc::new(request),
            columns,
            keeps_row_count: row_ids,
            selection,
            flows: Mutex::default(),
        }))
    }

    /// Opens a block, or only some sorted `rows` of it. A remote one starts to arrive.
    pub fn visit(&self, block: usize, rows: Option<Vec<u64>>) -> Result<Visit> {
        let stored = &self.dataset.opened.blocks[block];
        let part = &self.dataset.opened.parts[stored.part];
        let selected =
            self.selection.as_ref().map(|all| all.of(block).cloned().unwrap_or_default());
        let is_sparse =
            |selected: &RoaringBitmap| Some(&(selected.len() * SPARSE)) < stored.rows.get();
        let (rows, selected) = match (rows, selected) {
            (Some(mut rows), Some(selected)) => {
                rows.retain(|&row| selected.contains(row as u32));
                (Some(rows), None)
            }
            (None, Some(selected)) if is_sparse(&selected) => {
                (Some(selected.iter().map(u64::from).collect()), None)
            }
            both => both,
        };
        let row_filter = RowFilter {
            filter: self.columns.filter.clone(),
            rows,
            selected,
            constants: part.constants.project(&self.columns.keys)?,
            first_row_id: self
                .columns
                .needs_row_id
                .then(|| (self.row_ids.get(block).copied().unwrap_or(0), self.dataset.row_ids())),
        };
        part.visit(stored, &self.request, row_filter)
    }

    /// Whether the block has no selected row, and no later row's id depends on counting its rows.
    pub fn passes_over(&self, block: usize) -> bool {
        let is_counted = self.dataset.opened.blocks[block].rows.get().is_some();
        let is_idle =
            |all: &Arc<Selection>| all.count(block) == 0 && (is_counted || block >= all.end());
        self.selection.as_ref().is_some_and(is_idle)
    }

    /// A block's chunks, one after another. Without `visit`, it is opened when the first is asked for.
    pub fn lane(self: &Arc<Self>, block: usize, visit: Option<Result<Visit>>) -> Lane<Item> {
        let opened = &self.dataset.opened;
        if self.passes_over(block) {
            return Box::new(std::iter::empty());
        }
        if let Some(error) = self.columns.rejected.get(&opened.blocks[block].part) {
            let item = Item {
                start: Position { block, row: 0 },
                chunk: Err((Skipped::File, error.clone())),
            };
            return Box::new(opened.is_first_of_part(block).then_some((item, 0)).into_iter());
        }
        Box::new(BlockChunks {
            pipeline: self.clone(),
            block,
            visit,
            begun: None,
            next_row: Some(0),
        })
    }

    /// A block's rows on the calling thread, before the limit, the steps and the transforms.
    pub fn rows_of(
        self: &Arc<Self>,
        block: usize,
        rows: Option<Vec<u64>>,
    ) -> impl Iterator<Item = Result<Rows>> {
        let visit = self.visit(block, rows);
        self.lane(block, Some(visit)).map(|(item, _)| {
            Cancel::check_watched()?;
            self.decode(item)
        })
    }

    pub fn decode(&self, Item { start, chunk }: Item) -> Result<Rows> {
        let opened = &self.dataset.opened;
        let part = &opened.parts[opened.blocks[start.block].part];
        let (read, stored) = chunk.as_ref().map_or((0, 0), |(chunk, _)| (chunk.rows, chunk.stored));
        let decoded = chunk.and_then(|(chunk, row_filter)| {
            let what = if chunk.rows == 1 { Skipped::Row } else { Skipped::Part };
            part.guard(|| self.shape((chunk.decode)()?, start.row, &row_filter))
                .map_err(|error| (what, error))
        });
        let (decoded, mut skipped) = match decoded {
            Ok(decoded) => (decoded, Vec::new()),
            Err((what, error)) if self.request.skip_errors && error.is_bad_input() => (
                RecordBatch::new_empty(self.projected().clone()).into(),
                vec![(start.row, Skip::new(&part.name, what, &error))],
            ),
            Err((_, error)) => return Err(error),
        };
        let in_block = |row: u32| start.row + u64::from(row);
        for (row, error) in &decoded.bad {
            skipped.push((in_block(*row), Skip::new(&part.name, Skipped::Row, error)));
        }
        let repaired = decoded.repaired.into_iter().map(in_block).collect();
        let block_row_id = self.row_ids.get(start.block).copied().unwrap_or(0);
        Ok(Rows {
            batch: decoded.batch,
            start,
            read,
            stored,
            skipped,
            repaired,
            kept: decoded.kept,
            block_row_id,
        })
    }

    fn projected(&self) -> &SchemaRef {
        self.columns.from_source.as_ref().unwrap_or(&self.columns.schema)
    }

    /// Filters a chunk that starts at row `first` of its block, and computes the columns.
    fn shape(&self, mut decoded: Decoded, first: u64, row_filter: &RowFilter) -> Result<Decoded> {
        if self.dataset.opened.query.schema.is_none() {
            schema::check_digits(&decoded.batch, &self.request.schema)?;
        }
        let count = decoded.batch.num_rows();
        let kept = decoded.kept.take();
        let offset = |row: usize| kept.as_ref().map_or(row as u32, |kept| kept[row]);
        let numbers = || (0..count).map(|row| first + u64::from(offset(row)));
        let mut batch = row_filter.complete(decoded.batch, numbers())?;
        let mask = if decoded.is_filtered { None } else { row_filter.passes(&batch, numbers())? };
        let passed = mask.as_ref().map(|mask| mask.set_indices().map(offset).collect());
        if let Some(mask) = mask {
            batch = filter_record_batch(&batch, &BooleanArray::new(mask, None))?;
        }
        let batch = self.project(&batch, self.columns.projection.as_deref(), self.projected())?;
        Ok(Decoded { batch, kept: passed.or(kept), ..decoded })
    }

    /// The wanted columns by their expressions, or else by name.
    fn project(
        &self,
        batch: &RecordBatch,
        exprs: Option<&[Expr]>,
        wanted: &SchemaRef,
    ) -> Result<RecordBatch> {
        let buffers = &self.request.buffers;
        let Some(exprs) = exprs else { return schema::conform(batch, wanted, buffers) };
        let column = |(expr, field): (&Expr, &arrow_schema::FieldRef)| {
            let values = expr.clone().for_column(field).and_then(|expr| expr.evaluate(batch));
            values
                .and_then(|values| schema::cast(&values, field.data_type(), buffers))
                .at(format_args!("column {:?}", field.name()))
        };
        let columns = exprs.iter().zip(wanted.fields()).map(column).collect::<Result<_>>()?;
        let rows = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
        Ok(RecordBatch::try_new_with_options(wanted.clone(), columns, &rows)?)
    }

    /// From the source's rows, within the limit, to the job's.
    pub fn finish(&self, mut rows: Rows) -> Result<Rows> {
        self.apply_steps(&mut rows)?;
        if let Some(input) = &self.columns.before_transforms {
            self.apply_transforms(&mut rows, input)?;
        }
        if self.columns.from_source.is_some() {
            rows.batch =
                self.project(&rows.batch, self.columns.computed.as_deref(), &self.columns.schema)?;
        }
        if let Some((witness, _)) = &self.dataset.witness {
            witness.see(&rows)?;
        }
        Ok(rows)
    }

    fn apply_steps(&self, rows: &mut Rows) -> Result<()> {
        let steps = &self.columns.steps;
        let first = steps.first().map(|work| &work.stage.found);
        let Some(first) = first.or(self.dataset.witness.as_ref().map(|(_, found)| found)) else {
            return Ok(());
        };
        let mut flows = vec![Flow::of(&rows.batch, &[])];
        for work in steps {
            flows.push(work.stage.apply(rows, &work.demand, &work.carried)?);
        }
        // Before the selecting step, the rows that it drops are missing.
        let seen_from = self.columns.selecting.map_or(0, |step| step + 1);
        let ledgers = std::iter::once(&first.flow_in)
            .chain(steps.iter().map(|work| &work.stage.found.flow_out));
        let mut all = lock(&self.flows);
        let sums = all.entry(rows.start.block).or_insert_with(|| vec![Flow::empty(); flows.len()]);
        for (point, ledger) in ledgers.enumerate().skip(seen_from) {
            sums[point].add(&flows[point]);
            ledger.offer(rows.start.block, &sums[point]);
        }
        Ok(())
    }

    fn apply_transforms(&self, rows: &mut Rows, input: &SchemaRef) -> Result<()> {
        let before = rows.batch.num_rows();
        rows.batch = schema::conform(&rows.batch, input, &self.request.buffers)?;
        for transform in &self.dataset.transforms {
            rows.batch = transform.apply(rows.batch.clone())?;
        }
        match rows.batch.num_rows() {
            after if after == before => {}
            after if self.keeps_row_count => {
                return Err(Error::argument(format!(
                    "the transform made {after} rows of {before}, but this job goes by row ids and needs as many"
                )));
            }
            // They are no longer rows of the file, and all stand at the batch's start.
            after => rows.kept = Some(vec![0; after]),
        }
        Ok(())
    }
}

/// The lane of one block: its chunks, each with its memory. An error is the last of them.
struct BlockChunks {
    pipeline: Arc<BlockPipeline>,
    block: usize,
    /// Set if the block was opened ahead, until its reading begins.
    visit: Option<Result<Visit>>,
    begun: Option<(Chunks, Arc<RowFilter>)>,
    /// `None` after the end.
    next_row: Option<u64>,
}

impl BlockChunks {
    fn next_chunk(&mut self) -> Result<Option<(Chunk, Arc<RowFilter>)>> {
        let opened = &self.pipeline.dataset.opened;
        let stored = &opened.blocks[self.block];
        let part = &opened.parts[stored.part];
        let (chunks, row_filter) = match &mut self.begun {
            Some(begun) => begun,
            None => {
                let visit = match self.visit.take() {
                    Some(visit) => visit?,
                    None => self.pipeline.visit(self.block, None)?,
                };
                let chunks = part.guard(|| part.reader.read(stored, &visit))?;
                self.begun.insert((chunks, visit.row_filter))
            }
        };
        let chunk = part.guard(|| chunks.next().transpose())?;
        Ok(chunk.map(|chunk| (chunk, row_filter.clone())))
    }

    /// What is lost if nothing can be read from this row on.
    fn lost_from(&self, row: u64) -> Skipped {
        let opened = &self.pipeline.dataset.opened;
        let is_only_block =
            opened.is_first_of_part(self.block) && opened.is_first_of_part(self.block + 1);
        if row == 0 && is_only_block { Skipped::File } else { Skipped::Part }
    }
}

impl Iterator for BlockChunks {
    type Item = (Item, usize);

    fn next(&mut self) -> Option<Self::Item> {
        let row = self.next_row.take()?;
        let start = Position { block: self.block, row };
        match self.next_chunk() {
            Ok(None) => None,
            Ok(Some((chunk, row_filter))) => {
                self.next_row = Some(row + chunk.rows);
                let memory = chunk.memory + LEAST_ITEM_BYTES;
                Some((Item { start, chunk: Ok((chunk, row_filter)) }, memory))
            }
            Err(error) => {
                let chunk = Err((self.lost_from(row), error));
                Some((Item { start, chunk }, LEAST_ITEM_BYTES))
            }
        }
    }
}

/// Each column of a batch has a fixed cost, so a very wide table gets larger batches.
fn batch_bytes_for_width(batch_bytes: usize, columns: usize) -> usize {
    const WIDE: usize = 1024;
    const BYTES_PER_COLUMN: usize = 1024;
    const MOST_BYTES: usize = 16 << 20;
    if columns <= WIDE {
        return batch_bytes;
    }
    batch_bytes.max((columns * BYTES_PER_COLUMN).min(MOST_BYTES))
}
