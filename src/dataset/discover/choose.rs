//! A folder is read in one format. This finds out which.

use std::collections::{BTreeMap, BTreeSet};

use super::tree::is_in_hidden_folder;
use crate::error::{Error, ErrorKind, Result, quoted};
use crate::formats::{Format, without_packing};
use crate::storage::{File, Location};

/// Files that lie beside data, and can be larger than it.
const SETTINGS: [&str; 6] = [
    "tokenizer.json",
    "vocab.json",
    "vocab.txt",
    "merges.txt",
    "dataset_info.json",
    "dataset_infos.json",
];
/// About what compressed text grows by.
const PACKING_RATIO: u64 = 4;
/// Notes seldom come as several compressed files, so each of those counts for at least this much.
const LEAST_PACKED_SHARD_BYTES: u64 = 64 << 10;

pub(super) struct Chosen {
    pub format: Format,
    pub files: Vec<File>,
    /// Those of other formats.
    pub others: Vec<File>,
}

/// How much the files of one format look like the folder's data.
struct Weight {
    bytes: u64,
    /// Whether they are numbered, or several and compressed.
    has_shards: bool,
    count: usize,
}

pub(super) fn choose(
    folder: &Location,
    listed: Vec<(String, File)>,
    given: Option<Format>,
) -> Result<Chosen> {
    let mut visible = Vec::new();
    let mut underscored = Vec::new();
    for (path, file) in listed {
        let name = file.location.name();
        let is_manifest =
            name.trim_start_matches('_').starts_with("manifest.") && name.ends_with(".json");
        if is_manifest || is_in_hidden_folder(&path) {
            continue;
        }
        if !name.starts_with('_') {
            visible.push(file);
        } else if name.contains('.') {
            // `_SUCCESS` is a marker, but `__init__.py` is a document.
            underscored.push(file);
        }
    }
    let mut by_format = BTreeMap::<Format, Vec<&File>>::new();
    for file in &visible {
        if let Some(format) = Format::by_extension(file.location.name()) {
            by_format.entry(format).or_default().push(file);
        }
    }
    let format = match given {
        Some(format) => format,
        None if by_format.is_empty() => of_packed(&visible)?,
        None => likeliest(folder, &by_format)?,
    };
    // Told the format, we take any name unless some files carry its extension.
    let takes_all = format == Format::Text && given.is_some() || !by_format.contains_key(&format);
    if format == Format::Text {
        visible.append(&mut underscored);
    }
    let (files, others): (Vec<_>, Vec<_>) =
        visible.into_iter().partition(|file| match Format::by_extension(file.location.name()) {
            Some(own) => own == format || takes_all,
            None => takes_all || format == Format::Text,
        });
    match files.is_empty() {
        true => Err(Error::new(ErrorKind::NotFound, format!("{folder}: no files found"))),
        false => Ok(Chosen { format, files, others }),
    }
}

/// Compressed files whose names tell no format, as dumps have them, go by the content of the first.
fn of_packed(files: &[File]) -> Result<Format> {
    let is_packed = |file: &File| without_packing(file.location.name()) != file.location.name();
    match files.first().filter(|_| files.iter().all(is_packed)) {
        Some(first) => Format::of_lone_file(first),
        None => Ok(Format::Text),
    }
}

/// The first in the order of formats, unless its files are mere notes beside another's.
fn likeliest(folder: &Location, by_format: &BTreeMap<Format, Vec<&File>>) -> Result<Format> {
    let ambiguous = |formats: &[Format]| {
        let names = quoted(formats.iter().map(|format| format.name()));
        Error::argument(format!("{folder}: holds {names} files (choose one kind with format)"))
    };
    let tables: Vec<Format> =
        by_format.keys().copied().filter(|format| format.is_only_for_data()).collect();
    if tables.len() > 1 {
        return Err(ambiguous(&tables));
    }
    let mut weights = by_format.iter().map(|(format, files)| (*format, Weight::of(files)));
    let Some((first, own)) = weights.next() else { return Ok(Format::Text) };
    // A README and a licence are no documents.
    let rivals = weights.filter(|(format, weight)| *format != Format::Text || weight.count > 2);
    let Some((rival, weight)) = rivals.max_by_key(|(_, weight)| weight.bytes) else {
        return Ok(first);
    };
    let are_shards_beside_notes = weight.has_shards && !own.has_shards;
    // A copy in another format can be several times as large.
    let factor = match first.is_only_for_data() {
        true => 50,
        false if are_shards_beside_notes => 1,
        false => 10,
    };
    if weight.bytes <= own.bytes.saturating_mul(factor) {
        Ok(first)
    } else if rival != Format::Text && weight.has_shards {
        Ok(rival)
    } else {
        Err(ambiguous(&[first, rival]))
    }
}

impl Weight {
    fn of(files: &[&File]) -> Self {
        let is_packed = |file: &File| without_packing(file.location.name()) != file.location.name();
        let are_packed_shards = files.len() > 1 && files.iter().all(|file| is_packed(file));
        let bytes_of = |file: &&File| match file.size.saturating_mul(PACKING_RATIO) {
            unpacked if are_packed_shards => unpacked.max(LEAST_PACKED_SHARD_BYTES),
            unpacked if is_packed(file) => unpacked,
            _ if SETTINGS.contains(&file.location.name()) => 0,
            _ => file.size,
        };
        let without_numbers = |file: &&File| file.location.as_str().replace(char::is_numeric, "");
        let families: BTreeSet<String> = files.iter().map(without_numbers).collect();
        Self {
            bytes: files.iter().map(bytes_of).fold(0, u64::saturating_add),
            has_shards: are_packed_shards || families.len() < files.len(),
            count: files.len(),
        }
    }
}
