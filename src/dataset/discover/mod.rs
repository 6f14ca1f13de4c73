//! From what the caller named to a list of files, each with its format.

mod choose;
mod delta;
mod described;
mod description;
mod discovery;
mod expanded;
mod input;
mod listed;
mod manifest;
mod outputs;
pub(crate) mod partition;
mod saved;
mod tables;
mod tree;

pub(crate) use discovery::Discovery;
pub(super) use discovery::discover;
pub(crate) use listed::Listed;
pub(crate) use manifest::{Manifest, OutputKind, START, Written, writer_of};
pub(super) use partition::FILE;
pub(crate) use partition::folder;
