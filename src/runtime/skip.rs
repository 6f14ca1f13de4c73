//! What `on_error=skip` passed over.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::monitor::Monitor;
use super::report::Report;
use crate::error::Error;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Skip {
    pub file: String,
    pub what: Skipped,
    pub error: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Skipped {
    File,
    /// A row group, a byte range, or the rest of one.
    Part,
    Row,
}

impl Skip {
    pub fn new(file: &str, what: Skipped, error: &Error) -> Self {
        let error = error.to_string();
        let error =
            error.strip_prefix(file).and_then(|rest| rest.strip_prefix(": ")).unwrap_or(&error);
        Self { file: file.into(), what, error: error.into() }
    }

    pub fn report(report: Report, skipped: &[Self]) -> Report {
        let files = skipped.iter().filter(|skip| skip.what != Skipped::Row).map(|skip| &skip.file);
        report
            .with("skipped_files", files.collect::<std::collections::HashSet<_>>().len())
            .with("skipped_rows", skipped.iter().filter(|skip| skip.what == Skipped::Row).count())
            .with("skipped", skipped)
    }
}

/// What went wrong with the rows that a job has read.
#[derive(Clone, Default)]
pub(crate) struct Faults {
    pub skipped: Vec<Skip>,
    pub repaired_rows: u64,
}

impl Faults {
    /// Also warns of what was skipped.
    pub fn add(&mut self, other: Self, monitor: &Monitor) {
        for skip in &other.skipped {
            monitor.warn(&skip.to_string());
        }
        self.skipped.extend(other.skipped);
        self.repaired_rows += other.repaired_rows;
    }
}

impl fmt::Display for Skip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match self.what {
            Skipped::File => "",
            Skipped::Part => "part of ",
            Skipped::Row => "a row of ",
        };
        write!(f, "skipped {what}{}: {}", self.file, self.error)
    }
}
