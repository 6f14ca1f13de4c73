//! `pack`: documents to token shards.
//!
//! Workers decode and tokenize batches. The calling thread lays their ids into shards in input
//! order, and one more thread syncs finished shards and notes them in the journal.

mod best_fit;
mod encode;
mod job;
mod journal;
mod options;
mod output;
mod packer;
mod run;
mod show;
mod verify;

pub(crate) use options::OPTIONS;
pub use run::pack;
pub(crate) use show::SHOW;
pub use show::show;
pub(crate) use verify::VERIFY;
pub use verify::verify;
