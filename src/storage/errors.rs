//! The errors that local and remote files share.

use crate::error::{Error, ErrorKind};

pub(super) fn changed() -> Error {
    Error::new(
        ErrorKind::Io,
        "the file changed after it was listed (run the job, or make the plan, again)",
    )
}
