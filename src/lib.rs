//! The data path of a training run as one native library.
//!
//! Anything with rows is a [`Dataset`]. A step takes one and gives another, lazily. A job ends
//! the chain: it takes a dataset with some [`Options`], and gives a [`Report`].
//!
//! ```
//! use stook::{Dataset, Options};
//!
//! # let folder = tempfile::tempdir()?;
//! # let output = folder.path().display();
//! let sources = Dataset::open(&["src/**/*.rs"], &Options::new())?.dedup(&Options::new())?;
//! let options = Options::new().set("tokenizer", "bytes").set("output", output);
//! let report = stook::pack(&sources, None, &options)?;
//! assert!(report.count("documents") > Some(0));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#[cfg(not(all(unix, target_endian = "little", target_pointer_width = "64")))]
compile_error!("stook needs a 64-bit little-endian Unix");

mod chat;
mod dataset;
mod embeddings;
mod error;
mod ffi;
mod formats;
mod jobs;
mod options;
mod output;
mod runtime;
mod schema;
mod shards;
mod sql;
mod steps;
mod storage;
mod text;
mod tokenize;
mod vector;

pub use dataset::Dataset;
pub use error::{Error, ErrorKind, Result};
pub use formats::Source;
pub use jobs::dedup::{dedup, dedup_into};
pub use jobs::load::{Batch, Loader, Tensor};
pub use jobs::pack::{pack, show, verify};
pub use jobs::sample::sample;
pub use jobs::scan::{TaskInfo, info, mark, scan, scan_into, take, tasks};
pub use jobs::stats::stats;
pub use jobs::vector::{assign, assign_into, cluster, index};
pub use options::Options;
pub use output::Batches;
pub use runtime::{Cancel, Progress, Report};
pub use tokenize::Tokenizer;
pub use vector::Model;

/// The version of Arrow that the API speaks.
pub use {arrow_array, arrow_schema};

/// The option tables, for the command line and the generators. Not a stable API.
#[doc(hidden)]
pub mod tables {
    pub use crate::options::{Kind, Spec, Table};
    pub use crate::steps::kind::StepEntry;

    pub static STEPS: &[StepEntry] = crate::steps::TABLE;

    pub static DATASET: &Table = &crate::dataset::OPTIONS;
    pub static TOKENIZER: &Table = &crate::tokenize::OPTIONS;
    pub static ENCODE: &Table = &crate::tokenize::ENCODE;
    pub static INFO: &Table = &crate::jobs::scan::INFO;
    pub static TASKS: &Table = &crate::jobs::scan::TASKS;
    pub static SCAN: &Table = &crate::jobs::scan::OPTIONS;
    pub static TAKE: &Table = &crate::jobs::scan::TAKE;
    pub static MARK: &Table = &crate::jobs::scan::MARK;
    pub static STATS: &Table = &crate::jobs::stats::OPTIONS;
    pub static SAMPLE: &Table = &crate::jobs::sample::OPTIONS;
    pub static PACK: &Table = &crate::jobs::pack::OPTIONS;
    pub static LOAD: &Table = &crate::jobs::load::OPTIONS;
    pub static MODEL: &Table = &crate::embeddings::MODEL;
    pub static CLUSTER: &Table = &crate::jobs::vector::CLUSTER;
    pub static ASSIGN: &Table = &crate::jobs::vector::ASSIGN;
    pub static INDEX: &Table = &crate::jobs::vector::INDEX;
    pub static DEDUP: &Table = &crate::jobs::dedup::OPTIONS;
    pub static VERIFY: &Table = &crate::jobs::pack::VERIFY;
    pub static SHOW: &Table = &crate::jobs::pack::SHOW;

    /// The jobs that read a dataset.
    pub static JOBS: &[&Table] =
        &[INFO, TASKS, SCAN, TAKE, STATS, SAMPLE, PACK, LOAD, CLUSTER, ASSIGN, INDEX, DEDUP];

    /// All calls but the steps.
    pub static ALL: &[&Table] = &[
        DATASET, TOKENIZER, ENCODE, INFO, TASKS, SCAN, TAKE, STATS, SAMPLE, PACK, VERIFY, SHOW,
        LOAD, MODEL, CLUSTER, ASSIGN, INDEX, DEDUP, MARK,
    ];
}
