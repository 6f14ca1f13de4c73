//! Files to rows, and back.
//!
//! A dataset is a list of parts (files, or the caller's own), and each part a list of blocks that
//! can be read on their own. Opening finds the blocks. The schema and row counts are worked out
//! when a job needs them.

mod chain;
pub(crate) mod discover;
mod drift;
mod funnel;
mod handle;
mod identity;
pub(crate) mod inventory;
mod open;
mod outputs;
mod read;
mod rejected;
mod report;
mod rows;
mod selection;
mod stage;
pub(crate) mod step;
mod tasks;
mod transform;
mod typing;

pub(crate) use discover::{
    Discovery, Listed, Manifest, OutputKind, START, Written, folder, writer_of,
};
pub use handle::Dataset;
pub(crate) use inventory::{Bound, OPTIONS, Opened, Part, Position, Query};
pub(crate) use read::{BlockReader, Columns, Named, Reading};
pub(crate) use rows::Rows;
pub(crate) use stage::Recipe;
