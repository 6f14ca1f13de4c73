//! Any job's rows, delivered as a stream, to a writer, or to files.

use std::io::Write;
use std::ops::Range;

use arrow_schema::SchemaRef;

use super::batches::Batches;
use super::files;
use super::rebatch::Sizes;
use crate::dataset::Dataset;
use crate::error::{Error, Result};
use crate::options::Settings;
use crate::runtime::{Context, Report};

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
    /// With the option `output` the rows are written there, and the result holds only the report.
    pub fn deliver(&self) -> Result<Batches> {
        if let Some(output) = self.settings.text("output") {
            return Ok(Batches::of(self.schema.clone(), Vec::new(), files::write(self, output)?));
        }
        self.need_output(&[
            "output_format",
            "compression",
            "escape_formulas",
            "partition_by",
            "file_size",
            "resume",
        ])?;
        self.batches(self.blocks()?, false)
    }

    pub fn write_into(&self, sink: &mut Sink<impl Write + Send>) -> Result<Report> {
        self.need_output(&["partition_by", "file_size", "resume"])?;
        files::write_into(self, sink)
    }

    pub(crate) fn blocks(&self) -> Result<Range<usize>> {
        self.dataset.blocks_of(self.settings.task(), self.context)
    }

    pub(crate) fn batches(&self, blocks: Range<usize>, with_views: bool) -> Result<Batches> {
        let sizes = Sizes {
            rows: self.settings.positive("batch_size")?,
            bytes: self.settings.positive("batch_bytes")?,
        };
        Ok((self.read)(blocks, with_views)?.resized(sizes))
    }

    fn need_output(&self, options: &[&str]) -> Result<()> {
        match options.iter().find(|name| self.settings.takes(name) && self.settings.is_given(name))
        {
            Some(name) => Err(Error::argument(format!("option {name} needs the option output"))),
            None => Ok(()),
        }
    }
}
