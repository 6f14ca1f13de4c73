//! Calls from the core into C++: progress, warnings and transforms.

use std::sync::Arc;

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi};
use arrow_array::{Array, RecordBatch, RecordBatchOptions, StructArray};
use arrow_schema::Schema;
use cxx::{SharedPtr, let_cxx_string};
use stook::{Error, ErrorKind, Result};

use crate::ffi::{ArrowSchema, Observer, Progress, Transform};
use crate::handles::{Dataset, Options};

// SAFETY: stook/bridge.hpp requires both to bear calls from any thread, and from several at once.
unsafe impl Send for Observer {}
// SAFETY: as above.
unsafe impl Sync for Observer {}
// SAFETY: as above.
unsafe impl Send for Transform {}
// SAFETY: as above.
unsafe impl Sync for Transform {}

fn failed(name: &str, cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Callback, format!("the {name} callback failed: {cause}"))
}

fn need(is_null: bool, name: &str) -> Result<()> {
    match is_null {
        true => Err(Error::new(ErrorKind::InvalidArgument, format!("the {name} is null"))),
        false => Ok(()),
    }
}

impl Options {
    pub fn observe(&mut self, observer: SharedPtr<Observer>) -> Result<()> {
        need(observer.is_null(), "observer")?;
        let for_warnings = observer.clone();
        let on_progress = move |at: &stook::Progress| {
            let progress = Progress {
                stage: at.stage.into(),
                unit: at.unit.into(),
                done: at.done,
                total: at.total.and_then(|total| total.try_into().ok()).unwrap_or(-1),
                loss: at.loss.unwrap_or(f64::NAN),
            };
            observer.progress(&progress).map_err(|error| failed("progress", error))
        };
        let on_log = move |message: &str| {
            let_cxx_string!(message = message);
            for_warnings.warning(&message).map_err(|error| failed("warning", error))
        };
        self.0 = std::mem::take(&mut self.0).on_progress(on_progress).on_log(on_log);
        Ok(())
    }
}

impl Dataset {
    pub unsafe fn transform(
        &self,
        transform: SharedPtr<Transform>,
        schema: *const ArrowSchema,
    ) -> Result<Box<Self>> {
        need(transform.is_null(), "transform")?;
        // SAFETY: the caller gives null or a live schema, which this type mirrors.
        let schema = unsafe { schema.cast::<FFI_ArrowSchema>().as_ref() };
        let schema = schema.map(import_schema).transpose()?;
        let function = move |batch| apply(&transform, batch);
        Ok(Box::new(Self(self.0.transform(function, schema)?)))
    }
}

fn import_schema(schema: &FFI_ArrowSchema) -> Result<Arc<Schema>> {
    need(schema.release().is_none(), "Arrow schema's release")?;
    Ok(Arc::new(Schema::try_from(schema)?))
}

fn apply(transform: &Transform, batch: RecordBatch) -> Result<RecordBatch> {
    let mut schema = FFI_ArrowSchema::try_from(&*batch.schema())?;
    let mut rows = FFI_ArrowArray::new(&StructArray::from(batch).into_data());
    let mut out = FFI_ArrowArray::empty();
    let mut out_schema = FFI_ArrowSchema::empty();
    // SAFETY: these types mirror the C structs, and all four outlive the call.
    let applied = unsafe {
        transform.apply(
            (&raw mut rows).cast(),
            (&raw mut schema).cast(),
            (&raw mut out).cast(),
            (&raw mut out_schema).cast(),
        )
    };
    applied.map_err(|error| failed("transform", error))?;
    import_batch(out, &out_schema).map_err(|error| failed("transform", error))
}

fn import_batch(rows: FFI_ArrowArray, schema: &FFI_ArrowSchema) -> Result<RecordBatch> {
    need(rows.is_released(), "Arrow array's release")?;
    let columns = import_schema(schema)?;
    // SAFETY: the callback vouches that the buffers are as long as the struct says. All else is checked next.
    let mut data = unsafe { from_ffi(rows, schema) }?;
    data.align_buffers();
    data.validate_full()?;
    if data.null_count() > 0 {
        return Err(Error::new(ErrorKind::InvalidArgument, "a batch has null rows"));
    }
    let count = RecordBatchOptions::new().with_row_count(Some(data.len()));
    let (_, arrays, _) = StructArray::from(data).into_parts();
    Ok(RecordBatch::try_new_with_options(columns, arrays, &count)?)
}
