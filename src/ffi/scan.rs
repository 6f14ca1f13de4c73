//! `scan`, `take`, `info`, `tasks` and `mark`.

use std::mem::MaybeUninit;
use std::sync::Arc;

use arrow_array::builder::{ListBuilder, StringBuilder};
use arrow_array::ffi_stream::FFI_ArrowArrayStream as ArrowArrayStream;
use arrow_array::{ArrayRef, RecordBatch, UInt64Array};

use super::boundary::{BorrowedText, guard, required, slice};
use super::dataset::stook_dataset;
use super::options::{options_of, stook_options};
use super::report::{run_job, stook_report};
use super::status::{stook_error, stook_status};
use super::stream::export_stream;
use crate::error::Result;
use crate::runtime::Owner;
use crate::{Batches, TaskInfo};

/// The rows as a stream, in file order. With the option "output" they are written there instead,
/// before the call returns, and `out` may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn stook_scan(
    dataset: Option<&stook_dataset>,
    options: Option<&stook_options>,
    out: Option<&mut MaybeUninit<ArrowArrayStream>>,
    report: Option<&mut MaybeUninit<Option<Box<stook_report>>>>,
    error: Option<&mut MaybeUninit<Option<Box<stook_error>>>>,
) -> stook_status {
    deliver(options, out, report, error, |options| {
        crate::scan(&required(dataset, "dataset")?.0, options)
    })
}

/// The rows with these ids, in that order. An id may repeat. UINT64_MAX, which is the -1 that
/// faiss gives for no result, is a row of nulls.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stook_take(
    dataset: Option<&stook_dataset>,
    row_ids: *const u64,
    count: usize,
    options: Option<&stook_options>,
    out: Option<&mut MaybeUninit<ArrowArrayStream>>,
    report: Option<&mut MaybeUninit<Option<Box<stook_report>>>>,
    error: Option<&mut MaybeUninit<Option<Box<stook_error>>>>,
) -> stook_status {
    let has_out = out.is_some();
    start_stream(out, report, error, || {
        required(has_out.then_some(()), "out")?;
        // SAFETY: the caller passes `count` ids.
        crate::take(
            &required(dataset, "dataset")?.0,
            unsafe { slice(row_ids, count, "row_ids") }?,
            &options_of(options),
        )
    })
}

/// Reports the schema, "files", "rows", "bytes" and "memory_bytes". With the option "output", saves the plan.
#[unsafe(no_mangle)]
pub extern "C" fn stook_info(
    dataset: Option<&stook_dataset>,
    options: Option<&stook_options>,
    report: Option<&mut MaybeUninit<Option<Box<stook_report>>>>,
    error: Option<&mut MaybeUninit<Option<Box<stook_error>>>>,
) -> stook_status {
    run_job(report, error, || crate::info(&required(dataset, "dataset")?.0, &options_of(options)))
}

/// One batch, with a row for each of `count` tasks: "rows" and "bytes" (uint64), and "files" (a list of strings).
#[unsafe(no_mangle)]
pub extern "C" fn stook_tasks(
    dataset: Option<&stook_dataset>,
    count: u32,
    options: Option<&stook_options>,
    out: Option<&mut MaybeUninit<ArrowArrayStream>>,
    error: Option<&mut MaybeUninit<Option<Box<stook_error>>>>,
) -> stook_status {
    guard(error, || {
        let out = required(out, "out")?.write(ArrowArrayStream::empty());
        let tasks = crate::tasks(&required(dataset, "dataset")?.0, count, &options_of(options))?;
        let counts = |count: fn(&TaskInfo) -> u64| {
            Arc::new(UInt64Array::from_iter_values(tasks.iter().map(count))) as ArrayRef
        };
        let mut files = ListBuilder::new(StringBuilder::new());
        for task in &tasks {
            files.append_value(task.files.iter().map(Some));
        }
        let batch = RecordBatch::try_from_iter([
            ("rows", counts(|task| task.rows)),
            ("bytes", counts(|task| task.bytes)),
            ("files", Arc::new(files.finish())),
        ])?;
        *out = export_stream(batch.schema(), Owner::new(), std::iter::once(Ok(batch)));
        Ok(())
    })
}

/// Marks a folder as unfinished while others write its parts. The option "finished" takes the mark away.
#[unsafe(no_mangle)]
pub extern "C" fn stook_mark(
    uri: BorrowedText,
    options: Option<&stook_options>,
    report: Option<&mut MaybeUninit<Option<Box<stook_report>>>>,
    error: Option<&mut MaybeUninit<Option<Box<stook_error>>>>,
) -> stook_status {
    run_job(report, error, || crate::mark(uri.get("uri")?, &options_of(options)))
}

/// For a job whose rows go to `out`, or to the option `output`.
pub(super) fn deliver(
    options: Option<&stook_options>,
    out: Option<&mut MaybeUninit<ArrowArrayStream>>,
    report: Option<&mut MaybeUninit<Option<Box<stook_report>>>>,
    error: Option<&mut MaybeUninit<Option<Box<stook_error>>>>,
    job: impl FnOnce(&crate::Options) -> Result<Batches>,
) -> stook_status {
    let options = options_of(options);
    let has_out = out.is_some();
    start_stream(out, report, error, || {
        required((has_out || options.has("output")).then_some(()), "out")?;
        job(&options)
    })
}

fn start_stream(
    out: Option<&mut MaybeUninit<ArrowArrayStream>>,
    report: Option<&mut MaybeUninit<Option<Box<stook_report>>>>,
    error: Option<&mut MaybeUninit<Option<Box<stook_error>>>>,
    job: impl FnOnce() -> Result<Batches>,
) -> stook_status {
    let out = out.map(|out| out.write(ArrowArrayStream::empty()));
    let report = report.map(|report| report.write(None));
    guard(error, || {
        let owner = Owner::new();
        let batches = owner.run(job)?;
        if let Some(report) = report {
            *report = Some(Box::new(stook_report::new(batches.report.clone())));
        }
        if let Some(out) = out {
            *out = export_stream(batches.schema(), owner, batches);
        }
        Ok(())
    })
}
