//! What a job's report says of its input: the steps, and what was skipped.

use super::handle::Dataset;
use crate::runtime::{Faults, Report, Skip};

impl Dataset {
    pub(crate) fn skipped_at_open(&self) -> &[Skip] {
        &self.opened.skipped
    }

    pub(crate) fn ignored_files(&self) -> u64 {
        self.opened.ignored_files
    }

    /// Adds what the steps did, and what went wrong in opening and in reading, to a job's report.
    pub(crate) fn report_faults(&self, report: Report, faults: &Faults) -> Report {
        self.report_reading(
            report,
            [self.skipped_at_open(), &faults.skipped].concat(),
            faults.repaired_rows,
        )
    }

    /// For a job whose `skipped` has those of the opening too.
    pub(crate) fn report_reading(
        &self,
        report: Report,
        skipped: Vec<Skip>,
        repaired_rows: u64,
    ) -> Report {
        self.report_steps(Skip::report(report, &self.with_skips_of_steps(skipped)))
            .with("repaired_rows", repaired_rows)
            .with("ignored_files", self.ignored_files())
    }

    pub(crate) fn report_steps(&self, report: Report) -> Report {
        if self.has_steps() { report.with("steps", self.funnel()) } else { report }
    }
}
