//! The error for a command line that makes no sense.

use stook::{Error, ErrorKind};

pub fn wrong_call(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidArgument, message)
}
