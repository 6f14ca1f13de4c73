//! Options, with their progress, log and cancel hooks.

use std::ffi::{c_char, c_void};
use std::mem::{MaybeUninit, take};

use arrow_array::ffi::FFI_ArrowSchema as ArrowSchema;

use super::arrow::import_schema;
use super::boundary::{
    BorrowedText, UserData, callback_result, free, guard, required, stook_release_fn,
};
use super::status::{c_string, stook_error, stook_status};
use crate::error::Result;
use crate::{Cancel, Options};

/// Keys and values, as docs/options.md lists them. A call checks and copies them. NULL is no options.
pub struct stook_options(Options);

/// A switch that stops every call whose options hold it.
pub struct stook_cancel(Cancel);

/// How far a stage has come. Later releases may add members at the end.
#[repr(C)]
pub struct stook_progress {
    pub stage: *const c_char,
    /// "bytes", "files", "rows" or "rounds".
    pub unit: *const c_char,
    pub done: i64,
    /// -1 if unknown.
    pub total: i64,
    /// Of a stage that trains. Else NaN.
    pub loss: f64,
}

/// `progress` lives as long as the call.
pub type stook_progress_fn = Option<
    unsafe extern "C" fn(user_data: *mut c_void, progress: *const stook_progress) -> stook_status,
>;

/// Told each warning.
pub type stook_log_fn =
    Option<unsafe extern "C" fn(user_data: *mut c_void, message: *const c_char) -> stook_status>;

pub(super) fn options_of(options: Option<&stook_options>) -> Options {
    options.map(|options| options.0.clone()).unwrap_or_default()
}

pub(super) fn change(
    options: Option<&mut stook_options>,
    change: impl FnOnce(Options) -> Options,
) -> Result<()> {
    required(options, "options").map(|options| options.0 = change(take(&mut options.0)))
}

#[unsafe(no_mangle)]
pub extern "C" fn stook_options_new() -> Box<stook_options> {
    Box::new(stook_options(Options::new()))
}

/// Sets an option, replacing an earlier value. A list splits at top-level commas.
#[unsafe(no_mangle)]
pub extern "C" fn stook_options_set(
    options: Option<&mut stook_options>,
    key: BorrowedText,
    value: BorrowedText,
    error: Option<&mut MaybeUninit<Option<Box<stook_error>>>>,
) -> stook_status {
    guard(error, || {
        let key = key.get("key")?;
        let value = value.get("value")?;
        change(options, |options| options.set(key, value))
    })
}

/// Adds one item to a list option. Commas in it are kept.
#[unsafe(no_mangle)]
pub extern "C" fn stook_options_append(
    options: Option<&mut stook_options>,
    key: BorrowedText,
    item: BorrowedText,
    error: Option<&mut MaybeUninit<Option<Box<stook_error>>>>,
) -> stook_status {
    guard(error, || {
        let key = key.get("key")?;
        let item = item.get("item")?;
        change(options, |options| options.append(key, item))
    })
}

/// Sets the option "schema" from a struct type, with its metadata.
#[unsafe(no_mangle)]
pub extern "C" fn stook_options_set_schema(
    options: Option<&mut stook_options>,
    schema: Option<&ArrowSchema>,
    error: Option<&mut MaybeUninit<Option<Box<stook_error>>>>,
) -> stook_status {
    guard(error, || {
        let schema = import_schema(required(schema, "schema")?)?;
        change(options, |options| options.schema(&schema))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn stook_options_set_progress(
    options: Option<&mut stook_options>,
    callback: stook_progress_fn,
    user_data: *mut c_void,
    release: stook_release_fn,
    error: Option<&mut MaybeUninit<Option<Box<stook_error>>>>,
) -> stook_status {
    let user_data = UserData::new(user_data, release);
    guard(error, || {
        let callback = required(callback, "callback")?;
        let tell = move |progress: &crate::Progress| {
            let stage = c_string(progress.stage);
            let unit = c_string(progress.unit);
            let progress = stook_progress {
                stage: stage.as_ptr(),
                unit: unit.as_ptr(),
                done: progress.done as i64,
                total: progress.total.map_or(-1, |total| total as i64),
                loss: progress.loss.unwrap_or(f64::NAN),
            };
            // SAFETY: the caller's function gets its own data, and a struct that outlives the call.
            let status = unsafe { callback(user_data.get(), &progress) };
            callback_result(status, "progress")
        };
        change(options, |options| options.on_progress(tell))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn stook_options_set_log(
    options: Option<&mut stook_options>,
    callback: stook_log_fn,
    user_data: *mut c_void,
    release: stook_release_fn,
    error: Option<&mut MaybeUninit<Option<Box<stook_error>>>>,
) -> stook_status {
    let user_data = UserData::new(user_data, release);
    guard(error, || {
        let callback = required(callback, "callback")?;
        let tell = move |message: &str| {
            // SAFETY: the caller's function gets its own data, and a string that outlives the call.
            let status = unsafe { callback(user_data.get(), c_string(message).as_ptr()) };
            callback_result(status, "log")
        };
        change(options, |options| options.on_log(tell))
    })
}

/// The options share the switch, so `cancel` may be freed first.
#[unsafe(no_mangle)]
pub extern "C" fn stook_options_set_cancel(
    options: Option<&mut stook_options>,
    cancel: Option<&stook_cancel>,
    error: Option<&mut MaybeUninit<Option<Box<stook_error>>>>,
) -> stook_status {
    guard(error, || {
        let cancel = required(cancel, "cancel")?;
        change(options, |options| options.cancel_with(&cancel.0))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn stook_options_free(options: Option<Box<stook_options>>) {
    free(options);
}

#[unsafe(no_mangle)]
pub extern "C" fn stook_cancel_new() -> Box<stook_cancel> {
    Box::new(stook_cancel(Cancel::new()))
}

/// Asks the work to stop with STOOK_CANCELLED. Safe on any thread and in a signal handler.
#[unsafe(no_mangle)]
pub extern "C" fn stook_cancel_trigger(cancel: Option<&stook_cancel>) {
    if let Some(cancel) = cancel {
        cancel.0.trigger();
    }
}

/// Lets later calls run again.
#[unsafe(no_mangle)]
pub extern "C" fn stook_cancel_reset(cancel: Option<&stook_cancel>) {
    if let Some(cancel) = cancel {
        cancel.0.reset();
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn stook_cancel_free(cancel: Option<Box<stook_cancel>>) {
    free(cancel);
}
