//! `_manifest.{label}.json`: the files of rows that a job, or one of its tasks, wrote to a folder.

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::formats::Format;
use crate::options::Task;
use crate::storage::{Location, Stored};

/// Other readers of Parquet folders pass over a name that starts with an underscore.
const NAME_START: &str = "_manifest.";

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Manifest {
    /// Of the input and the options. The tasks of one output agree on it.
    pub fingerprint: String,
    pub task: Option<Task>,
    /// The partition keys whose values are strings, however they are spelled.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub text_keys: Vec<String>,
    pub files: Vec<Written>,
    /// For a job that can resume: its checkpoints so far, and its report at the last.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reached: Option<(usize, serde_json::Map<String, serde_json::Value>)>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Written {
    pub name: String,
    pub rows: u64,
    pub bytes: u64,
}

impl Stored for Manifest {
    const FORMAT: &str = "stook-output";
    const VERSION: u64 = 1;
}

impl Manifest {
    pub fn name(label: &str, task: Option<Task>) -> String {
        format!("{NAME_START}{label}{}.json", Task::suffix(task))
    }

    /// The label and the task in a manifest's name.
    pub fn parse_name(name: &str) -> Option<(&str, Option<Task>)> {
        Some(Task::split(name.strip_prefix(NAME_START)?.strip_suffix(".json")?))
    }
}

/// A job puts this into its marker before it touches any other file.
pub(crate) const START: &str = "start.json";
const SUBSETS: &str = "sample.";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OutputKind {
    /// `part-00000.parquet` and so on. The label is the job's name.
    Parts,
    /// What `sample` writes. The label holds the start of the files' names.
    Subsets,
    /// Token shards. The label is their prefix.
    Pack,
}

impl OutputKind {
    pub fn label_of_subsets(stem: &str) -> String {
        format!("{SUBSETS}{stem}")
    }

    /// The start of the subsets' names, from a sample's label.
    pub fn stem_of_subsets(label: &str) -> &str {
        label.strip_prefix(SUBSETS).unwrap_or(label)
    }

    /// For the label of a job that writes rows.
    pub fn of_rows(label: &str) -> Self {
        if label.starts_with(SUBSETS) { Self::Subsets } else { Self::Parts }
    }

    /// A pack's prefix can be any word, so the label tells only until the job has noted its start.
    pub fn of_marker(marker: &Location, label: &str) -> Result<Self> {
        let writes_rows = match marker.join(START).read_if_present()? {
            Some(start) => Manifest::starts(&start[..start.len().min(64)]),
            None => {
                label.starts_with(SUBSETS)
                    || ["scan", "dedup", "assign", "cluster"].contains(&label)
            }
        };
        Ok(if writes_rows { Self::of_rows(label) } else { Self::Pack })
    }
}

/// If the path is a part's: the index of the task that wrote it.
pub(crate) fn writer_of(path: &str) -> Option<Option<u32>> {
    let mut names = path.rsplit('/');
    let name = names.next()?;
    let numbers = name.strip_prefix("part-")?.split_once('.')?.0;
    let is_written =
        Format::by_extension(name).is_some_and(|own| !matches!(own, Format::Npy | Format::Text));
    if !is_written || !names.all(|folder| folder.contains('=')) {
        return None;
    }
    let number = |digits: &str| digits.parse::<u32>().ok().filter(|_| digits.len() >= 5);
    match numbers.split_once('-') {
        Some((task, file)) => number(file).and(number(task)).map(Some),
        None => number(numbers).map(|_| None),
    }
}
