//! A caller's own storage as a part.

use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::SchemaRef;

use super::reader::{Block, Chunks, Reader, Visit};
use super::slices;
use crate::error::{Error, ErrorKind, Result};
use crate::sql::rows_alone;

/// Storage that stook does not know, as numbered parts of rows. Calls come from any thread, concurrently.
pub trait Source: Send + Sync + 'static {
    /// The columns of every part.
    fn schema(&self) -> Result<SchemaRef>;

    /// The number of rows in each part. Parts are read in parallel, and tasks are made of whole ones.
    fn parts(&self) -> Result<Vec<u64>>;

    /// A part's rows in order, with at least these columns.
    fn read(&self, part: usize, columns: &[&str]) -> Result<Box<dyn RecordBatchReader + Send>>;

    /// Only these rows of a part, which are sorted and distinct. With `None`, the part is read instead.
    fn take(
        &self,
        _part: usize,
        _rows: &[u64],
        _columns: &[&str],
    ) -> Result<Option<Box<dyn RecordBatchReader + Send>>> {
        Ok(None)
    }

    /// Changes when the rows do, so that a job on other rows is not resumed.
    fn version(&self) -> String {
        String::new()
    }
}

pub(crate) struct Plugged {
    source: Arc<dyn Source>,
    schema: SchemaRef,
    rows: Vec<u64>,
}

impl Plugged {
    pub fn new(source: impl Source) -> Result<Self> {
        Ok(Self { schema: source.schema()?, rows: source.parts()?, source: Arc::new(source) })
    }
}

impl Reader for Plugged {
    fn blocks(&self) -> Result<Vec<Block>> {
        Ok((0..)
            .zip(&self.rows)
            .filter(|(_, rows)| **rows > 0)
            .map(|(part, &rows)| Block::new(part, rows, Some(rows)))
            .collect())
    }

    fn schema(&self) -> Result<SchemaRef> {
        Ok(self.schema.clone())
    }

    fn version(&self) -> String {
        self.source.version()
    }

    fn read(&self, block: &Block, visit: &Visit) -> Result<Chunks> {
        let part = block.start as usize;
        let wanted = visit.request.schema.fields();
        let names: Vec<&str> = wanted
            .iter()
            .map(|field| &**field.name())
            .filter(|name| self.schema.fields().find(name).is_some())
            .collect();
        let all = self.rows[part];
        let rows = visit.row_filter.rows.as_deref();
        if names.is_empty() {
            let batches = (0..all)
                .step_by(1 << 18)
                .map(move |start| Ok(rows_alone((all - start).min(1 << 18) as usize)));
            return Ok(slices::chunks(batches, &visit.request, 0.0));
        }
        let taken = rows.map(|rows| self.source.take(part, rows, &names)).transpose()?.flatten();
        let selected = rows.filter(|_| taken.is_some()).map(<[u64]>::to_vec);
        let batches = taken.map_or_else(|| self.source.read(part, &names), Ok)?;
        let expected = selected.as_ref().map_or(all, |rows| rows.len() as u64);
        let chunks = slices::chunks(
            checked(Held(batches, self.source.clone()), part, expected, &names),
            &visit.request,
            0.0,
        );
        Ok(match selected {
            Some(rows) => slices::selected(chunks, rows.into_iter(), all, 0.0, false),
            None => chunks,
        })
    }
}

/// A part's batches may use the source's data, so the source is dropped after them.
struct Held(Box<dyn RecordBatchReader + Send>, #[expect(dead_code)] Arc<dyn Source>);

impl Held {
    fn next(&mut self) -> Option<Result<RecordBatch, arrow_schema::ArrowError>> {
        self.0.next()
    }
}

/// Row ids and tasks rest on the declared counts.
fn checked(
    mut batches: Held,
    part: usize,
    expected: u64,
    names: &[&str],
) -> impl Iterator<Item = Result<RecordBatch>> + use<> {
    let names = names.iter().map(|name| name.to_string()).collect::<Vec<_>>();
    let mut seen = 0;
    std::iter::from_fn(move || {
        let failed = |problem: String| {
            Some(Err(Error::new(ErrorKind::Callback, format!("part {part}: {problem}"))))
        };
        let batch = match batches.next() {
            Some(Err(error)) => return failed(Error::from(error).to_string()),
            batch => batch.and_then(Result::ok),
        };
        seen += batch.as_ref().map_or(0, RecordBatch::num_rows) as u64;
        if seen > expected || (batch.is_none() && seen < expected) {
            return failed(format!("it should give {expected} rows, but gave {seen}"));
        }
        match names
            .iter()
            .find(|name| batch.as_ref().is_some_and(|batch| batch.column_by_name(name).is_none()))
        {
            Some(name) => failed(format!("a batch lacks the column {name:?}")),
            None => batch.map(Ok),
        }
    })
}
