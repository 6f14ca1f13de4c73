//! One version of a dataset: its fragments, their row ids, and their rows.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::UInt64Type;
use arrow_array::{RecordBatch, RecordBatchIterator, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use lance::dataset::builder::DatasetBuilder;
use lance::dataset::fragment::FileFragment;
use lance::dataset::scanner::Scanner;
use lance::datatypes::BlobHandling;
use lance::{Dataset, Error, Result};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::{Place, shielded};

const CONCURRENT_FRAGMENTS: usize = 32;
const CACHE_BYTES: usize = 64 << 20;

pub struct Opened {
    dataset: Dataset,
    fragments: Vec<FileFragment>,
    runtime: Runtime,
}

/// Rows are numbered within the fragment, without the deleted ones.
#[derive(Deserialize)]
pub struct Wanted {
    fragment: usize,
    first: u32,
    count: u32,
    /// Only these, counted from `first`.
    rows: Option<Vec<u32>>,
    columns: Vec<String>,
    batch_rows: usize,
}

type Batches = BoxStream<'static, Result<RecordBatch>>;
type Reader = Box<dyn RecordBatchReader + Send>;

impl Opened {
    pub fn new(place: Place, revision: Option<String>) -> Result<Self> {
        let runtime = place.runtime()?;
        let builder = DatasetBuilder::from_uri(&place.uri);
        let builder = match revision.as_deref().map(|text| (text, text.parse())) {
            Some((_, Ok(version))) => builder.with_version(version),
            Some((tag, Err(_))) => builder.with_tag(tag),
            None => builder,
        };
        let builder = builder.with_storage_options(place.storage);
        let dataset =
            runtime.block_on(builder.with_metadata_cache_size_bytes(CACHE_BYTES).load())?;
        Ok(Self { fragments: dataset.get_fragments(), dataset, runtime })
    }

    pub fn describe(&self) -> Result<Value> {
        let fragments = stream::iter(&self.fragments).map(|fragment| async {
            let files = &fragment.metadata().files;
            let bytes = files.iter().filter_map(|file| file.file_size_bytes.get());
            let bytes: u64 = bytes.map(u64::from).sum();
            Ok::<_, Error>(json!({ "bytes": bytes, "ids": self.id_runs(fragment).await? }))
        });
        let fragments: Vec<Value> =
            self.runtime.block_on(fragments.buffered(CONCURRENT_FRAGMENTS).try_collect())?;
        let manifest = self.dataset.manifest();
        Ok(json!({
            "version": manifest.version,
            "written": manifest.timestamp_nanos.to_string(),
            "fragments": fragments,
        }))
    }

    /// The ids of the live rows in order, each run as its first id and its length.
    async fn id_runs(&self, fragment: &FileFragment) -> Result<Vec<(u64, u64)>> {
        let first = (fragment.id() as u64) << 32;
        let mut runs = Vec::<(u64, u64)>::new();
        if self.dataset.manifest().uses_stable_row_ids() {
            let mut scanner = fragment.scan();
            let mut batches = scanner.project::<&str>(&[])?.with_row_id().try_into_stream().await?;
            while let Some(batch) = batches.try_next().await? {
                for &id in batch.column(0).as_primitive::<UInt64Type>().values() {
                    match runs.last_mut() {
                        Some((first, len)) if *first + *len == id => *len += 1,
                        _ => runs.push((id, 1)),
                    }
                }
            }
            return Ok(runs);
        }
        let deleted = fragment.get_deletion_vector().await?;
        let mut next = 0;
        let deleted = deleted.iter().flat_map(|deleted| deleted.to_sorted_iter().map(u64::from));
        let ends: Vec<u64> = deleted.collect();
        for end in ends.into_iter().chain([fragment.physical_rows().await? as u64]) {
            runs.extend((end > next).then(|| (first + next, end - next)));
            next = end + 1;
        }
        Ok(runs)
    }

    /// For its schema.
    pub fn no_rows(&self) -> Result<Reader> {
        let mut scanner = self.dataset.scan();
        let scanner = scanner.blob_handling(BlobHandling::AllBinary);
        let read = self.runtime.block_on(scanner.try_into_stream())?;
        let mut schema = Arc::unwrap_or_clone(lance::io::RecordBatchStream::schema(&read));
        let stored = arrow_schema::Schema::from(self.dataset.schema());
        // Read as bytes, a blob column loses its mark.
        let marked = schema.fields().iter().map(|field| {
            let mut field = (**field).clone();
            if self.is_blob(field.name()) {
                field.metadata_mut().insert("lance-encoding:blob".into(), "true".into());
            }
            field
        });
        (schema.fields, schema.metadata) = (marked.collect(), stored.metadata);
        Ok(Box::new(RecordBatchIterator::new([], Arc::new(schema))))
    }

    fn is_blob(&self, name: &str) -> bool {
        self.dataset.schema().fields.iter().any(|field| field.name == name && field.is_blob())
    }

    pub fn read(self: &Arc<Self>, wanted: &Wanted) -> Result<Reader> {
        let fragment = self.fragments[wanted.fragment].clone();
        let quoted = wanted.columns.iter().map(|name| format!("`{}`", name.replace('`', "``")));
        let quoted: Vec<String> = quoted.collect();
        let projection = self.dataset.schema().project(&quoted)?;
        let batch_rows = wanted.batch_rows;
        let has_blobs = projection.fields_pre_order().any(|field| field.is_blob());
        let mut scanner = fragment.scan();
        let named = Vec::from_iter(wanted.columns.iter().zip(&quoted));
        scanner.blob_handling(BlobHandling::AllBinary).project_with_transform(&named)?;
        scanner.batch_size(batch_rows).batch_readahead(2);
        let rows = wanted.rows.as_ref().map(|rows| rows.iter().map(|row| wanted.first + row));
        let batches: Batches = match rows.map(Vec::from_iter) {
            None => scan(scanner, vec![(wanted.first, wanted.count)]),
            // Taking gives only a blob's place, and not its bytes.
            Some(rows) if has_blobs => {
                let runs = rows.chunk_by(|a, b| a + 1 == *b).map(|run| (run[0], run.len() as u32));
                scan(scanner, runs.collect())
            }
            Some(rows) => stream::iter(Vec::from_iter(rows.chunks(batch_rows).map(Vec::from)))
                .then(move |rows| {
                    let fragment = fragment.clone();
                    let projection = projection.clone();
                    async move { fragment.take(&rows, &projection).await }
                })
                .boxed(),
        };
        Blocking::start(batches, self.clone())
    }
}

/// Each run is a first row and a count.
fn scan(scanner: Scanner, runs: Vec<(u32, u32)>) -> Batches {
    let streams = stream::iter(runs).then(move |(first, count)| {
        let mut scanner = scanner.clone();
        async move { scanner.limit(Some(count.into()), Some(first.into()))?.try_into_stream().await }
    });
    streams.try_flatten().boxed()
}

struct Blocking {
    first: Option<RecordBatch>,
    rest: Batches,
    schema: SchemaRef,
    /// Dropped last, since the batches run on its runtime.
    opened: Arc<Opened>,
}

impl Blocking {
    fn start(mut rest: Batches, opened: Arc<Opened>) -> Result<Reader> {
        let first = opened.runtime.block_on(rest.try_next())?;
        let schema = first.as_ref().ok_or_else(|| Error::internal("there are no rows"))?.schema();
        Ok(Box::new(Self { first, rest, schema, opened }))
    }
}

impl Iterator for Blocking {
    type Item = std::result::Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.first.take().map(Ok).or_else(|| {
            let next = shielded(|| self.opened.runtime.block_on(self.rest.try_next()));
            next.map_err(|error| ArrowError::ExternalError(error.into())).transpose()
        })
    }
}

impl RecordBatchReader for Blocking {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }
}
