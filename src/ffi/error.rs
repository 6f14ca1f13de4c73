//! The functions of `stook_error`.

use std::ffi::c_char;

use super::boundary::{BorrowedText, free};
use super::status::{STOOK_OK, c_string, stook_error, stook_status};

/// An error for a callback to hand back. The library frees it.
#[unsafe(no_mangle)]
pub extern "C" fn stook_error_new(status: stook_status, message: BorrowedText) -> Box<stook_error> {
    let message =
        message.get("message").map_or_else(|error| c_string(&error.to_string()), c_string);
    Box::new(stook_error { status, message })
}

/// The status that the call returned. STOOK_OK for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn stook_error_status(error: Option<&stook_error>) -> stook_status {
    error.map_or(STOOK_OK, |error| error.status)
}

/// The file, the row or option, and the cure. It lives as long as the error. "" for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn stook_error_message(error: Option<&stook_error>) -> *const c_char {
    error.map_or(c"", |error| &error.message).as_ptr()
}

#[unsafe(no_mangle)]
pub extern "C" fn stook_error_free(error: Option<Box<stook_error>>) {
    free(error);
}
