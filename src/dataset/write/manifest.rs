//! `_manifest.{label}.json`: the files of rows that a job, or one of its tasks, wrote to a folder.

use serde::{Deserialize, Serialize};

use crate::options::Task;
use crate::storage::Stored;

/// Other readers of Parquet folders pass over a name that starts with an underscore.
const NAME_START: &str = "_manifest.";

#[derive(Default, Serialize, Deserialize)]
pub(in crate::dataset) struct Manifest {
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
