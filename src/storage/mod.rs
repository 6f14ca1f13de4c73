//! Bytes: listing, ranged reads, retries and atomic writes.

mod file;
pub(crate) mod hub;
mod location;
mod names;
mod new_file;
mod pipe;
mod ranges;
mod remote;
mod sorter;
mod staged;
mod stored;
mod walk;

pub(crate) use file::{File, Identity};
pub(crate) use location::{Found, Location, Lock};
pub(crate) use names::{UNFINISHED, without_secrets};
pub(crate) use new_file::NewFile;
pub(crate) use ranges::Ranges;
pub(crate) use remote::Stores;
pub(crate) use sorter::{Sorted, Sorter};
pub(crate) use stored::Stored;
pub(crate) use walk::{Glob, Listing};
