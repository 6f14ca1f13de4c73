//! Batches as an `ArrowArrayStream`. No panic crosses it, and an error is never taken for the end.

use std::ffi::{CString, c_char, c_int};

use arrow_array::{Array, RecordBatch, StructArray};
use arrow_schema::SchemaRef;

use super::arrow::{ArrowArray, ArrowArrayStream, ArrowSchema, export_array, export_schema};
use super::status::c_string;
use crate::error::{Error, ErrorKind, Result, catch};

struct State {
    schema: SchemaRef,
    batches: Box<dyn Iterator<Item = Result<RecordBatch>> + Send>,
    failure: Option<(c_int, CString)>,
}

pub fn export_stream(
    schema: SchemaRef,
    batches: impl Iterator<Item = Result<RecordBatch>> + Send + 'static,
) -> ArrowArrayStream {
    let state =
        Box::into_raw(Box::new(State { schema, batches: Box::new(batches.fuse()), failure: None }));
    // SAFETY: the four functions keep the interface's rules, given a `State` as the private data.
    unsafe {
        ArrowArrayStream::new_unchecked(
            Some(get_schema),
            Some(get_next),
            Some(get_last_error),
            Some(release),
            state.cast(),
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

/// `stream` must be NULL, released, or one of ours that no other thread is using.
unsafe fn state<'a>(stream: *mut ArrowArrayStream) -> Option<&'a mut State> {
    // SAFETY: the caller vouches for the stream, and the private data of a live one is its `State`.
    unsafe {
        stream
            .as_ref()
            .filter(|stream| stream.release().is_some())?
            .private_data()
            .cast::<State>()
            .as_mut()
    }
}

/// `stream` is as for [`state`], and `out` is NULL or a place for the result.
unsafe fn answer<T>(
    stream: *mut ArrowArrayStream,
    out: *mut T,
    make: impl FnOnce(&mut State) -> Result<T>,
) -> c_int {
    // SAFETY: passed on from the caller.
    let Some(state) = (unsafe { state(stream) }) else { return libc::EINVAL };
    if state.failure.is_none() {
        let made = catch(ErrorKind::Internal, || {
            if out.is_null() {
                Err(Error::argument("the argument out is NULL"))
            } else {
                make(state)
            }
        });
        match made {
            // SAFETY: `out` is not NULL, and the caller vouches for the rest.
            Ok(value) => unsafe { out.write(value) },
            Err(error) => state.failure = Some((errno(error.kind()), c_string(&error.to_string()))),
        }
    }
    state.failure.as_ref().map_or(0, |(code, _)| *code)
}

unsafe extern "C" fn get_schema(stream: *mut ArrowArrayStream, out: *mut ArrowSchema) -> c_int {
    // SAFETY: the interface has callers pass the stream itself, and a place for the result.
    unsafe { answer(stream, out, |state| export_schema(&state.schema)) }
}

unsafe extern "C" fn get_next(stream: *mut ArrowArrayStream, out: *mut ArrowArray) -> c_int {
    // SAFETY: as above.
    unsafe {
        answer(stream, out, |state| {
            state.batches.next().map_or(Ok(ArrowArray::empty()), |batch| export_batch(batch?))
        })
    }
}

unsafe extern "C" fn get_last_error(stream: *mut ArrowArrayStream) -> *const c_char {
    // SAFETY: as above.
    unsafe { state(stream) }
        .and_then(|state| state.failure.as_ref())
        .map_or(std::ptr::null(), |(_, message)| message.as_ptr())
}

unsafe extern "C" fn release(stream: *mut ArrowArrayStream) {
    // SAFETY: as above. The state came from a box, and the stream is marked released, so it is freed once.
    unsafe {
        if let Some(state) = state(stream) {
            super::boundary::free(Some(Box::from_raw(state)));
            stream.write(ArrowArrayStream::empty());
        }
    }
}
