//! The job `dedup`: the step of that name, with its rows delivered and its findings reported.

mod run;
mod sections;

pub(crate) use run::OPTIONS;
pub use run::{dedup, dedup_into};
