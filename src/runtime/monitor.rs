//! How a running job talks to its caller: progress, warnings and cancel.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::lock;
use crate::error::{Error, ErrorKind, Result};

/// A switch that stops every call whose options hold it. Clones share the switch.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    /// A switch that is not yet triggered.
    pub fn new() -> Self {
        Self::default()
    }

    /// Asks the work to stop. Safe on any thread and in a signal handler.
    pub fn trigger(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub(crate) fn check(&self) -> Result<()> {
        match self.0.load(Ordering::Relaxed) {
            true => Err(Error::new(ErrorKind::Cancelled, "cancelled")),
            false => Ok(()),
        }
    }
}

/// How far one stage of a job has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// What is being done, such as `open` or `pack`.
    pub stage: &'static str,
    /// What `done` and `total` count: `bytes` or `files`.
    pub unit: &'static str,
    /// How much is done.
    pub done: u64,
    /// How much there is, where that is known.
    pub total: Option<u64>,
}

type ProgressCallback = Arc<dyn Fn(&Progress) + Send + Sync>;
type LogCallback = Arc<dyn Fn(&str) + Send + Sync>;

#[derive(Clone, Default)]
pub(crate) struct Monitor {
    pub progress: Option<ProgressCallback>,
    pub log: Option<LogCallback>,
    pub cancel: Cancel,
}

impl Monitor {
    pub fn warn(&self, message: &str) {
        if let Some(log) = &self.log {
            log(message);
        }
    }

    pub fn meter(&self, stage: &'static str, unit: &'static str, total: Option<u64>) -> Meter {
        let progress = Progress { stage, unit, done: 0, total };
        let meter = Meter { callback: self.progress.clone(), state: Mutex::new((progress, None)) };
        meter.advance(0);
        meter
    }
}

/// Counts one stage's work, and tells the caller now and then.
pub(crate) struct Meter {
    callback: Option<ProgressCallback>,
    state: Mutex<(Progress, Option<Instant>)>,
}

impl Meter {
    const INTERVAL: Duration = Duration::from_millis(50);

    pub fn advance(&self, amount: u64) {
        let Some(callback) = &self.callback else { return };
        let (progress, last_told) = &mut *lock(&self.state);
        progress.done += amount;
        if last_told.is_none_or(|time| time.elapsed() >= Self::INTERVAL) {
            *last_told = Some(Instant::now());
            callback(progress);
        }
    }

    pub fn finish(&self) {
        let Some(callback) = &self.callback else { return };
        let progress = &mut lock(&self.state).0;
        progress.done = *progress.total.get_or_insert(progress.done);
        callback(progress);
    }
}
