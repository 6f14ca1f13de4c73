//! Bytes: listing, ranged reads and atomic writes.

mod file;
pub(crate) mod hub;
mod location;
mod new_file;
mod stored;
mod walk;

pub(crate) use file::{File, Identity, Ranges};
pub(crate) use location::{Found, Location, Lock};
pub(crate) use new_file::NewFile;
pub(crate) use stored::Stored;

/// A folder whose name starts with this marks an output that is not yet whole.
pub(crate) const UNFINISHED: &str = "_unfinished.";
