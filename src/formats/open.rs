//! A file's format and its reader.

use std::sync::Arc;

use super::config::Config;
use super::format::{Format, without_packing};
use super::reader::Reader;
use super::{csv, ipc, json, npy, parquet, recognise, text, text_lines};
use crate::error::{At, Result};
use crate::storage::File;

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
            Self::Parquet => Box::new(parquet::Parquet { file, shared: config.parquet.clone() }),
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
