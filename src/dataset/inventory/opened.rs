//! What opening a dataset finds out: its parts and their blocks.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow_schema::{Fields, SchemaRef};

use super::options::FOR_FILES;
use super::part::Part;
use super::partition_columns;
use super::query::Query;
use crate::dataset::discover::{Discovery, Listed};
use crate::error::{Error, Result};
use crate::formats::lance::Lance;
use crate::formats::{Block, Config, Tokens};
use crate::options::Settings;
use crate::runtime::{Context, Skip, Skipped};
use crate::shards::ShardSet;
use crate::storage::Location;

pub(crate) struct Opened {
    pub stem: String,
    /// What the caller named, so that no job writes there.
    pub roots: Vec<Location>,
    pub parts: Vec<Part>,
    /// Set if only the first of them were opened.
    pub all_files: Option<Vec<Listed>>,
    /// Of the parts that are not pruned.
    pub blocks: Vec<Block>,
    /// Files that could not be opened, under `on_error=skip`.
    pub skipped: Vec<Skip>,
    /// Files in an input folder that are of another format.
    pub ignored_files: u64,
    /// The columns that come from the files' paths.
    pub partition_keys: Fields,
    pub query: Query,
    /// If the input is token shards, which then are its one part.
    pub shards: Option<Arc<ShardSet>>,
    /// Likewise.
    pub lance: Option<Arc<Lance>>,
    /// The columns inside the files, if a plan tells them.
    pub stored_schema: OnceLock<SchemaRef>,
    /// Whether it came from a plan, and so need not look at any file to know its columns.
    pub is_planned: bool,
    /// The threads and the error policy that it was opened with.
    pub context: Context,
}

impl Opened {
    pub fn of_files(found: Discovery, query: Query, context: Context) -> Result<Self> {
        let mut opened = Self::uninspected(found, query, context)?;
        opened.inspect(|_| None)?;
        Ok(opened)
    }

    pub fn of_own_part(stem: &str, part: Part, settings: &Settings) -> Result<Self> {
        if let Some(name) = FOR_FILES.iter().find(|name| settings.is_given(name)) {
            return Err(Error::argument(format!(
                "option {name} applies to files, not to a {stem}"
            )));
        }
        let nothing = Discovery { stem: stem.into(), ..Discovery::default() };
        let mut opened = Self {
            parts: vec![part],
            ..Self::uninspected(nothing, Query::new(settings)?, settings.context()?)?
        };
        opened.inspect(|_| None)?;
        Ok(opened)
    }

    /// Knows the parts and which of them the filter rules out, but has read none.
    pub fn uninspected(found: Discovery, query: Query, context: Context) -> Result<Self> {
        let sizes = Vec::from_iter(found.files.iter().map(|listed| listed.file.size));
        let config = Arc::new(Config::new(query.for_readers()?, &sizes, &context));
        let mut parts: Vec<Part> =
            found.files.into_iter().map(|listed| Part::of_file(listed, &config)).collect();
        let shards = found.shards.map(Arc::new);
        if let Some(set) = &shards {
            parts.push(Part::new(found.stem.clone(), Box::new(Tokens(set.clone()))));
        }
        let lance = found.lance.map(Arc::new);
        if let Some(lance) = &lance {
            parts.push(Part::new(lance.location.to_string(), Box::new(lance.clone())));
        }
        let given = query.given_schema()?;
        let partition_keys =
            partition_columns::assign(&mut parts, given.as_deref(), query.filter.as_deref())?;
        Ok(Self {
            stem: found.stem,
            roots: found.roots,
            parts,
            all_files: None,
            blocks: Vec::new(),
            skipped: Vec::new(),
            ignored_files: found.ignored,
            partition_keys,
            shards,
            lance,
            query,
            stored_schema: OnceLock::new(),
            is_planned: false,
            context,
        })
    }

    /// Finds each part's blocks, unless `known` has them.
    pub fn inspect(&mut self, known: impl Fn(usize) -> Option<Vec<Block>> + Sync) -> Result<()> {
        let context = self.for_requests(&self.context);
        let parts = std::mem::take(&mut self.parts);
        let meter = context.monitor.meter("open", "files", Some(parts.len() as u64));
        let inspected =
            context.map(&Vec::from_iter(parts.iter().enumerate()), |&(index, part)| {
                let blocks = if part.is_pruned {
                    Ok(Vec::new())
                } else {
                    known(index)
                        .map_or_else(|| part.blocks(), Ok)
                        .and_then(|blocks| part.checked(blocks))
                };
                meter.advance(1);
                context.tolerate(blocks)
            })?;
        meter.finish();
        for (part, inspected) in parts.into_iter().zip(inspected) {
            match inspected {
                Ok(found) => {
                    self.blocks.extend(
                        found.into_iter().map(|block| Block { part: self.parts.len(), ..block }),
                    );
                    self.parts.push(part);
                }
                Err(error) => self.skipped.push(Skip::new(&part.name, Skipped::File, &error)),
            }
        }
        for skip in &self.skipped {
            context.monitor.warn(&skip.to_string());
        }
        Ok(())
    }

    /// For a look at many parts, which mostly waits if they are remote.
    pub fn for_requests(&self, context: &Context) -> Context {
        context.for_requests(self.parts.iter().any(Part::is_remote))
    }

    /// For reading whole blocks, each on one thread. Remote ones wait part of the time, and hold memory.
    pub fn for_blocks(&self, context: &Context) -> Context {
        let affordable = (context.memory >> 27).min(16).max(context.threads);
        Context { threads: self.for_requests(context).threads.min(affordable), ..context.clone() }
    }

    /// A job skips bad input if it, or the dataset, was told to.
    pub fn for_reading(&self, context: &Context) -> Context {
        Context { skip_errors: context.skip_errors || self.context.skip_errors, ..context.clone() }
    }

    /// Also true just past the last block.
    pub fn is_first_of_part(&self, block: usize) -> bool {
        block == 0
            || self.blocks.get(block).is_none_or(|own| own.part != self.blocks[block - 1].part)
    }

    pub fn parts_of(&self, blocks: Range<usize>) -> Range<usize> {
        match &self.blocks[blocks] {
            [] => 0..0,
            [only] => only.part..only.part + 1,
            [first, .., last] => first.part..last.part + 1,
        }
    }
}
