//! What a job that gives rows hands over to have them delivered.

use std::ops::Range;

use arrow_schema::SchemaRef;

use super::batches::Batches;
use super::rebatch::Sizes;
use crate::dataset::Dataset;
use crate::error::Result;
use crate::options::Settings;
use crate::runtime::Context;

pub(crate) struct Producer<'a> {
    pub dataset: &'a Dataset,
    pub schema: SchemaRef,
    /// Of the job's own options that decide its rows.
    pub fingerprint: String,
    /// The rows that come of these blocks. With `true`, strings may be views.
    pub read: &'a dyn Fn(Range<usize>, bool) -> Result<Batches>,
    /// Its table has the options that this module declares.
    pub settings: &'a Settings,
    pub context: &'a Context,
}

/// The caller's writer, which outlasts a job that starts again.
pub(crate) struct Sink<W> {
    pub(super) writer: W,
    pub(super) rows_written: u64,
}

impl<W> Sink<W> {
    pub fn new(writer: W) -> Self {
        Self { writer, rows_written: 0 }
    }
}

impl Producer<'_> {
    pub(super) fn blocks(&self) -> Result<Range<usize>> {
        self.dataset.blocks_of(self.settings.task(), self.context)
    }

    pub(super) fn batches(&self, blocks: Range<usize>, with_views: bool) -> Result<Batches> {
        let sizes = Sizes {
            rows: self.settings.positive("batch_size")?,
            bytes: self.settings.positive("batch_bytes")?,
        };
        Ok((self.read)(blocks, with_views)?.resized(sizes))
    }
}
