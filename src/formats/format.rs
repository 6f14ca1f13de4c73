//! The formats, and the names that stand for them.

const PACKED_ENDINGS: [&str; 6] = [".gz", ".gzip", ".zst", ".zstd", ".xz", ".bz2"];

/// In a folder of several formats, the first of these wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Format {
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

pub(crate) fn without_packing(file_name: &str) -> &str {
    let ending =
        PACKED_ENDINGS.iter().find(|ending| file_name.to_ascii_lowercase().ends_with(*ending));
    &file_name[..file_name.len() - ending.map_or(0, |ending| ending.len())]
}
