//! What a dataset can tell without reading its rows.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use arrow_schema::SchemaRef;

use super::handle::Dataset;
use super::inventory::Part;
use crate::error::{Error, Result};
use crate::formats::{self, RowIds, lance, reader};
use crate::runtime::Context;
use crate::shards::ShardSet;

impl Dataset {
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
            .map(formats::Format::name)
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

    #[cfg(all(feature = "cuda", target_os = "linux"))]
    pub(crate) fn with_origin(self, origin: Arc<dyn Any + Send + Sync>) -> Self {
        Self { origin: Some(origin), ..self }
    }

    pub(crate) fn origin(&self) -> Option<&Arc<dyn Any + Send + Sync>> {
        self.origin.as_ref().filter(|_| !self.is_reshaped())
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

    pub(crate) fn shards(&self) -> Option<&Arc<ShardSet>> {
        self.opened.shards.as_ref()
    }

    /// Whether it has `columns`, `filter`, `schema`, a step or a transform.
    pub(crate) fn is_reshaped(&self) -> bool {
        self.opened.query.needs_schema() || self.has_steps() || !self.transforms.is_empty()
    }

    pub(crate) fn limit(&self) -> Option<u64> {
        self.opened.query.limit
    }

    pub(crate) fn has_row_id(&self) -> bool {
        self.opened.query.with_row_id.is_some()
    }

    pub(crate) fn is_remote(&self) -> bool {
        self.opened.roots.iter().any(|root| root.is_remote())
    }
}
