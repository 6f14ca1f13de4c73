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

mod dataset;
mod dedup;
mod error;
mod ffi;
mod load;
mod options;
mod pack;
mod page;
mod runtime;
mod sample;
mod scan;
mod shards;
mod steps;
mod storage;
mod tokenize;
mod vector;

/// The version of Arrow that the API speaks.
pub use {arrow_array, arrow_schema};

pub use dataset::{Dataset, Source};
pub use dedup::{dedup, dedup_into};
pub use error::{Error, ErrorKind, Result};
pub use load::{Batch, Loader, Tensor};
pub use options::Options;
pub use pack::{pack, show, verify};
pub use runtime::{Cancel, Progress, Report};
pub use sample::sample;
pub use scan::{Batches, TaskInfo, info, scan, scan_into, take, tasks};
pub use tokenize::Tokenizer;
pub use vector::{Model, assign, assign_into, cluster, index};

/// The option tables, for the command line and the generators. Not a stable API.
#[doc(hidden)]
pub mod tables {
    pub use crate::options::{Kind, Spec, Table};
    pub use crate::steps::StepEntry;

    pub static STEPS: &[StepEntry] = crate::steps::TABLE;

    pub static DATASET: &Table = &crate::dataset::OPTIONS;
    pub static TOKENIZER: &Table = &crate::tokenize::OPTIONS;
    pub static ENCODE: &Table = &crate::tokenize::ENCODE;
    pub static INFO: &Table = &crate::scan::INFO;
    pub static TASKS: &Table = &crate::scan::TASKS;
    pub static SCAN: &Table = &crate::scan::OPTIONS;
    pub static TAKE: &Table = &crate::scan::TAKE;
    pub static SAMPLE: &Table = &crate::sample::OPTIONS;
    pub static PACK: &Table = &crate::pack::OPTIONS;
    pub static LOAD: &Table = &crate::load::OPTIONS;
    pub static MODEL: &Table = &crate::vector::MODEL;
    pub static CLUSTER: &Table = &crate::vector::CLUSTER;
    pub static ASSIGN: &Table = &crate::vector::ASSIGN;
    pub static INDEX: &Table = &crate::vector::INDEX;
    pub static DEDUP: &Table = &crate::dedup::OPTIONS;
    pub static VERIFY: &Table = &crate::pack::VERIFY;
    pub static SHOW: &Table = &crate::pack::SHOW;

    /// The jobs that read a dataset.
    pub static JOBS: &[&Table] =
        &[INFO, TASKS, SCAN, TAKE, SAMPLE, PACK, LOAD, CLUSTER, ASSIGN, INDEX, DEDUP];

    /// All calls but the steps.
    pub static ALL: &[&Table] = &[
        DATASET, TOKENIZER, ENCODE, INFO, TASKS, SCAN, TAKE, SAMPLE, PACK, VERIFY, SHOW, LOAD,
        MODEL, CLUSTER, ASSIGN, INDEX, DEDUP,
    ];
}
