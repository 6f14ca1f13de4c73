//! A failure as C sees it: a status and a message.

use std::ffi::CString;

use crate::error::{Error, ErrorKind};

/// 0 for success, else one of the codes below. Later releases may add codes.
pub type stook_status = i32;

pub const STOOK_OK: stook_status = 0;
/// The call is wrong: an unknown option, a bad value, a NULL argument.
pub const STOOK_INVALID_ARGUMENT: stook_status = 1;
pub const STOOK_NOT_FOUND: stook_status = 2;
pub const STOOK_PERMISSION_DENIED: stook_status = 3;
/// The output exists, or another job is writing it.
pub const STOOK_ALREADY_EXISTS: stook_status = 4;
/// The input is damaged, or is not what the job needs.
pub const STOOK_INVALID_DATA: stook_status = 5;
/// A local read or write failed, for example on a full disk.
pub const STOOK_IO: stook_status = 6;
/// A remote store stayed out of reach.
pub const STOOK_NETWORK: stook_status = 7;
pub const STOOK_UNSUPPORTED: stook_status = 8;
pub const STOOK_CANCELLED: stook_status = 9;
/// A callback or stream of the caller's failed.
pub const STOOK_CALLBACK: stook_status = 10;
/// A fault in stook itself.
pub const STOOK_INTERNAL: stook_status = 11;

pub fn status_of(kind: ErrorKind) -> stook_status {
    match kind {
        ErrorKind::InvalidArgument => STOOK_INVALID_ARGUMENT,
        ErrorKind::NotFound => STOOK_NOT_FOUND,
        ErrorKind::PermissionDenied => STOOK_PERMISSION_DENIED,
        ErrorKind::AlreadyExists => STOOK_ALREADY_EXISTS,
        ErrorKind::InvalidData => STOOK_INVALID_DATA,
        ErrorKind::Io => STOOK_IO,
        ErrorKind::Network => STOOK_NETWORK,
        ErrorKind::Unsupported => STOOK_UNSUPPORTED,
        ErrorKind::Cancelled => STOOK_CANCELLED,
        ErrorKind::Callback => STOOK_CALLBACK,
        ErrorKind::Internal => STOOK_INTERNAL,
    }
}

/// Why a call failed.
pub struct stook_error {
    pub(super) status: stook_status,
    pub(super) message: CString,
}

impl stook_error {
    pub(super) fn new(error: &Error) -> Self {
        Self { status: status_of(error.kind()), message: c_string(&error.to_string()) }
    }
}

pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}
