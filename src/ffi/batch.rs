//! A loader's batches.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use arrow_array::ffi::{FFI_ArrowArray as ArrowArray, FFI_ArrowSchema as ArrowSchema};

use super::arrow::export_schema;
use super::boundary::{BorrowedText, free, guard, required};
use super::dlpack::{DLManagedTensorVersioned, export_tensor};
use super::status::{stook_error, stook_status};
use super::stream::export_batch;
use crate::Batch;

/// One step's rows for one rank.
pub struct stook_batch(pub(super) Batch);

/// 0 for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn stook_batch_rows(batch: Option<&stook_batch>) -> u64 {
    batch.map_or(0, |batch| batch.0.rows() as u64)
}

/// Its number in the epoch, counted from 0 at the current world size and batch size. 0 for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn stook_batch_step(batch: Option<&stook_batch>) -> u64 {
    batch.map_or(0, |batch| batch.0.step())
}

/// All columns, as a struct array. `out_schema` may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn stook_batch_arrow(
    batch: Option<&stook_batch>,
    out: Option<&mut MaybeUninit<ArrowArray>>,
    out_schema: Option<&mut MaybeUninit<ArrowSchema>>,
    error: Option<&mut MaybeUninit<Option<Box<stook_error>>>>,
) -> stook_status {
    guard(error, || {
        let out_schema = out_schema.map(|schema| schema.write(ArrowSchema::empty()));
        let out = required(out, "out")?.write(ArrowArray::empty());
        let batch = required(batch, "batch")?.0.to_arrow()?;
        if let Some(out_schema) = out_schema {
            *out_schema = export_schema(batch.schema_ref())?;
        }
        *out = export_batch(batch)?;
        Ok(())
    })
}

/// A column, or "cu_seqlens", as a tensor in C order. It is flagged read-only if its memory is shared.
/// Call its `deleter` when done.
#[unsafe(no_mangle)]
pub extern "C" fn stook_batch_tensor(
    batch: Option<&stook_batch>,
    name: BorrowedText,
    out: Option<&mut MaybeUninit<*mut DLManagedTensorVersioned>>,
    error: Option<&mut MaybeUninit<Option<Box<stook_error>>>>,
) -> stook_status {
    guard(error, || {
        let out = required(out, "out")?.write(std::ptr::null_mut());
        *out = export_tensor(required(batch, "batch")?.0.tensor(name.get("name")?)?);
        Ok(())
    })
}

/// Writes that tensor's bytes to the start of a buffer of `size` bytes. `written` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stook_batch_fill(
    batch: Option<&stook_batch>,
    name: BorrowedText,
    buffer: *mut c_void,
    size: usize,
    written: Option<&mut MaybeUninit<usize>>,
    error: Option<&mut MaybeUninit<Option<Box<stook_error>>>>,
) -> stook_status {
    guard(error, || {
        let start = required(std::ptr::NonNull::new(buffer.cast::<u8>()), "buffer")?;
        // SAFETY: the caller lends `size` bytes there, and they are only written.
        let out = unsafe {
            std::slice::from_raw_parts_mut(start.as_ptr(), size.min(isize::MAX as usize))
        };
        let len = required(batch, "batch")?.0.fill(name.get("name")?, out)?;
        if let Some(written) = written {
            written.write(len);
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn stook_batch_free(batch: Option<Box<stook_batch>>) {
    free(batch);
}
