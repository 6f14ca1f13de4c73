//! All pointer casts, and the one guard against panics.
//!
//! Arguments are `Option<&T>` and `Option<Box<T>>` where they can be, which C sees as pointers
//! that may be NULL.

use std::ffi::{CStr, c_char, c_void};
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicBool, Ordering};

use super::status::{STOOK_OK, status_of, stook_error, stook_status};
use crate::error::{Error, ErrorKind, Result, catch};
use crate::runtime::ForkDelay;

/// Frees a callback's `user_data`. Called once, after the callback's last use.
pub type stook_release_fn = Option<unsafe extern "C" fn(user_data: *mut c_void)>;

/// Runs a call, and turns its failure or panic into a status and an optional error.
pub fn guard(
    error: Option<&mut MaybeUninit<Option<Box<stook_error>>>>,
    call: impl FnOnce() -> Result<()>,
) -> stook_status {
    set_panic_hook();
    let failure = catch(ErrorKind::Internal, call).err();
    let status = failure.as_ref().map_or(STOOK_OK, |failure| status_of(failure.kind()));
    if let Some(error) = error {
        error.write(failure.map(|failure| Box::new(stook_error::new(&failure))));
    }
    status
}

/// The first `catch` sets the hook under a lock, which no forked child may inherit.
fn set_panic_hook() {
    static IS_SET: AtomicBool = AtomicBool::new(false);
    if !IS_SET.load(Ordering::Acquire) {
        let _delay = ForkDelay::new();
        IS_SET.store(catch(ErrorKind::Internal, || Ok(())).is_ok(), Ordering::Release);
    }
}

/// As [`guard`], for a call that must hand back a new handle. That is NULL on failure.
pub fn create<T>(
    out: Option<&mut MaybeUninit<Option<Box<T>>>>,
    error: Option<&mut MaybeUninit<Option<Box<stook_error>>>>,
    call: impl FnOnce() -> Result<T>,
) -> stook_status {
    guard(error, || {
        let out = required(out, "out")?.write(None);
        *out = Some(Box::new(call()?));
        Ok(())
    })
}

pub fn free<T>(handle: Option<Box<T>>) {
    guard(None, || {
        drop(handle);
        Ok(())
    });
}

pub fn required<T>(argument: Option<T>, name: &str) -> Result<T> {
    argument.ok_or_else(|| Error::argument(format!("the argument {name} is NULL")))
}

/// A C string that the caller lends for one call.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct BorrowedText(*const c_char);

impl BorrowedText {
    pub fn optional(&self, name: &str) -> Result<Option<&str>> {
        (!self.0.is_null()).then(|| self.get(name)).transpose()
    }

    pub fn get(&self, name: &str) -> Result<&str> {
        // SAFETY: only C makes a `BorrowedText`, and its contract is NULL or a string that outlives the call.
        let text = required((!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }), name)?;
        text.to_str()
            .map_err(|_| Error::argument(format!("the argument {name} is not UTF-8: {text:?}")))
    }
}

/// `items` must be NULL, or point to `count` items that outlive the result.
pub unsafe fn slice<'a, T>(items: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    match count {
        0 => Ok(&[]),
        // SAFETY: it is not NULL, and the caller vouches for the rest.
        _ => required(
            (!items.is_null()).then(|| unsafe { std::slice::from_raw_parts(items, count) }),
            name,
        ),
    }
}

/// A callback's `user_data`, which is released when this is dropped.
pub struct UserData {
    pointer: *mut c_void,
    release: stook_release_fn,
}

// SAFETY: the header tells callers that callbacks run on any thread.
unsafe impl Send for UserData {}
// SAFETY: and that they run concurrently.
unsafe impl Sync for UserData {}

impl UserData {
    pub fn new(pointer: *mut c_void, release: stook_release_fn) -> Self {
        Self { pointer, release }
    }

    pub fn get(&self) -> *mut c_void {
        self.pointer
    }
}

impl Drop for UserData {
    fn drop(&mut self) {
        if let Some(release) = self.release {
            // SAFETY: the caller gave the two together, and this is the only call.
            unsafe { release(self.pointer) };
        }
    }
}

/// Runs a callback that may hand back an error of its own.
pub fn call_back(
    name: &str,
    callback: impl FnOnce(*mut *mut stook_error) -> stook_status,
) -> Result<()> {
    let mut error: Option<Box<stook_error>> = None;
    // `Option<Box<T>>` is a pointer that may be NULL, and only `stook_error_new` makes others.
    let status = callback(std::ptr::from_mut(&mut error).cast());
    callback_result(status, name).map_err(|plain| match error {
        Some(error) if plain.kind() == ErrorKind::Callback => {
            Error::argument(error.message.to_string_lossy()).of_callback(name)
        }
        _ => plain,
    })
}

pub fn callback_result(status: stook_status, callback: &str) -> Result<()> {
    match status {
        STOOK_OK => Ok(()),
        status if status == status_of(ErrorKind::Cancelled) => {
            Err(Error::new(ErrorKind::Cancelled, "cancelled"))
        }
        status => Err(Error::new(
            ErrorKind::Callback,
            format!("the {callback} callback failed with status {status}"),
        )),
    }
}
