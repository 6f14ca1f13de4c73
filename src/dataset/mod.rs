//! Files to rows.
//!
//! A dataset is a list of parts (files, or a caller's stream), and each part a list of blocks that
//! can be read on their own. Opening finds the blocks. The schema and row counts are worked out
//! when a job needs them.

mod discover;
mod format;
mod options;
mod part;
mod read;
mod schema;
mod stream;
mod text_column;

use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use arrow_array::RecordBatchReader;
use arrow_schema::SchemaRef;
pub(crate) use options::OPTIONS;
pub(crate) use part::Position;
use part::{Block, Part};
pub(crate) use read::{Columns, Reading, Rows};

use crate::error::{Error, Result};
use crate::options::{Options, Settings, Task};
use crate::runtime::{Context, Skip, Skipped};
use crate::storage::{File, Identity, Location};

/// Anything with rows. Clones share it, and any number of threads may use it.
#[derive(Clone)]
pub struct Dataset(Arc<Opened>);

struct Opened {
    /// What the caller named, so that no job writes there.
    roots: Vec<Location>,
    parts: Vec<Part>,
    blocks: Vec<Block>,
    /// Files that could not be opened, under `on_error=skip`.
    skipped: Vec<Skip>,
    /// Files in an input folder that are of another format.
    ignored_files: u64,
    schema: OnceLock<SchemaRef>,
    /// The threads and the error policy that it was opened with.
    context: Context,
}

impl Dataset {
    /// Opens files, folders and globs. Their files are taken in sorted order.
    pub fn open(uris: &[impl AsRef<str>], options: &Options) -> Result<Self> {
        let settings = Settings::new(&OPTIONS, options)?;
        let context = Context::new(&settings)?;
        let uris: Vec<&str> = uris.iter().map(AsRef::as_ref).collect();
        let found = discover::discover(&uris, &settings)?;
        let config = Arc::new(format::Config::new(&settings, &found.files)?);
        let parts =
            found.files.into_iter().map(|(file, format)| Part::of_file(file, format, &config));
        let mut opened = Opened::new(parts.collect(), context)?;
        (opened.roots, opened.ignored_files) = (found.roots, found.ignored);
        Ok(Self(Arc::new(opened)))
    }

    /// Takes the caller's batches as a dataset, which one job can read once.
    pub fn from_arrow(
        batches: impl RecordBatchReader + Send + 'static,
        options: &Options,
    ) -> Result<Self> {
        let settings = Settings::new(&OPTIONS, options)?;
        if let Some(name) = options::FOR_FILES.iter().find(|name| settings.is_given(name)) {
            return Err(Error::argument(format!(
                "option {name} applies to files, not to a stream"
            )));
        }
        let part = Part::new("the stream".into(), Box::new(stream::Stream::new(Box::new(batches))));
        Ok(Self(Arc::new(Opened::new(vec![part], Context::new(&settings)?)?)))
    }

    /// The columns of all files, joined by name.
    pub fn schema(&self) -> Result<SchemaRef> {
        if let Some(schema) = self.0.schema.get() {
            return Ok(schema.clone());
        }
        let schemas = self.0.map_parts(0..self.0.parts.len(), &self.0.context, Part::schema)?;
        let schema =
            schema::union(schemas.iter().map(|(part, schema)| (part.name.as_str(), schema)))?;
        Ok(self.0.schema.get_or_init(|| schema).clone())
    }

    /// The name of the first file's format, such as `parquet`.
    pub fn format(&self) -> Option<&'static str> {
        self.0.parts.first()?.format.map(format::Format::name)
    }

    /// The blocks of a task: contiguous, and even in bytes.
    pub(crate) fn blocks_of(&self, task: Option<Task>) -> Result<Range<usize>> {
        let Some(task) = task else { return Ok(0..self.0.blocks.len()) };
        self.need_files("task")?;
        let weights = self.0.blocks.iter().map(|block| u128::from(block.bytes.max(1)));
        let (total, mut before) = (weights.clone().sum::<u128>(), 0);
        let owners = weights.map(|weight| {
            before += weight;
            (2 * before - weight) * u128::from(task.count) / (2 * total)
        });
        let owners: Vec<u128> = owners.collect();
        let start_of = |index: u32| owners.partition_point(|&owner| owner < index.into());
        Ok(start_of(task.index)..start_of(task.index + 1))
    }

    /// Refuses an option that would read the input again, where that cannot be done.
    pub(crate) fn need_files(&self, option: &str) -> Result<()> {
        match self.0.parts.iter().find(|part| part.file.is_none()) {
            Some(part) => Err(Error::argument(format!(
                "option {option} needs files, and cannot work on {}",
                part.name
            ))),
            None => Ok(()),
        }
    }

    /// The stored size of these blocks, where it is known.
    pub(crate) fn bytes_of(&self, blocks: Range<usize>) -> Option<u64> {
        let blocks = self.0.blocks[blocks].iter();
        blocks.map(|block| self.0.parts[block.part].file.as_ref().map(|_| block.bytes)).sum()
    }

    /// The files that hold these blocks.
    pub(crate) fn files_of(&self, blocks: Range<usize>) -> Vec<Identity> {
        let files =
            self.0.parts[self.0.parts_of(blocks)].iter().filter_map(|part| part.file.as_ref());
        files.map(File::identity).collect()
    }

    /// Changes when the files, their content or their blocks do, but not when they move.
    pub(crate) fn fingerprint(&self) -> String {
        let mut hasher = xxhash_rust::xxh3::Xxh3::new();
        for file in self.0.parts.iter().filter_map(|part| part.file.as_ref()) {
            hasher.update(
                format!("{}\0{}\0{}\0", file.location.name(), file.size, file.version).as_bytes(),
            );
        }
        for block in &self.0.blocks {
            hasher.update(format!("{} {} {}\0", block.part, block.start, block.bytes).as_bytes());
        }
        format!("{:032x}", hasher.digest128())
    }

    pub(crate) fn skipped_at_open(&self) -> &[Skip] {
        &self.0.skipped
    }

    pub(crate) fn ignored_files(&self) -> u64 {
        self.0.ignored_files
    }

    /// Refuses an output that would replace an input file, or become one on the next run.
    pub(crate) fn check_output(&self, output: &Location) -> Result<()> {
        let resolved = output.resolved()?;
        let files =
            self.0.parts.iter().filter_map(|part| part.file.as_ref()).map(|file| &file.location);
        for input in self.0.roots.iter().chain(files.filter(|file| file.name() == output.name())) {
            // Readers pass over hidden folders.
            let is_read = |below: &Path| {
                !below.iter().any(|name| {
                    name.as_encoded_bytes().starts_with(b".")
                        || name.as_encoded_bytes().starts_with(b"_")
                })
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

impl Opened {
    fn new(parts: Vec<Part>, context: Context) -> Result<Self> {
        let meter = context.monitor.meter("open", "files", Some(parts.len() as u64));
        let inspect = |part: &Part| {
            context.monitor.cancel.check()?;
            let blocks = context.tolerate(part.blocks());
            meter.advance(1);
            blocks
        };
        let inspected = context.map(&parts, inspect)?;
        meter.finish();
        let (mut kept, mut blocks, mut skipped) = (Vec::new(), Vec::new(), Vec::new());
        for (part, inspected) in parts.into_iter().zip(inspected) {
            match inspected {
                Ok(found) => {
                    blocks
                        .extend(found.into_iter().map(|block| Block { part: kept.len(), ..block }));
                    kept.push(part);
                }
                Err(error) => skipped.push(Skip::new(&part.name, Skipped::File, &error)),
            }
        }
        skipped.iter().for_each(|skip| context.monitor.warn(&skip.to_string()));
        Ok(Self {
            roots: Vec::new(),
            parts: kept,
            blocks,
            skipped,
            ignored_files: 0,
            schema: OnceLock::new(),
            context,
        })
    }

    /// Also true just past the last block.
    fn is_first_of_part(&self, block: usize) -> bool {
        block == 0
            || self.blocks.get(block).is_none_or(|own| own.part != self.blocks[block - 1].part)
    }

    fn parts_of(&self, blocks: Range<usize>) -> Range<usize> {
        match &self.blocks[blocks] {
            [] => 0..0,
            [only] => only.part..only.part + 1,
            [first, .., last] => first.part..last.part + 1,
        }
    }

    /// Looks at parts in parallel. One that may be skipped is left out here, and reported when it is read.
    fn map_parts<T: Send>(
        &self,
        parts: Range<usize>,
        context: &Context,
        look: impl Fn(&Part) -> Result<T> + Sync + Send,
    ) -> Result<Vec<(&Part, T)>> {
        let parts = &self.parts[parts];
        let seen = context.map(parts, |part| {
            context.monitor.cancel.check().and_then(|()| context.tolerate(look(part)))
        })?;
        Ok(parts.iter().zip(seen).filter_map(|(part, seen)| Some((part, seen.ok()?))).collect())
    }
}
