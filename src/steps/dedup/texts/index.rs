//! The folder `index`: what each task of a stage has left. docs/near-duplicates.md has the format.
//!
//! A task writes its files and then its note, so a part is whole if its note is there.

use std::ops::Range;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::blob::{Blob, damaged};
use super::bucket_file;
use super::records::{Record, check_rows, row_of};
use super::scheme::Scheme;
use super::text_store::TextStore;
use crate::dataset::{Dataset, Seen};
use crate::error::{At, Error, Result};
use crate::options::Task;
use crate::runtime::Context;
use crate::storage::{Location, NewFile, Stored};

const VERSION: u64 = 1;
/// A note's last field, of all before it. A note without one is taken on trust.
const NOTE_CHECKSUM: &str = "note_checksum";

/// What one stage's tasks write.
pub(super) struct Files {
    stage: &'static str,
    note: &'static str,
    others: &'static [&'static str],
}

pub(super) const SIGNED: Files =
    Files { stage: "sign", note: "signed", others: &["keys", "ranks", "starts", "texts", "seen"] };
pub(super) const MATCHED: Files = Files { stage: "match", note: "matched", others: &["pairs"] };

/// What decides a part's bytes.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Origin {
    #[serde(flatten)]
    pub scheme: Scheme,
    /// The fingerprint of the whole input.
    pub input: String,
    pub column: String,
    pub prefer: Option<String>,
    pub has_texts: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct SignedNote {
    #[serde(flatten)]
    pub origin: Origin,
    pub range: Range<u64>,
    pub rows: u64,
    pub uncompared_rows: u64,
    /// Of the keys.
    pub checksum: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ranks_checksum: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_text_checksums: bool,
    /// The checksum of the file `seen`, if the task has left one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seen: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct MatchedNote {
    /// A hash of the signed parts, the threshold and `against`.
    pub of: String,
    pub pairs: u64,
    pub checksum: String,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    stook_index: u64,
    #[serde(flatten)]
    note: T,
}

/// One task's files.
#[derive(Clone)]
pub(super) struct Part<T> {
    pub folder: Index,
    pub task: Option<Task>,
    pub note: T,
}

#[derive(Clone)]
pub(super) struct Index(pub Location);

impl Index {
    pub fn file(&self, name: &str, task: Option<Task>) -> Location {
        self.0.join(&format!("{name}{}.bin", Task::suffix(task)))
    }

    fn note_file(&self, files: &Files, task: Option<Task>) -> Location {
        self.0.join(&format!("{}{}.json", files.note, Task::suffix(task)))
    }

    /// Those that have ended, in order.
    pub fn tasks(&self, files: &Files) -> Result<Vec<Option<Task>>> {
        let names = self.0.names()?;
        let stems = names.iter().filter_map(|name| name.strip_suffix(".json")).map(Task::split);
        Ok(stems.filter(|(stem, _)| *stem == files.note).map(|(_, task)| task).collect())
    }

    /// Whether a task of the first stage has left its keys here.
    pub fn is_one(&self) -> Result<bool> {
        let names = self.0.names()?;
        let mut stems = names.iter().filter_map(|name| name.strip_suffix(".bin"));
        Ok(stems.any(|stem| Task::split(stem).0 == "keys") || !self.tasks(&SIGNED)?.is_empty())
    }

    pub fn note<T: DeserializeOwned>(&self, files: &Files, task: Option<Task>) -> Result<Part<T>> {
        let file = self.note_file(files, task);
        let bytes = file.read_if_present()?.ok_or_else(|| damaged(&file))?;
        let mut any: serde_json::Value =
            serde_json::from_slice(&bytes).map_err(|_| damaged(&file))?;
        if let Some(version) = any["stook_index"].as_u64().filter(|&version| version != VERSION) {
            return Err(Error::data(format!(
                "{file}: it has version {version}, and this stook reads {VERSION} (upgrade stook)"
            )));
        }
        let claimed = any.as_object_mut().and_then(|fields| fields.shift_remove(NOTE_CHECKSUM));
        if claimed.is_some_and(|claimed| claimed != checksum_of(any.to_string().as_bytes())) {
            return Err(damaged(&file));
        }
        let read: Versioned<T> = serde_json::from_value(any).map_err(|_| damaged(&file))?;
        Ok(Part { folder: self.clone(), task, note: read.note })
    }

    /// The parts of a stage, which all its tasks must have ended.
    pub fn parts<T: DeserializeOwned + Send>(
        &self,
        files: &Files,
        context: &Context,
    ) -> Result<Vec<Part<T>>> {
        let tasks = self.tasks(files)?;
        let complete = match tasks.is_empty() {
            true => Err(Error::data("none of its tasks has ended, such as task 0")),
            false => Task::check_complete(&tasks),
        };
        complete
            .map_err(|error| error.at(format_args!("{}: the stage {}", self.0, files.stage)))?;
        context.for_requests(self.0.is_remote()).map(&tasks, |&task| self.note(files, task))
    }

    /// Removes the parts that a task replaces, whatever their run's number of tasks.
    pub fn clear(&self, files: &Files, task: Option<Task>) -> Result<()> {
        for old in self.tasks(files)? {
            if Task::answers_for(task, old.map(|old| old.index)) {
                self.note_file(files, old).remove_file()?;
                files.others.iter().try_for_each(|name| self.file(name, old).remove_file())?;
            }
        }
        Ok(())
    }

    /// Gives the checksum for the task's note.
    pub fn write_seen(&self, seen: &Seen, task: Option<Task>, context: &Context) -> Result<String> {
        let bytes = seen.to_bytes();
        NewFile::write_alone(&self.file("seen", task), &bytes, context)?;
        Ok(checksum_of(&bytes))
    }

    pub fn end_part<T: Serialize>(
        &self,
        files: &Files,
        task: Option<Task>,
        note: T,
        context: &Context,
    ) -> Result<Part<T>> {
        let versioned = Versioned { stook_index: VERSION, note };
        let mut fields = serde_json::json!(versioned);
        let checksum = checksum_of(fields.to_string().as_bytes());
        fields[NOTE_CHECKSUM] = checksum.into();
        let text = format!("{fields:#}\n");
        // The note must not outlast the other files in a power cut.
        self.0.sync_folder()?;
        NewFile::write_alone(&self.note_file(files, task), text.as_bytes(), context)?;
        Ok(Part { folder: self.clone(), task, note: versioned.note })
    }
}

impl<T> Part<T> {
    pub fn open(&self, name: &str) -> Result<Blob> {
        Blob::open(&self.folder.file(name, self.task))
    }

    /// `is_valid` tells whether a record's rows can be the part's.
    pub fn read_records(
        &self,
        name: &str,
        checksum: &str,
        buckets: Range<usize>,
        is_valid: impl Fn(Record) -> bool,
        mut visit: impl FnMut(&[Record]) -> Result<()>,
    ) -> Result<()> {
        let file = self.open(name)?;
        let total = u64::from_str_radix(checksum, 16).map_err(|_| damaged(&file))?;
        bucket_file::read(&file, total, buckets, |records| {
            if records.iter().all(|&record| is_valid(record)) {
                visit(records)
            } else {
                Err(damaged(&file))
            }
        })
    }
}

impl Part<SignedNote> {
    /// Tells `input` what its steps did to the task's rows. The note must have `seen`.
    pub fn recall_into(&self, input: &Dataset) -> Result<()> {
        let file = self.folder.file("seen", self.task);
        let bytes = file.read_if_present()?;
        let whole = bytes.filter(|bytes| Some(checksum_of(bytes)) == self.note.seen);
        let seen = Seen::from_bytes(&whole.ok_or_else(|| damaged(&file))?).at(&file)?;
        input.recall(seen).at(&file)
    }

    pub fn read_keys(
        &self,
        buckets: Range<usize>,
        visit: impl FnMut(&[Record]) -> Result<()>,
    ) -> Result<()> {
        let is_valid = |record| self.note.range.contains(&row_of(record));
        self.read_records("keys", &self.note.checksum, buckets, is_valid, visit)
    }
}

pub(super) fn checksum_of(bytes: &[u8]) -> String {
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(bytes))
}

/// One more than the last row of an index's parts, which must follow one another.
pub(super) fn end_of(parts: &[Part<SignedNote>]) -> Result<u64> {
    let mut end = 0;
    for part in parts.iter().filter(|part| !part.note.range.is_empty()) {
        if part.note.range.start < end || check_rows(part.note.range.end).is_err() {
            return Err(damaged(part.folder.note_file(&SIGNED, part.task)));
        }
        end = part.note.range.end;
    }
    Ok(end)
}

/// `offset` is added to their rows' positions.
pub(super) fn text_stores(
    parts: &[Part<SignedNote>],
    offset: u64,
    context: &Context,
) -> Result<Vec<TextStore>> {
    let filled = Vec::from_iter(parts.iter().filter(|part| !part.note.range.is_empty()));
    context.for_requests(parts[0].folder.0.is_remote()).map(&filled, |part| {
        let first_row = offset + part.note.range.start;
        Ok(TextStore {
            first_row,
            starts: part.open("starts")?,
            texts: part.open("texts")?,
            has_checksums: part.note.has_text_checksums,
        })
    })
}
