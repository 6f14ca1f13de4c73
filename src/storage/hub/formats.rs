//! Which of a split's files are its data: as in `datasets`, those of the commonest kind.

use std::collections::BTreeSet;

use super::patterns::file_name;

/// An extension, and the name of its format.
type Extension = (&'static str, &'static str);

/// The extensions of a family are read together. On a draw, the earlier extension wins.
const FAMILIES: [&[Extension]; 6] = [
    &[("parquet", "parquet"), ("geoparquet", "parquet"), ("gpq", "parquet"), ("pq", "parquet")],
    &[("arrow", "arrow"), ("arrows", "arrow"), ("feather", "arrow"), ("ipc", "arrow")],
    &[("jsonl", "jsonl"), ("json", "json"), ("ndjson", "jsonl")],
    &[("npy", "npy")],
    &[("csv", "csv"), ("tsv", "tsv"), ("tab", "tsv")],
    &[("txt", "text"), ("text", "text")],
];

/// These describe other files, so they do not count against them.
const METADATA: [&str; 3] = ["metadata.csv", "metadata.jsonl", "metadata.parquet"];

/// The endings of checksums and indexes, which are named after their file.
const COMPANIONS: [&str; 8] = ["crc", "idx", "index", "lock", "md5", "sha1", "sha256", "sha512"];

/// The kind of file that a split has most of.
pub(super) struct Commonest {
    pub format: &'static str,
    extensions: Vec<&'static str>,
}

impl Commonest {
    /// With `given`, only the extensions of that format count.
    pub fn among(paths: &BTreeSet<&str>, given: Option<&str>) -> Option<Self> {
        let is_allowed = |(_, format): &&Extension| given.is_none_or(|given| given == *format);
        let mut commonest = None;
        let mut highest = (0, 0);
        for family in FAMILIES {
            let allowed: Vec<Extension> = family.iter().filter(is_allowed).copied().collect();
            for &(extension, format) in &allowed {
                let own = paths.iter().filter(|path| data_extension(path) == Some(extension));
                let data = own.clone().filter(|path| !METADATA.contains(&file_name(path)));
                let rank = (data.count(), own.count());
                if rank > highest {
                    highest = rank;
                    let extensions = allowed.iter().map(|(extension, _)| *extension).collect();
                    commonest = Some(Self { format, extensions });
                }
            }
        }
        commonest
    }

    pub fn holds(&self, path: &str) -> bool {
        data_extension(path).is_some_and(|extension| self.extensions.contains(&extension))
    }
}

/// The last ending that we know: `jsonl` in `a.jsonl.gz` and in `a.jsonl.003`, but `md5` in `a.jsonl.md5`.
fn data_extension(path: &str) -> Option<&'static str> {
    let name = file_name(path);
    // `datasets` would take the manifests of stook's own outputs for rows.
    if name.trim_start_matches('_').starts_with("manifest.") && name.ends_with(".json") {
        return None;
    }
    let known = |ending: &str| {
        let of_formats = FAMILIES.into_iter().flatten().map(|(extension, _)| *extension);
        of_formats.chain(COMPANIONS).find(|known| ending.eq_ignore_ascii_case(known))
    };
    name.split_once('.')?.1.rsplit('.').find_map(known)
}
