//! A caller's function on each batch.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use arrow_array::RecordBatch;
use arrow_array::ffi::{FFI_ArrowArray as ArrowArray, FFI_ArrowSchema as ArrowSchema};

use super::arrow::{export_schema, import_batch, import_schema};
use super::boundary::{UserData, call_back, create, required, stook_release_fn};
use super::dataset::stook_dataset;
use super::status::{stook_error, stook_status};
use super::stream::export_batch;

/// Makes a batch of another: both are struct arrays. It may move `batch`; if it does not, the library
/// releases it. The library releases `out` and `out_schema`, also on failure. It may set `error`
/// with stook_error_new.
pub type stook_transform_fn = Option<
    unsafe extern "C" fn(
        user_data: *mut c_void,
        batch: *mut ArrowArray,
        schema: *const ArrowSchema,
        out: *mut ArrowArray,
        out_schema: *mut ArrowSchema,
        error: *mut *mut stook_error,
    ) -> stook_status,
>;

/// A new dataset: this one with `callback` applied to each batch on the worker threads, after the
/// filter and the limit. If `schema` is NULL, the callback is called here on an empty batch to find it.
#[unsafe(no_mangle)]
pub extern "C" fn stook_dataset_transform(
    dataset: Option<&stook_dataset>,
    callback: stook_transform_fn,
    user_data: *mut c_void,
    release: stook_release_fn,
    schema: Option<&ArrowSchema>,
    out: Option<&mut MaybeUninit<Option<Box<stook_dataset>>>>,
    error: Option<&mut MaybeUninit<Option<Box<stook_error>>>>,
) -> stook_status {
    let user_data = UserData::new(user_data, release);
    create(out, error, || {
        let callback = required(callback, "callback")?;
        let function = move |batch: RecordBatch| {
            let schema = export_schema(batch.schema_ref())?;
            let mut batch = export_batch(batch)?;
            let mut out = ArrowArray::empty();
            let mut out_schema = ArrowSchema::empty();
            // SAFETY: the caller's function gets its own data, and structs that outlive the call.
            call_back("transform", |error| unsafe {
                callback(user_data.get(), &mut batch, &schema, &mut out, &mut out_schema, error)
            })?;
            import_schema(&out_schema)
                .and_then(|schema| import_batch(out, &schema))
                .map_err(|error| error.of_callback("transform"))
        };
        required(dataset, "dataset")?
            .0
            .transform(function, schema.map(import_schema).transpose()?)
            .map(stook_dataset)
    })
}
