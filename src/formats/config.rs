//! What a reader is told of the dataset's options.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use super::options::ReadOptions;
use super::parquet;
use super::record_limit::RecordLimit;
use crate::runtime::{Context, lock};
use crate::storage::File;

/// A column that JSON readers fill with each row's own text, when asked for it.
pub(crate) const LINE: &str = "\0line";

/// What the readers of one dataset share.
pub(crate) struct Config {
    pub(super) options: ReadOptions,
    pub(super) infer_bytes: u64,
    /// The size of a block, where a file can be cut anywhere.
    pub(super) block_bytes: u64,
    pub(super) parquet: Arc<parquet::Shared>,
    pub(super) record_limit: RecordLimit,
    pub(super) context: Context,
    /// The subjects that were warned of.
    warned: Mutex<HashSet<&'static str>>,
}

impl Config {
    pub fn new(options: ReadOptions, sizes: &[u64], context: &Context) -> Self {
        let total: u64 = sizes.iter().sum();
        let shared_out = ((16 << 20) / sizes.len().max(1) as u64).max(256 << 10);
        let record_limit = RecordLimit::new(context.memory);
        Self {
            infer_bytes: options.infer_bytes.unwrap_or(shared_out),
            // Small inputs get small blocks, so that they too split evenly among tasks.
            block_bytes: (total / 256).clamp(4 << 10, 8 << 20),
            parquet: Arc::new(parquet::Shared::new(record_limit.clone(), context.clone())),
            record_limit,
            context: context.clone(),
            warned: Mutex::default(),
            options,
        }
    }

    /// Only the first file is named, since a dataset's files are mostly alike.
    pub(super) fn warn_once(&self, file: &File, subject: &'static str, message: &str) {
        let is_first = lock(&self.warned).insert(subject);
        if is_first {
            self.context.monitor.warn(&format!("{file}: {message}"));
        }
    }
}
