//! Files to rows, and back.
//!
//! A dataset is a list of parts (files, or the caller's own), and each part a list of blocks that
//! can be read on their own. Opening finds the blocks. The schema and row counts are worked out
//! when a job needs them.

mod access;
mod chain;
mod columns;
mod count;
mod discover;
mod drift;
mod estimate;
mod expr;
mod first_files;
mod format;
mod funnel;
pub(crate) mod lance;
pub(crate) mod matrix;
mod memory;
mod opened;
mod options;
mod part;
mod partition;
mod partition_columns;
mod pass;
mod plan;
mod query;
mod read;
mod reader;
mod rejected;
mod row_ids;
mod rows;
mod saved_chain;
mod schema;
mod schema_option;
mod selection;
mod sieve;
mod source;
mod stage;
pub(crate) mod step;
mod stream;
mod take;
mod text_column;
mod transform;
mod typing;
pub(crate) mod write;

use std::any::Any;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, OnceLock};

pub(crate) use access::BlockReader;
use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::SchemaRef;
pub(crate) use columns::{Columns, Named};
pub(crate) use expr::Expr;
pub(crate) use format::{npy, slices};
use opened::Opened;
pub(crate) use options::OPTIONS;
use part::Part;
pub(crate) use part::Position;
pub(crate) use query::{Bound, Query};
pub(crate) use read::Reading;
pub(crate) use row_ids::RowIds;
pub(crate) use rows::Rows;
pub(crate) use schema::{ROW_ID, conform, find_column, plain_text, spell_type, with_added};
pub use source::Source;
pub(crate) use stage::Recipe;
use typing::Typing;

use crate::error::{Error, Result};
use crate::options::{Options, Settings};
use crate::runtime::{Context, Faults, Report, Skip};
use crate::storage::{File, Identity, Location};

/// Anything with rows. Clones share it, and any number of threads may use it.
#[derive(Clone)]
pub struct Dataset {
    opened: Arc<Opened>,
    typing: Arc<Typing>,
    /// The same dataset with its true columns, if a job found that the first rows misjudged them.
    learned: Arc<OnceLock<Self>>,
    stages: Vec<Arc<stage::Stage>>,
    /// Set on the input of a step that is being prepared, with that step's records.
    witness: Option<(Arc<chain::Witness>, Arc<stage::Found>)>,
    /// Those after the last step. Only here may they change the number of rows.
    transforms: Vec<Arc<transform::Transform>>,
    /// What its rows are copied from, for a job that can do without the copy.
    origin: Option<Arc<dyn Any + Send + Sync>>,
}

impl Dataset {
    /// For a plan with steps it also gives the options that must come after those.
    pub(crate) fn open_with(
        uris: &[&str],
        options: &Options,
        recipe_of: saved_chain::RecipeOf,
    ) -> Result<(Self, Option<Query>)> {
        let settings = Settings::new(&OPTIONS, options)?;
        let context = settings.context()?;
        let _watch = context.watch();
        let mut query = Query::new(&settings)?;
        let found = discover::discover(uris, &settings, &context)?;
        let Some(mut plan) = plan::Plan::among(&found)? else {
            let query = query.or_as_in(&found.dialect);
            return Ok((Self::of(first_files::open(found, query, context)?)?, None));
        };
        let Some(chain) = plan.take_chain() else {
            return Ok((Self::of(plan.open(query, &settings, context)?)?, None));
        };
        let late = query.take_choices();
        let source = Self::of(plan.open(query, &settings, context)?)?;
        Ok((chain.restore(source, &found.files[0].file.location, recipe_of)?, Some(late)))
    }

    /// Takes the caller's batches as a dataset, which one job can read once.
    pub fn from_arrow(
        batches: impl RecordBatchReader + Send + 'static,
        options: &Options,
    ) -> Result<Self> {
        let settings = Settings::new(&OPTIONS, options)?;
        let part = Part::new("the stream".into(), Box::new(stream::Stream::new(Box::new(batches))));
        Self::of(Opened::of_own_part("stream", part, &settings)?)
    }

    /// Keeps batches in memory as a dataset, without a copy. Any number of jobs can read it.
    pub fn from_batches(
        schema: SchemaRef,
        batches: Vec<RecordBatch>,
        options: &Options,
    ) -> Result<Self> {
        if let Some(other) =
            batches.iter().position(|batch| batch.schema_ref().fields() != schema.fields())
        {
            return Err(Error::argument(format!(
                "batch {other} has other columns than the schema"
            )));
        }
        let part = Part::new("the batches".into(), Box::new(memory::Memory { schema, batches }));
        Self::of(Opened::of_own_part("batches", part, &Settings::new(&OPTIONS, options)?)?)
    }

    /// Takes the caller's own storage as a dataset.
    pub fn from_source(source: impl Source, options: &Options) -> Result<Self> {
        let settings = Settings::new(&OPTIONS, options)?;
        let part = Part::new("the source".into(), Box::new(source::Plugged::new(source)?));
        Self::of(Opened::of_own_part("source", part, &settings)?)
    }

    fn of(opened: Opened) -> Result<Self> {
        let first = Self {
            typing: Arc::new(Typing::first(&opened)),
            opened: Arc::new(opened),
            learned: Arc::default(),
            stages: Vec::new(),
            witness: None,
            transforms: Vec::new(),
            origin: None,
        };
        // A wrong expression fails here, and not in some later job.
        if first.opened.query.needs_schema() {
            first.adapting(&first.opened.context, |dataset, _| {
                dataset.bound().map(|_| dataset.clone())
            })
        } else {
            Ok(first)
        }
    }

    /// The columns that a job gets.
    ///
    /// Those of JSON and CSV are guessed from the first rows. They change if a job finds others later.
    pub fn schema(&self) -> Result<SchemaRef> {
        match (self.learned.get(), self.transforms.last()) {
            (Some(learned), _) => learned.schema(),
            (None, Some(transform)) => Ok(transform.schema.clone()),
            (None, None) => self.schema_of_steps(),
        }
    }

    /// The name of the first file's format, such as `parquet`.
    pub fn format(&self) -> Option<&'static str> {
        self.opened
            .parts
            .first()?
            .format
            .map(format::Format::name)
            .or(self.shards().map(|_| "tokens"))
            .or(self.opened.lance.as_ref().map(|_| lance::FORMAT))
    }

    /// Turns the positions that jobs go by into the ids that users see.
    pub(crate) fn row_ids(&self) -> Arc<RowIds> {
        self.opened.lance.as_ref().map(|lance| lance.row_ids.clone()).unwrap_or_default()
    }

    /// The input's name without its folder and extensions, for naming outputs.
    pub(crate) fn stem(&self) -> &str {
        &self.opened.stem
    }

    /// Refuses an option that needs another run to read the same input.
    pub(crate) fn need_parts(&self, option: &str) -> Result<()> {
        match self.opened.parts.iter().find(|part| part.is_one_shot()) {
            Some(part) => Err(Error::argument(format!(
                "option {option} needs files, and cannot work on {}",
                part.name
            ))),
            None => Ok(()),
        }
    }

    pub(crate) fn is_one_shot(&self) -> bool {
        self.opened.parts.iter().any(Part::is_one_shot)
    }

    /// Makes input that comes only once leave a copy in `temp_dir`, for a second pass.
    pub(crate) fn keep_for_rereading(&self, context: &Context) -> Result<()> {
        self.opened.parts.iter().try_for_each(|part| part.keep_for_rereading(context))
    }

    /// The stored size of these blocks, where it is known.
    pub(crate) fn bytes_of(&self, blocks: Range<usize>) -> Option<u64> {
        if self.shards().is_some() || self.opened.lance.is_some() {
            return Some(self.opened.blocks[blocks].iter().map(|block| block.bytes).sum());
        }
        let size = |block: &reader::Block| {
            self.opened.parts[block.part]
                .file
                .as_ref()
                .filter(|file| !file.is_pipe())
                .map(|_| block.bytes)
        };
        self.opened.blocks[blocks].iter().map(size).sum()
    }

    /// The files that hold these blocks.
    pub(crate) fn files_of(&self, blocks: Range<usize>) -> Vec<Identity> {
        if let Some(lance) = &self.opened.lance {
            return vec![lance.identity()];
        }
        if let Some(set) = self.shards() {
            let shards =
                self.opened.blocks[blocks].iter().map(|block| &set.shards[block.start as usize]);
            return shards
                .map(|shard| Identity {
                    path: shard.location.to_string(),
                    size: shard.bytes,
                    version: String::new(),
                })
                .collect();
        }
        let parts = if blocks.len() == self.opened.blocks.len() {
            0..self.opened.parts.len()
        } else {
            self.opened.parts_of(blocks)
        };
        self.opened.parts[parts]
            .iter()
            .filter(|part| !part.is_pruned)
            .filter_map(|part| part.file.as_ref())
            .map(File::identity)
            .collect()
    }

    /// Changes when the files, their content or the options do, but not when the files move.
    pub(crate) fn fingerprint(&self) -> String {
        let mut hasher = xxhash_rust::xxh3::Xxh3::new();
        for part in &self.opened.parts {
            let content = match &part.file {
                Some(file) => format!("{}\0{}\0{}", file.location.name(), file.size, file.version),
                None => part.reader.version(),
            };
            let values = part
                .partition
                .iter()
                .map(|(key, value)| format!("{key}={}\0", value.as_deref().unwrap_or("\0")));
            hasher.update(format!("{content}\0{}", values.collect::<String>()).as_bytes());
        }
        for block in &self.opened.blocks {
            hasher.update(format!("{} {} {}\0", block.part, block.start, block.bytes).as_bytes());
        }
        hasher.update(
            format!("{}\0{}", self.opened.query.for_fingerprint(), self.transforms.len())
                .as_bytes(),
        );
        if self.has_steps() {
            hasher.update(serde_json::json!(self.descriptions()).to_string().as_bytes());
        }
        format!("{:032x}", hasher.digest128())
    }

    #[cfg(all(feature = "cuda", target_os = "linux"))]
    pub(crate) fn with_origin(self, origin: Arc<dyn Any + Send + Sync>) -> Self {
        Self { origin: Some(origin), ..self }
    }

    pub(crate) fn origin(&self) -> Option<&Arc<dyn Any + Send + Sync>> {
        self.origin.as_ref().filter(|_| !self.is_reshaped())
    }

    /// For outputs to record. It leaves transforms out, since nothing tells them apart.
    pub(crate) fn revision(&self) -> String {
        self.without_transforms().fingerprint()
    }

    /// Each part's name, and the schema that it stores.
    pub(crate) fn part_schemas(&self, context: &Context) -> Result<Vec<(String, SchemaRef)>> {
        self.opened
            .for_requests(context)
            .map(&self.opened.parts, |part| Ok((part.name.clone(), part.schema()?)))
    }

    /// Whether its batches are slices of the caller's own.
    pub(crate) fn is_in_memory(&self) -> bool {
        let is_kept =
            |part: &Part| part.file.is_none() && part.reader.is_in_place().unwrap_or(false);
        !self.is_reshaped() && self.opened.parts.iter().all(is_kept)
    }

    /// Also changes when the files move, or one is swapped for a namesake. `None` if nothing tells when the rows change.
    pub(crate) fn cache_key(&self) -> Option<String> {
        let place = |part: &Part| match &part.file {
            Some(file) => {
                file.location.absolute().filter(|_| !file.is_pipe() && !file.version.is_empty())
            }
            None => Some(part.reader.version()).filter(|version| !version.is_empty()),
        };
        if self.has_transform_step() {
            return None;
        }
        let places = self.opened.parts.iter().map(place).collect::<Option<Vec<_>>>()?;
        Some(format!(
            "{} {} {}",
            self.without_transforms().fingerprint(),
            self.opened.context.skip_errors,
            places.join("\0")
        ))
    }

    pub(crate) fn skipped_at_open(&self) -> &[Skip] {
        &self.opened.skipped
    }

    pub(crate) fn ignored_files(&self) -> u64 {
        self.opened.ignored_files
    }

    /// Adds what the steps did, and what went wrong in opening and in reading, to a job's report.
    pub(crate) fn report_faults(&self, report: Report, faults: &Faults) -> Report {
        self.report_reading(
            report,
            [self.skipped_at_open(), &faults.skipped].concat(),
            faults.repaired_rows,
        )
    }

    /// For a job whose `skipped` has those of the opening too.
    pub(crate) fn report_reading(
        &self,
        report: Report,
        skipped: Vec<Skip>,
        repaired_rows: u64,
    ) -> Report {
        self.report_steps(Skip::report(report, &self.with_skips_of_steps(skipped)))
            .with("repaired_rows", repaired_rows)
            .with("ignored_files", self.ignored_files())
    }

    pub(crate) fn report_steps(&self, report: Report) -> Report {
        if self.has_steps() { report.with("steps", self.funnel()) } else { report }
    }

    /// Without `storage` of its own, a job writes with the dataset's.
    pub(crate) fn for_writing(&self, context: &Context) -> Context {
        let storage = if context.storage.is_empty() {
            &self.opened.context.storage
        } else {
            &context.storage
        };
        Context { storage: storage.clone(), ..context.clone() }
    }

    /// Where a job is to write.
    pub(crate) fn output(&self, uri: &str, context: &Context) -> Result<Location> {
        let output = Location::parse(uri, &self.for_writing(context))?;
        self.check_output(&output).map(|()| output)
    }

    /// Refuses an output that would replace an input file, or become one on the next run.
    pub(crate) fn check_output(&self, output: &Location) -> Result<()> {
        let resolved = output.resolved()?;
        let files = self
            .opened
            .parts
            .iter()
            .filter_map(|part| part.file.as_ref())
            .map(|file| &file.location);
        for input in
            self.opened.roots.iter().chain(files.filter(|file| file.name() == output.name()))
        {
            // Readers pass over hidden folders.
            let is_read = |below: &Path| {
                !below.iter().any(|name| matches!(name.as_encoded_bytes(), [b'.' | b'_', ..]))
            };
            if resolved.strip_prefix(input.resolved()?).is_ok_and(is_read) {
                return Err(Error::argument(format!(
                    "the output {output} would land on the input {input} (choose a place outside it)"
                )));
            }
        }
        Ok(())
    }
}
