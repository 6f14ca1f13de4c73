//! Batches as an `ArrowArrayStream`. No panic crosses it, and an error is never taken for the end.

use std::ffi::{CString, c_char, c_int};
use std::mem::MaybeUninit;
use std::sync::{Arc, OnceLock};

use arrow_array::ffi::{FFI_ArrowArray as ArrowArray, FFI_ArrowSchema as ArrowSchema};
use arrow_array::ffi_stream::FFI_ArrowArrayStream as ArrowArrayStream;
use arrow_array::{Array, RecordBatch, StructArray};
use arrow_schema::SchemaRef;

use super::arrow::{export_array, export_schema};
use super::boundary::{guard, required};
use super::exclusive::Exclusive;
use super::status::c_string;
use crate::error::{ErrorKind, Result, catch};
use crate::runtime::Owner;

type Batches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

struct State {
    schema: SchemaRef,
    batches: Arc<Exclusive<Batches>>,
    /// The first one, which each later call repeats.
    failure: OnceLock<(c_int, CString)>,
}

impl State {
    fn failure_code(&self) -> c_int {
        self.failure.get().map_or(0, |(code, _)| *code)
    }

    /// Runs `work` unless the stream has failed, and keeps its failure.
    fn attempt(&self, work: impl FnOnce() -> Result<()>) {
        if self.failure_code() == 0
            && let Err(error) = catch(ErrorKind::Internal, work)
        {
            let _ = self.failure.set((errno(error.kind()), c_string(&error.to_string())));
        }
    }
}

/// `batches` was started under `owner`.
pub fn export_stream(
    schema: SchemaRef,
    owner: Owner,
    batches: impl Iterator<Item = Result<RecordBatch>> + Send + 'static,
) -> ArrowArrayStream {
    let batches = Exclusive::new("stream", owner, Box::new(batches.fuse()) as Batches);
    let state = Arc::into_raw(Arc::new(State { schema, batches, failure: OnceLock::new() }));
    // SAFETY: the four functions keep the interface's rules, given a `State` as the private data.
    unsafe {
        ArrowArrayStream::new_unchecked(
            Some(get_schema),
            Some(get_next),
            Some(get_last_error),
            Some(release),
            state.cast_mut().cast(),
        )
    }
}

pub fn export_batch(batch: RecordBatch) -> Result<ArrowArray> {
    export_array(StructArray::from(batch).into_data())
}

/// `include/stook/arrow.hpp` maps these back.
fn errno(kind: ErrorKind) -> c_int {
    match kind {
        ErrorKind::InvalidArgument => libc::EINVAL,
        ErrorKind::NotFound => libc::ENOENT,
        ErrorKind::PermissionDenied => libc::EACCES,
        ErrorKind::AlreadyExists => libc::EEXIST,
        ErrorKind::InvalidData => libc::EBADMSG,
        ErrorKind::Io => libc::EIO,
        ErrorKind::Network => libc::ENETDOWN,
        ErrorKind::Unsupported => libc::ENOSYS,
        ErrorKind::Cancelled => libc::ECANCELED,
        ErrorKind::Callback => libc::ECONNABORTED,
        ErrorKind::Internal => libc::ENOTRECOVERABLE,
    }
}

/// A share of the stream's state, which outlasts a `release` that comes too early.
///
/// `stream` must be NULL, released, or one of ours.
unsafe fn state(stream: *mut ArrowArrayStream) -> Option<Arc<State>> {
    // SAFETY: the caller vouches for the stream.
    let live = unsafe { stream.as_ref() }.filter(|stream| stream.release().is_some())?;
    let state = live.private_data().cast::<State>();
    // SAFETY: the private data of a live stream is a share of its state, and this takes another.
    unsafe {
        Arc::increment_strong_count(state);
        Some(Arc::from_raw(state))
    }
}

unsafe extern "C" fn get_schema(stream: *mut ArrowArrayStream, out: *mut ArrowSchema) -> c_int {
    // SAFETY: the interface has callers pass the stream itself.
    let Some(state) = (unsafe { state(stream) }) else { return libc::EINVAL };
    // SAFETY: and NULL or a place for the result.
    let out = unsafe { out.cast::<MaybeUninit<ArrowSchema>>().as_mut() };
    let mut is_written = false;
    state.attempt(|| {
        required(out, "out")?.write(export_schema(&state.schema)?);
        is_written = true;
        Ok(())
    });
    if is_written { 0 } else { state.failure_code() }
}

unsafe extern "C" fn get_next(stream: *mut ArrowArrayStream, out: *mut ArrowArray) -> c_int {
    // SAFETY: as above.
    let Some(state) = (unsafe { state(stream) }) else { return libc::EINVAL };
    // SAFETY: as above.
    let out = unsafe { out.cast::<MaybeUninit<ArrowArray>>().as_mut() };
    let mut is_written = false;
    let write_next = |batches: &mut Batches| {
        let out = required(out, "out")?;
        let next = batches.next().transpose()?;
        out.write(next.map_or(Ok(ArrowArray::empty()), export_batch)?);
        is_written = true;
        Ok(())
    };
    state.attempt(|| {
        state.batches.with(|batches| {
            // Again within its turn, or the next thread could take this one's failure for the end.
            state.attempt(|| write_next(batches));
            Ok(())
        })
    });
    if is_written { 0 } else { state.failure_code() }
}

unsafe extern "C" fn get_last_error(stream: *mut ArrowArrayStream) -> *const c_char {
    // SAFETY: as above.
    let Some(state) = (unsafe { state(stream) }) else { return std::ptr::null() };
    state.failure.get().map_or(std::ptr::null(), |(_, message)| message.as_ptr())
}

unsafe extern "C" fn release(stream: *mut ArrowArrayStream) {
    // SAFETY: as above.
    let Some(state) = (unsafe { state(stream) }) else { return };
    // SAFETY: the stream is marked released, so its own share is given up once.
    unsafe {
        stream.write(ArrowArrayStream::empty());
        Arc::decrement_strong_count(Arc::as_ptr(&state));
    }
    guard(None, || {
        state.batches.close(|| ());
        Ok(())
    });
}
