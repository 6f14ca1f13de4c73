//! The file formats. Each has a reader in a file of its own.

mod json;
mod lines;
mod parquet;
mod sequential;
pub(super) mod slices;
mod text;

use std::sync::Arc;

use super::part::Reader;
use crate::error::{At, Result};
use crate::options::Settings;
use crate::runtime::Buffers;
use crate::storage::File;

/// In a folder of several formats, the first of these wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Format {
    Parquet,
    JsonLines,
    Json,
    Text,
}

/// What the readers of one dataset share.
pub(super) struct Config {
    infer_bytes: u64,
    /// The size of a block of plain JSON Lines.
    block_bytes: u64,
    footers: parquet::Footers,
}

impl Config {
    pub fn new(settings: &Settings, files: &[(File, Format)]) -> Result<Self> {
        let total: u64 = files.iter().map(|(file, _)| file.size).sum();
        let shared_out = ((16 << 20) / files.len().max(1) as u64).max(256 << 10);
        Ok(Self {
            infer_bytes: settings.positive("infer_bytes")?.unwrap_or(shared_out),
            // Small inputs get small blocks, so that they too split evenly among tasks.
            block_bytes: (total / 256).clamp(4 << 10, 8 << 20),
            footers: parquet::Footers::default(),
        })
    }
}

impl Format {
    const ALL: &[Self] = &[Self::Parquet, Self::JsonLines, Self::Json, Self::Text];
    pub const NAMES: &[&str] = &["parquet", "jsonl", "json", "text"];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|format| format.name() == name)
    }

    pub fn by_extension(file_name: &str) -> Option<Self> {
        let name = file_name.to_ascii_lowercase();
        let plain =
            [".gz", ".gzip", ".zst", ".zstd"].iter().find_map(|ending| name.strip_suffix(ending));
        Some(match plain.unwrap_or(&name).rsplit_once('.')?.1 {
            "parquet" | "pq" => Self::Parquet,
            "jsonl" | "ndjson" => Self::JsonLines,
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
        let head = file
            .open()
            .and_then(|open| open.read(0..file.size.min(4), &Buffers::new(0)))
            .at(file)?;
        Ok(if head == b"PAR1"[..] { Self::Parquet } else { Self::Text })
    }

    /// False for formats in which notes and settings lie beside the data.
    pub fn is_only_for_data(self) -> bool {
        !matches!(self, Self::Json | Self::Text)
    }

    pub fn reader(self, file: File, config: &Arc<Config>) -> Box<dyn Reader> {
        let config = config.clone();
        match self {
            Self::Parquet => Box::new(parquet::Parquet { file, config }),
            Self::JsonLines | Self::Json => Box::new(json::Json::new(file, config)),
            Self::Text => Box::new(text::Text(file)),
        }
    }
}
