//! `pack`: documents to token shards.
//!
//! Workers decode and tokenize batches. The calling thread lays their ids into shards, in input
//! order or shuffled, and one more thread syncs finished shards and notes them in the journal.

mod committer;
mod job;
mod journal;
mod leftovers;
mod litdata_index;
mod options;
mod output;
mod packer;
mod picker;
mod placer;
mod readers;
mod repack;
mod report;
mod run;
mod samples;
mod show;
mod shuffle;
mod verify;
mod vocabulary;

pub(crate) use options::OPTIONS;
pub use run::pack;
pub(crate) use show::SHOW;
pub use show::show;
pub(crate) use verify::VERIFY;
pub use verify::verify;
