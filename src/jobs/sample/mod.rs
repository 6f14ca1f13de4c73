//! `sample`: nested subsets, each the longest prefix of one order that is within its limit.

mod balance;
mod job;
mod options;
mod passes;
mod records;
mod run;
mod subset;

pub(crate) use options::OPTIONS;
pub use run::sample;
