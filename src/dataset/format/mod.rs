//! The file formats. Each has a reader in a file of its own.

mod csv;
mod ipc;
mod json;
mod lines;
pub(crate) mod npy;
mod parquet;
mod sequential;
pub(crate) mod slices;
mod text;
pub(super) mod tokens;

use std::io::Read;
use std::sync::Arc;

use super::query::Query;
use super::reader::Reader;
use crate::error::{At, Error, Result};
use crate::runtime::{Context, Monitor};
use crate::storage::File;

/// A column that JSON readers fill with each row's own text, when asked for it.
pub(super) const LINE: &str = "\0line";
const PACKED_ENDINGS: [&str; 4] = [".gz", ".gzip", ".zst", ".zstd"];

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
}

/// What the readers of one dataset share.
pub(super) struct Config {
    query: Query,
    infer_bytes: u64,
    /// The size of a block, where a file can be cut anywhere.
    block_bytes: u64,
    footers: parquet::Footers,
    monitor: Monitor,
}

impl Config {
    pub fn new(query: &Query, sizes: &[u64], context: &Context) -> Self {
        let total: u64 = sizes.iter().sum();
        let shared_out = ((16 << 20) / sizes.len().max(1) as u64).max(256 << 10);
        Self {
            query: query.clone(),
            infer_bytes: query.infer_bytes.unwrap_or(shared_out),
            // Small inputs get small blocks, so that they too split evenly among tasks.
            block_bytes: (total / 256).clamp(4 << 10, 8 << 20),
            footers: parquet::Footers::default(),
            monitor: context.monitor.clone(),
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
    ];
    /// Token shards are read as a set, and not file by file, and so is Lance. They have no variant.
    pub const NAMES: &[&str] =
        &["parquet", "arrow", "jsonl", "npy", "csv", "tsv", "json", "text", "tokens", "lance"];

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
        if let Some(format) = Self::by_extension(file.location.name()) {
            return Ok(format);
        }
        let head = file.head(8).at(file)?;
        let magic = [
            (&b"PAR1"[..], Self::Parquet),
            (ipc::MAGIC, Self::Arrow),
            (ipc::CONTINUATION, Self::Arrow),
            (npy::MAGIC, Self::Npy),
        ];
        match magic.into_iter().find(|(magic, _)| head.starts_with(magic)) {
            Some((_, format)) => Ok(format),
            None if file.is_pipe() => Self::of_piped_text(file).at(file),
            None => Ok(Self::Text),
        }
    }

    /// Rows taken for one document would be a silent mistake, so only JSON is recognised.
    fn of_piped_text(file: &File) -> Result<Self> {
        let mut head = Vec::new();
        sequential::open(file.open()?.stream(0))?.0.take(1 << 10).read_to_end(&mut head)?;
        match head.trim_ascii_start().first() {
            None | Some(b'{' | b'[') => Ok(Self::JsonLines),
            Some(_) => Err(Error::argument(
                "it is not JSON, Parquet, Arrow or .npy (name its kind with format)",
            )),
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
            Self::Text => Box::new(text::Text(file)),
        }
    }
}

pub(super) fn without_packing(file_name: &str) -> &str {
    let ending =
        PACKED_ENDINGS.iter().find(|ending| file_name.to_ascii_lowercase().ends_with(*ending));
    &file_name[..file_name.len() - ending.map_or(0, |ending| ending.len())]
}
