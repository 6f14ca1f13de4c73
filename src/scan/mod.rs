//! `scan`, `take` and `info`: a dataset's rows as a stream or as files, and what it holds.

mod batches;
mod files;
mod groups;
mod info;
mod rebatch;

use std::io::Write;

pub use batches::Batches;
pub(crate) use info::{INFO, TASKS};
pub use info::{TaskInfo, info, tasks};

use crate::dataset::write::{COMPRESSION, OUTPUT_FORMAT};
use crate::dataset::{Columns, Dataset, Reading};
use crate::error::{Error, Result};
use crate::options::{COMMON, Kind, OUTPUT, Options, Settings, Spec, TASK, Table};
use crate::runtime::{Context, Report};

pub(crate) static OPTIONS: Table = Table {
    name: "scan",
    summary: "Read rows as a stream, or write them to files",
    own: &[
        Spec {
            help: "A file with a format's extension, or a folder. Default: a stream; on the command line, standard output",
            ..OUTPUT
        },
        OUTPUT_FORMAT,
        Spec::new("partition_by", Kind::List, "Columns whose values become `key=value` folders"),
        COMPRESSION,
        Spec::new(
            "file_size",
            Kind::Bytes,
            "Start a new file in the folder before one grows past this. Default: 512MiB",
        ),
        Spec::new("batch_size", Kind::Count, "Rows in each batch but the last"),
        Spec::new(
            "batch_bytes",
            Kind::Bytes,
            "The most bytes in a batch of several rows. Default: about 2MiB, unless `batch_size` is set",
        ),
        TASK,
    ],
    common: COMMON,
};

pub(crate) static TAKE: Table =
    Table { name: "take", summary: "Read rows by their ids", own: &[], common: COMMON };

const READ_BYTES: usize = 2 << 20;

/// The rows as batches, in file order.
///
/// With the option `output` they are written there instead, and the result holds only the report.
pub fn scan(dataset: &Dataset, options: &Options) -> Result<Batches> {
    let settings = Settings::new(&OPTIONS, options)?;
    let context = Context::new(&settings)?;
    let _watch = context.watch();
    if let Some(output) = settings.text("output") {
        return Ok(Batches::of(
            dataset.schema()?,
            Vec::new(),
            files::write(dataset, output, &settings, &context)?,
        ));
    }
    need_output(&settings, &["output_format", "compression", "partition_by", "file_size"])?;
    read(dataset, dataset.all_columns()?, &settings, &context)
}

/// As [`scan`], encoded into `sink`.
pub fn scan_into(dataset: &Dataset, options: &Options, sink: impl Write + Send) -> Result<Report> {
    let settings = Settings::new(&OPTIONS, options)?;
    let context = Context::new(&settings)?;
    let _watch = context.watch();
    need_output(&settings, &["partition_by", "file_size"])?;
    files::write_into(dataset, sink, &settings, &context)
}

/// The rows with these ids, in that order. An id may repeat.
pub fn take(dataset: &Dataset, row_ids: &[u64], options: &Options) -> Result<Batches> {
    let context = Context::new(&Settings::new(&TAKE, options)?)?;
    let _watch = context.watch();
    let (batches, faults) = dataset.take(row_ids, &context)?;
    let report = dataset.report_faults(Report::new("take").with("rows", row_ids.len()), &faults);
    Ok(Batches::of(dataset.schema()?, batches, report.timed(&context)))
}

fn need_output(settings: &Settings, options: &[&str]) -> Result<()> {
    match options.iter().find(|name| settings.is_given(name)) {
        Some(name) => Err(Error::argument(format!("option {name} needs the option output"))),
        None => Ok(()),
    }
}

fn read(
    dataset: &Dataset,
    columns: Columns,
    settings: &Settings,
    context: &Context,
) -> Result<Batches> {
    let sizes = rebatch::Sizes {
        rows: settings.positive("batch_size")?,
        bytes: settings.positive("batch_bytes")?,
    };
    let (schema, blocks) = (columns.schema.clone(), dataset.blocks_of(settings.task(), context)?);
    let meter = context.monitor.meter("scan", "bytes", dataset.bytes_of(blocks.clone()));
    // A transform sees these, so they follow the caller's size.
    let batch_bytes =
        sizes.bytes.map_or(READ_BYTES, |bytes| bytes.clamp(64 << 10, 16 << 20) as usize);
    let rows =
        dataset.read(Reading { blocks, columns, batch_bytes, row_ids: false }, context, || Ok)?;
    Ok(Batches::reading(dataset, schema, rows, meter, context).resized(sizes))
}
