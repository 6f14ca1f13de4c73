//! Bytes: listing, ranged reads, retries and atomic writes.

mod environment;
mod errors;
mod file;
pub(crate) mod hub;
mod location;
mod lock;
mod names;
mod new_file;
mod pipe;
mod ranges;
mod remote;
mod sorter;
mod staged;
mod stored;
mod stores;
pub(crate) mod thrift;
mod uri;
mod walk;

pub(crate) use file::{File, Found, Identity};
pub(crate) use location::Location;
pub(crate) use lock::Lock;
pub(crate) use names::{UNFINISHED, without_secrets};
pub(crate) use new_file::NewFile;
pub(crate) use ranges::Ranges;
pub(crate) use sorter::{Sorted, Sorter};
pub(crate) use stored::Stored;
pub(crate) use stores::Stores;
pub(crate) use walk::{Glob, Listing};
