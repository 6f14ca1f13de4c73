//! A caller's matrix: by pointer as a tensor, and a tensor as an Arrow batch.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use arrow_array::ffi::{FFI_ArrowArray as ArrowArray, FFI_ArrowSchema as ArrowSchema};

use super::arrow::export_schema;
use super::boundary::{BorrowedText, UserData, guard, required, slice, stook_release_fn};
use super::dlpack::{DLManagedTensorVersioned, Imported, export_view};
use super::status::{stook_error, stook_status};
use super::stream::export_batch;
use crate::formats::matrix;

/// Describes the caller's `rows` x `dimension` numbers as a tensor, for stook_dataset_from_dlpack or
/// stook_matrix_to_arrow. `item_type` is a name such as "float32" or "uint8". They must stay until `release` runs.
#[unsafe(no_mangle)]
pub extern "C" fn stook_matrix_view(
    numbers: *const c_void,
    item_type: BorrowedText,
    rows: usize,
    dimension: usize,
    user_data: *mut c_void,
    release: stook_release_fn,
    out: Option<&mut MaybeUninit<*mut DLManagedTensorVersioned>>,
    error: Option<&mut MaybeUninit<Option<Box<stook_error>>>>,
) -> stook_status {
    let owner = UserData::new(user_data, release);
    guard(error, || {
        let out = required(out, "out")?.write(std::ptr::null_mut());
        *out = export_view(
            numbers,
            item_type.get("item_type")?,
            vec![rows as i64, dimension as i64],
            owner,
        )?;
        Ok(())
    })
}

/// A struct array of "id" and "vector", without a copy of the tensor. `ids` has one for each row, or is
/// NULL for no such column. The library calls the tensor's `deleter`, even on failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stook_matrix_to_arrow(
    tensor: *mut DLManagedTensorVersioned,
    ids: *const u64,
    out: Option<&mut MaybeUninit<ArrowArray>>,
    out_schema: Option<&mut MaybeUninit<ArrowSchema>>,
    error: Option<&mut MaybeUninit<Option<Box<stook_error>>>>,
) -> stook_status {
    // SAFETY: the caller gives the tensor up.
    let tensor = unsafe { Imported::new(tensor) };
    let out = out.map(|out| out.write(ArrowArray::empty()));
    let out_schema = out_schema.map(|out| out.write(ArrowSchema::empty()));
    guard(error, || {
        let out = required(out, "out")?;
        let out_schema = required(out_schema, "out_schema")?;
        let mut batch = required(tensor, "tensor")?.into_batch()?;
        if !ids.is_null() {
            // SAFETY: the caller passes an id for each row.
            let ids = unsafe { slice(ids, batch.num_rows(), "ids") }?;
            batch = matrix::with_ids(&batch, ids.to_vec())?;
        }
        // Neither is written unless both can be.
        let schema = export_schema(batch.schema_ref())?;
        *out = export_batch(batch)?;
        *out_schema = schema;
        Ok(())
    })
}
