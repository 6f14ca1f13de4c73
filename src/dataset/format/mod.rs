//! The file formats. Each has a reader in a file of its own.

mod options;
mod csv;
mod ipc;
mod json;
mod line_blocks;
mod lines;
pub(crate) mod npy;
mod parquet;
mod recognise;
mod record_limit;
mod sequential;
pub(crate) mod slices;
mod text;
mod text_lines;
pub(super) mod tokens;
mod views;

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use record_limit::RecordLimit;

pub(super) use options::ReadOptions;
use super::reader::Reader;
use crate::error::{At, Result};
use crate::runtime::{Context, lock};
use crate::storage::File;

/// A column that JSON readers fill with each row's own text, when asked for it.
pub(super) const LINE: &str = "\0line";
const PACKED_ENDINGS: [&str; 6] = [".gz", ".gzip", ".zst", ".zstd", ".xz", ".bz2"];

/// In a folder of several formats, the first of these wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Format {
    Parquet,
    Arrow,
    JsonLines,
    Npy,
    Csv,
    Tsv,
    Json,
    Text,
    /// Only when asked for.
    Lines,
}

/// What the readers of one dataset share.
pub(super) struct Config {
    options: ReadOptions,
    infer_bytes: u64,
    /// The size of a block, where a file can be cut anywhere.
    block_bytes: u64,
    footers: parquet::Footers,
    record_limit: RecordLimit,
    context: Context,
    /// The subjects that were warned of.
    warned: Mutex<HashSet<&'static str>>,
}

impl Config {
    pub fn new(options: ReadOptions, sizes: &[u64], context: &Context) -> Self {
        let total: u64 = sizes.iter().sum();
        let shared_out = ((16 << 20) / sizes.len().max(1) as u64).max(256 << 10);
        Self {
            infer_bytes: options.infer_bytes.unwrap_or(shared_out),
            // Small inputs get small blocks, so that they too split evenly among tasks.
            block_bytes: (total / 256).clamp(4 << 10, 8 << 20),
            footers: parquet::Footers::default(),
            record_limit: RecordLimit::new(context.memory),
            context: context.clone(),
            warned: Mutex::default(),
            options,
        }
    }

    /// Only the first file is named, since a dataset's files are mostly alike.
    fn warn_once(&self, file: &File, subject: &'static str, message: &str) {
        let is_first = lock(&self.warned).insert(subject);
        if is_first {
            self.context.monitor.warn(&format!("{file}: {message}"));
        }
    }
}

impl Format {
    const ALL: &[Self] = &[
        Self::Parquet,
        Self::Arrow,
        Self::JsonLines,
        Self::Npy,
        Self::Csv,
        Self::Tsv,
        Self::Json,
        Self::Text,
        Self::Lines,
    ];
    /// Token shards are read as a set, and not file by file, and so is Lance. They have no variant.
    pub const NAMES: &[&str] = &[
        "parquet", "arrow", "jsonl", "npy", "csv", "tsv", "json", "text", "lines", "tokens",
        "lance",
    ];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|format| format.name() == name)
    }

    /// A file's name without the endings of its format and compression.
    pub fn stem(file_name: &str) -> &str {
        let name = without_packing(file_name);
        name.rsplit_once('.').map_or(name, |(stem, _)| stem)
    }

    pub fn by_extension(file_name: &str) -> Option<Self> {
        Some(match &*without_packing(file_name).rsplit_once('.')?.1.to_ascii_lowercase() {
            "parquet" | "pq" => Self::Parquet,
            "arrow" | "arrows" | "feather" | "ipc" => Self::Arrow,
            "jsonl" | "ndjson" => Self::JsonLines,
            "npy" => Self::Npy,
            "csv" => Self::Csv,
            "tsv" | "tab" => Self::Tsv,
            "json" => Self::Json,
            "txt" | "text" => Self::Text,
            _ => return None,
        })
    }

    /// The format of a file that was named on its own. Without a known extension, its content tells.
    pub fn of_lone_file(file: &File) -> Result<Self> {
        match Self::by_extension(file.location.name()) {
            Some(format) => Ok(format),
            None => recognise::by_content(file).at(file),
        }
    }

    /// Formats that are not read from start to end need a copy of a pipe.
    pub fn prepare(self, file: File) -> Result<File> {
        let is_arrow_file = self == Self::Arrow
            && file.is_pipe()
            && file.head(8).at(&file)?.starts_with(ipc::MAGIC);
        if is_arrow_file || matches!(self, Self::Parquet | Self::Npy) {
            file.seekable()
        } else {
            Ok(file)
        }
    }

    /// False for formats in which notes and settings lie beside the data.
    pub fn is_only_for_data(self) -> bool {
        matches!(self, Self::Parquet | Self::Arrow | Self::JsonLines | Self::Npy)
    }

    pub fn reader(self, file: File, config: &Arc<Config>) -> Box<dyn Reader> {
        let config = config.clone();
        match self {
            Self::Parquet => Box::new(parquet::Parquet { file, config }),
            Self::JsonLines | Self::Json => Box::new(json::Json::new(file, config)),
            Self::Arrow => Box::new(ipc::Ipc::new(file, config)),
            Self::Npy => Box::new(npy::Npy::new(file, config)),
            Self::Csv => Box::new(csv::Csv::new(file, config, b',')),
            Self::Tsv => Box::new(csv::Csv::new(file, config, b'\t')),
            Self::Text => Box::new(text::Text { file, config }),
            Self::Lines => Box::new(text_lines::TextLines::new(file, config)),
        }
    }
}

pub(super) fn without_packing(file_name: &str) -> &str {
    let ending =
        PACKED_ENDINGS.iter().find(|ending| file_name.to_ascii_lowercase().ends_with(*ending));
    &file_name[..file_name.len() - ending.map_or(0, |ending| ending.len())]
}
