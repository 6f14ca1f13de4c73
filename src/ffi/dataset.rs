//! Datasets.

use std::mem::MaybeUninit;

use arrow_array::RecordBatchReader;
use arrow_array::ffi::FFI_ArrowSchema as ArrowSchema;
use arrow_array::ffi_stream::FFI_ArrowArrayStream as ArrowArrayStream;

use super::arrow::{export_schema, import_stream};
use super::boundary::{BorrowedText, create, free, guard, required, slice};
use super::dlpack::{DLManagedTensorVersioned, Imported};
use super::options::{options_of, stook_options};
use super::status::{stook_error, stook_status};
use crate::Dataset;
use crate::error::Result;

/// Anything with rows.
pub struct stook_dataset(pub(super) Dataset);

/// Opens `count` files, folders, globs or URLs as one dataset, or one plan.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stook_dataset_open(
    uris: *const BorrowedText,
    count: usize,
    options: Option<&stook_options>,
    out: Option<&mut MaybeUninit<Option<Box<stook_dataset>>>>,
    error: Option<&mut MaybeUninit<Option<Box<stook_error>>>>,
) -> stook_status {
    create(out, error, || {
        // SAFETY: the caller passes `count` strings.
        let uris = unsafe { slice(uris, count, "uris") }?
            .iter()
            .map(|uri| uri.get("uris"))
            .collect::<Result<Vec<_>>>()?;
        Dataset::open(&uris, &options_of(options)).map(stook_dataset)
    })
}

/// Takes a stream as a dataset, which one job can read once. The stream is moved, even on failure.
#[unsafe(no_mangle)]
pub extern "C" fn stook_dataset_from_arrow(
    stream: Option<&mut ArrowArrayStream>,
    options: Option<&stook_options>,
    out: Option<&mut MaybeUninit<Option<Box<stook_dataset>>>>,
    error: Option<&mut MaybeUninit<Option<Box<stook_error>>>>,
) -> stook_status {
    let stream = stream.map(|stream| std::mem::replace(stream, ArrowArrayStream::empty()));
    create(out, error, || {
        Dataset::from_arrow(import_stream(required(stream, "stream")?)?, &options_of(options))
            .map(stook_dataset)
    })
}

/// Reads a stream to its end and keeps its batches without a copy, as a dataset that any number of jobs
/// can read. The stream is moved, even on failure.
#[unsafe(no_mangle)]
pub extern "C" fn stook_dataset_from_batches(
    stream: Option<&mut ArrowArrayStream>,
    options: Option<&stook_options>,
    out: Option<&mut MaybeUninit<Option<Box<stook_dataset>>>>,
    error: Option<&mut MaybeUninit<Option<Box<stook_error>>>>,
) -> stook_status {
    let stream = stream.map(|stream| std::mem::replace(stream, ArrowArrayStream::empty()));
    create(out, error, || {
        let batches = import_stream(required(stream, "stream")?)?;
        Dataset::from_batches(
            batches.schema(),
            batches.collect::<Result<_, _>>()?,
            &options_of(options),
        )
        .map(stook_dataset)
    })
}

/// Takes a tensor on the CPU, or a matrix on a CUDA card, as a dataset without a copy.
/// Its first axis is the rows, and its column is
/// "value" if that is the only axis, else "vector". The library calls its `deleter`, even on failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stook_dataset_from_dlpack(
    tensor: *mut DLManagedTensorVersioned,
    options: Option<&stook_options>,
    out: Option<&mut MaybeUninit<Option<Box<stook_dataset>>>>,
    error: Option<&mut MaybeUninit<Option<Box<stook_error>>>>,
) -> stook_status {
    // SAFETY: the caller gives the tensor up.
    let tensor = unsafe { Imported::new(tensor) };
    create(out, error, || {
        required(tensor, "tensor")?.into_dataset(&options_of(options)).map(stook_dataset)
    })
}

/// A new dataset: this one, and then the step of this name, such as "dedup". No row is read until a
/// job needs it. docs/steps.md lists the steps. `dataset` may be freed first.
#[unsafe(no_mangle)]
pub extern "C" fn stook_dataset_then(
    dataset: Option<&stook_dataset>,
    step: BorrowedText,
    options: Option<&stook_options>,
    out: Option<&mut MaybeUninit<Option<Box<stook_dataset>>>>,
    error: Option<&mut MaybeUninit<Option<Box<stook_error>>>>,
) -> stook_status {
    create(out, error, || {
        required(dataset, "dataset")?
            .0
            .then(step.get("step")?, &options_of(options))
            .map(stook_dataset)
    })
}

/// The columns, as a struct type.
#[unsafe(no_mangle)]
pub extern "C" fn stook_dataset_schema(
    dataset: Option<&stook_dataset>,
    out: Option<&mut MaybeUninit<ArrowSchema>>,
    error: Option<&mut MaybeUninit<Option<Box<stook_error>>>>,
) -> stook_status {
    guard(error, || {
        let out = required(out, "out")?.write(ArrowSchema::empty());
        *out = export_schema(&*required(dataset, "dataset")?.0.schema()?)?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn stook_dataset_free(dataset: Option<Box<stook_dataset>>) {
    free(dataset);
}
