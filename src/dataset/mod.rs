//! Files to rows.
//!
//! A dataset is a list of parts (files, or the caller's own), and each part a list of blocks that
//! can be read on their own. Opening finds the blocks. The schema and row counts are worked out
//! when a job needs them.
//!
//! From the bottom up: `discover` finds the files, `inventory` their blocks, `state` and `handle`
//! are the types, `chain` adds steps, `read` gives rows, and `open` makes a dataset.

mod chain;
mod demand;
pub(crate) mod discover;
mod drift;
mod facts;
#[cfg(test)]
mod fixture;
mod handle;
mod identity;
mod inventory;
mod open;
mod outputs;
mod read;
mod report;
mod rows;
mod seen;
mod state;
pub(crate) mod step;
mod tasks;
mod typing;

pub(crate) use discover::{Manifest, OutputKind, START, Written, folder, writer_of};
pub use handle::Dataset;
pub(crate) use handle::Recipe;
pub(crate) use inventory::{Bound, OPTIONS, Position, Query};
pub(crate) use read::{BlockReader, Columns, Example, ExamplesByReason, Excerpt, Named, Reading};
pub(crate) use rows::Rows;
pub(crate) use seen::Seen;
