//! The plugin's one function. Requests and replies are JSON, and rows cross as Arrow streams.
//!
//! Only stook calls it. The number in its name changes when the requests do.

mod read;
mod write;

use std::collections::HashMap;
use std::ffi::{CStr, c_char, c_void};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use arrow_array::ffi_stream::{ArrowArrayStreamReader, FFI_ArrowArrayStream};
use lance::{Error, Result};
use read::Opened;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Request {
    Open { place: Place, revision: Option<String> },
    Read(read::Wanted),
    Close,
    Write { place: Place, style: write::Style },
}

#[derive(Deserialize)]
struct Place {
    uri: String,
    storage: HashMap<String, String>,
    threads: usize,
}

impl Place {
    fn runtime(&self) -> Result<Runtime> {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        Ok(builder.worker_threads(self.threads).thread_name("stook-lance").enable_all().build()?)
    }
}

/// # Safety
///
/// `request` is a C string. `dataset` is what `open` gave, for `read` and `close`. `rows` is the input
/// of `write`, and else a released stream. `reply` may be called with `context`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stook_lance_1(
    request: *const c_char,
    dataset: &mut *const c_void,
    rows: &mut FFI_ArrowArrayStream,
    reply: unsafe extern "C" fn(context: *mut c_void, text: *const u8, len: usize),
    context: *mut c_void,
) {
    // The hook is this library's own, and the message goes into the reply.
    panic::set_hook(Box::new(|_| {}));
    // SAFETY: as promised above.
    let answer = shielded(|| unsafe { answer(CStr::from_ptr(request), dataset, rows) });
    let text = match answer {
        Ok(value) => json!({ "Ok": value }),
        Err(error) => json!({ "Err": [kind_of(&error), error.to_string()] }),
    }
    .to_string();
    // SAFETY: as promised above, and the text outlives the call.
    unsafe { reply(context, text.as_ptr(), text.len()) }
}

unsafe fn answer(
    request: &CStr,
    dataset: &mut *const c_void,
    rows: &mut FFI_ArrowArrayStream,
) -> Result<Value> {
    match serde_json::from_slice(request.to_bytes())? {
        Request::Open { place, revision } => {
            let opened = Arc::new(Opened::new(place, revision)?);
            let description = opened.describe()?;
            *rows = FFI_ArrowArrayStream::new(opened.no_rows()?);
            *dataset = Arc::into_raw(opened).cast();
            Ok(description)
        }
        Request::Read(wanted) => {
            // SAFETY: `open` made the pointer, and `close` has not come yet.
            let opened = std::mem::ManuallyDrop::new(unsafe { Arc::from_raw(dataset.cast()) });
            *rows = FFI_ArrowArrayStream::new(Opened::read(&opened, &wanted)?);
            Ok(Value::Null)
        }
        Request::Close => {
            // SAFETY: `open` made the pointer, and this is its last use.
            drop(unsafe { Arc::<Opened>::from_raw(dataset.cast()) });
            Ok(Value::Null)
        }
        Request::Write { place, style } => {
            let rows = std::mem::replace(rows, FFI_ArrowArrayStream::empty());
            write::write(place, &style, ArrowArrayStreamReader::try_new(rows)?)
        }
    }
}

fn shielded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        Err(Error::internal(text.or(payload.downcast_ref().copied()).unwrap_or("Lance panicked")))
    })
}

fn kind_of(error: &Error) -> &'static str {
    match error {
        Error::DatasetNotFound { .. }
        | Error::NotFound { .. }
        | Error::VersionNotFound { .. }
        | Error::RefNotFound { .. } => "not_found",
        Error::DatasetAlreadyExists { .. } => "exists",
        Error::InvalidInput { .. } | Error::InvalidRef { .. } | Error::Schema { .. } => "argument",
        Error::NotSupported { .. } => "unsupported",
        Error::CorruptFile { .. } => "data",
        _ => "io",
    }
}
