//! Options as a caller gives them.

use std::sync::Arc;

use super::table::Table;
use crate::error::Result;
use crate::runtime::{Cancel, Monitor, Progress};

/// The options of one call, with its progress, log and cancel hooks.
///
/// ```
/// let options = stook::Options::new().set("layout", "llmc").set("shard_tokens", 100_000_000);
/// ```
#[derive(Clone, Default)]
pub struct Options {
    pub(super) entries: Vec<(String, Given)>,
    pub(super) monitor: Monitor,
}

#[derive(Clone)]
pub(super) enum Given {
    /// A whole value. For a list, it splits at top-level commas.
    Value(String),
    /// One item of a list, taken as it is.
    Item(String),
}

impl Options {
    /// No options: every default holds.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets an option, replacing an earlier value. A list splits at top-level commas.
    #[must_use]
    pub fn set(self, name: &str, value: impl ToString) -> Self {
        let name = name.replace('-', "_");
        let mut options = self.unset(&name);
        options.entries.push((name, Given::Value(value.to_string())));
        options
    }

    pub(crate) fn unset(mut self, name: &str) -> Self {
        self.entries.retain(|(other, _)| other != name);
        self
    }

    /// Adds one item to a list option. Commas in it are kept.
    #[must_use]
    pub fn append(mut self, name: &str, item: impl ToString) -> Self {
        self.entries.push((name.replace('-', "_"), Given::Item(item.to_string())));
        self
    }

    /// Those that a table has.
    pub(crate) fn only(&self, table: &Table) -> Self {
        let mut options = self.clone();
        options.entries.retain(|(name, _)| table.find(name).is_some());
        options
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.entries.iter().any(|(own, _)| own == name)
    }

    /// Calls `callback` as the work advances, from any thread. Its error stops the call.
    #[must_use]
    pub fn on_progress(
        mut self,
        callback: impl Fn(&Progress) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        self.monitor.progress = Some(Arc::new(callback));
        self
    }

    /// Calls `callback` with each warning, from any thread. Its error stops the call.
    #[must_use]
    pub fn on_log(mut self, callback: impl Fn(&str) -> Result<()> + Send + Sync + 'static) -> Self {
        self.monitor.log = Some(Arc::new(callback));
        self
    }

    /// Stops the work when `cancel` is triggered.
    #[must_use]
    pub fn cancel_with(mut self, cancel: &Cancel) -> Self {
        self.monitor.cancel = cancel.clone();
        self
    }
}
