//! A Lance dataset as one part, read through the plugin.

mod handle;
mod plugin;
mod write;

use std::sync::{Arc, Mutex};

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{DataType, SchemaRef};
use handle::Handle;
use serde_json::{Value, json};
pub(crate) use write::write;

use super::reader::{Block, Chunks, Reader, Visit};
use super::row_ids::RowIds;
use super::slices;
use crate::error::{At, Error, ErrorKind, Result};
use crate::runtime::{Context, lock};
use crate::sql::rows_alone;
use crate::storage::{Found, Identity, Location};

pub(crate) const FORMAT: &str = "lance";
const MOST_BLOCK_ROWS: u64 = 1 << 20;
const MOST_BATCH_ROWS: usize = 1 << 16;

type Batches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

pub(crate) struct Lance {
    pub location: Location,
    pub row_ids: Arc<RowIds>,
    /// The version's number, a space, and when it was written.
    pub version: String,
    place: Value,
    handle: Mutex<Arc<Handle>>,
    schema: SchemaRef,
    /// One for each block.
    spans: Vec<Span>,
}

/// Live rows of a fragment.
struct Span {
    fragment: usize,
    first: u64,
    count: u64,
    bytes: u64,
}

pub(crate) fn is_named_so(location: &Location) -> bool {
    location.name().to_ascii_lowercase().ends_with(".lance")
}

/// A remote one is known only by its name.
pub(crate) fn is_at(location: &Location) -> bool {
    let has_versions = || matches!(location.join("_versions").find(), Ok(Found::Folder));
    is_named_so(location) || (!location.is_remote() && has_versions())
}

impl Lance {
    /// `revision` is a version's number or a tag.
    pub fn open(location: &Location, revision: Option<&str>, context: &Context) -> Result<Self> {
        let place = plugin::place_of(location, context);
        let (handle, told, schema) = Handle::open(&place, revision).at(location)?;
        let total: u64 = told.fragments.iter().map(|fragment| fragment.bytes).sum();
        let block_bytes = (total / 64).clamp(4 << 20, 32 << 20);
        let mut spans = Vec::new();
        for (fragment, own) in told.fragments.iter().enumerate() {
            let rows: u64 = own.ids.iter().map(|(_, len)| len).sum();
            let step =
                rows.div_ceil(own.bytes.div_ceil(block_bytes).max(1)).clamp(1, MOST_BLOCK_ROWS);
            spans.extend((0..rows).step_by(step as usize).map(|first| {
                let count = step.min(rows - first);
                let bytes = (u128::from(own.bytes) * u128::from(count) / u128::from(rows)) as u64;
                Span { fragment, first, count, bytes }
            }));
        }
        Ok(Self {
            location: location.clone(),
            row_ids: Arc::new(RowIds::new(told.fragments.into_iter().flat_map(|own| own.ids))),
            version: format!("{} {}", told.version, told.written),
            place,
            handle: Mutex::new(Arc::new(handle)),
            schema,
            spans,
        })
    }

    /// At the [`Self::version`] that a plan recorded.
    pub fn reopen(location: &Location, version: &str, context: &Context) -> Result<Self> {
        let lance = Self::open(location, version.split(' ').next(), context)?;
        match lance.version == version {
            true => Ok(lance),
            false => Err(Error::data(format!(
                "{location}: it was written again since it was planned (make another plan)"
            ))),
        }
    }

    pub fn identity(&self) -> Identity {
        let size = self.spans.iter().map(|span| span.bytes).sum();
        Identity { path: self.location.to_string(), size, version: self.version.clone() }
    }

    pub fn fragment_of(&self, block: usize) -> usize {
        self.spans[block].fragment
    }

    fn handle(&self) -> Result<Arc<Handle>> {
        let mut handle = lock(&self.handle);
        if !handle.is_usable() {
            *handle = Arc::new(Handle::open(&self.place, self.version.split(' ').next())?.0);
        }
        Ok(handle.clone())
    }

    fn batches(
        &self,
        span: &Span,
        rows: Option<&[u64]>,
        columns: &[&str],
        bytes: usize,
    ) -> Result<Batches> {
        let count = rows.map_or(span.count as usize, <[u64]>::len);
        if columns.is_empty() || count == 0 {
            return Ok(Box::new(std::iter::once(Ok(rows_alone(count)))));
        }
        let width = |name: &&str| match self.schema.fields().find(name)?.1.data_type() {
            DataType::FixedSizeList(item, len) => {
                Some(item.data_type().primitive_width()? * *len as usize)
            }
            other => other.primitive_width(),
        };
        let row_bytes = columns.iter().map(width).sum::<Option<usize>>();
        let row_bytes = row_bytes.unwrap_or((span.bytes / span.count) as usize).max(1);
        let batches = self.handle()?.read(json!({
            "fragment": span.fragment,
            "first": span.first,
            "count": span.count,
            "rows": rows,
            "columns": columns,
            // Each of Lance's batches has a large fixed cost.
            "batch_rows": (bytes.max(4 << 20) / row_bytes).clamp(1, MOST_BATCH_ROWS),
        }))?;
        if let Some(name) =
            columns.iter().find(|name| batches.schema().fields().find(name).is_none())
        {
            return Err(Error::new(
                ErrorKind::Internal,
                format!("Lance did not give the column {name:?}"),
            ));
        }
        // It may be a network's fault, which must not be skipped.
        let failed = |error: arrow_schema::ArrowError| Error::new(ErrorKind::Io, error.to_string());
        Ok(Box::new(batches.map(move |batch| batch.map_err(failed))))
    }

    /// Reads the filter's columns first, so that the others are read only for rows that pass.
    fn sift(&self, span: &Span, columns: &[&str], visit: &Visit) -> Option<Vec<u64>> {
        let paths =
            visit.row_filter.filter.as_ref().filter(|_| visit.row_filter.rows.is_none())?.paths();
        let is_asked = |name: &&str| paths.iter().any(|path| path[0] == *name);
        let asked: Vec<&str> = columns.iter().copied().filter(is_asked).collect();
        if asked.len() == columns.len() {
            return None;
        }
        let mut passed = Vec::new();
        let mut first = 0;
        // A failure comes again in the plain reading, which reports it.
        for batch in self.batches(span, None, &asked, visit.request.batch_bytes).ok()? {
            let numbers = first..first + batch.as_ref().ok()?.num_rows() as u64;
            let batch = visit.row_filter.complete(batch.ok()?, numbers.clone()).ok()?;
            match visit.row_filter.passes(&batch, numbers.clone()).ok()? {
                Some(mask) => passed.extend(mask.set_indices().map(|row| first + row as u64)),
                None => passed.extend(numbers.clone()),
            }
            first = numbers.end;
        }
        ((passed.len() as u64) < span.count.div_ceil(2)).then_some(passed)
    }
}

impl Reader for Arc<Lance> {
    fn blocks(&self) -> Result<Vec<Block>> {
        let spans = (0..).zip(&self.spans);
        Ok(spans.map(|(number, span)| Block::new(number, span.bytes, Some(span.count))).collect())
    }

    fn schema(&self) -> Result<SchemaRef> {
        Ok(self.schema.clone())
    }

    fn version(&self) -> String {
        self.version.clone()
    }

    fn read(&self, block: &Block, visit: &Visit) -> Result<Chunks> {
        let span = &self.spans[block.start as usize];
        let names = visit.request.schema.fields().iter().map(|field| &**field.name());
        let columns =
            Vec::from_iter(names.filter(|name| self.schema.fields().find(name).is_some()));
        let rows = self.sift(span, &columns, visit).or_else(|| visit.row_filter.rows.clone());
        let batches = self.batches(span, rows.as_deref(), &columns, visit.request.batch_bytes)?;
        let row_bytes = span.bytes as f64 / span.count as f64;
        let chunks = slices::chunks(batches, &visit.request, row_bytes);
        Ok(match rows {
            Some(rows) => slices::selected(chunks, rows.into_iter(), span.count, row_bytes, false),
            None => chunks,
        })
    }
}
