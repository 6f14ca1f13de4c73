//! Any job's rows, delivered as a stream, to a writer, or to files.

use std::io::Write;

use super::batches::Batches;
use super::files;
use super::producer::{Producer, Sink};
use crate::error::{Error, Result};
use crate::runtime::Report;

/// With the option `output` the rows are written there, and the result holds only the report.
pub(crate) fn deliver(producer: &Producer) -> Result<Batches> {
    if let Some(output) = producer.settings.text("output") {
        return Ok(Batches::of(
            producer.schema.clone(),
            Vec::new(),
            files::write(producer, output)?,
        ));
    }
    need_output(
        producer,
        &["output_format", "compression", "escape_formulas", "partition_by", "file_size", "resume"],
    )?;
    producer.batches(producer.blocks()?, false)
}

pub(crate) fn write_into(
    producer: &Producer,
    sink: &mut Sink<impl Write + Send>,
) -> Result<Report> {
    need_output(producer, &["partition_by", "file_size", "resume"])?;
    files::write_into(producer, sink)
}

fn need_output(producer: &Producer, options: &[&str]) -> Result<()> {
    match options
        .iter()
        .find(|name| producer.settings.takes(name) && producer.settings.is_given(name))
    {
        Some(name) => Err(Error::argument(format!("option {name} needs the option output"))),
        None => Ok(()),
    }
}
