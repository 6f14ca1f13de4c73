//! How long one record, line or document may be. It is held whole, so the limit follows `memory`.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use crate::error::{Error, ErrorKind, Result};
use crate::runtime::Cancel;

/// Arrow's strings end at 2 GiB.
const LONGEST: usize = 1 << 30;
/// However small `memory` is.
const ALWAYS_ALLOWED: usize = 64 << 20;
/// Only one thread at a time reads a record past this.
const LONG: usize = 4 << 20;
const NOBODY: u32 = 0;

/// Clones take turns with each other.
#[derive(Clone)]
pub(super) struct RecordLimit {
    bytes: usize,
    /// The process in which a thread has the turn. A lock could stay held in a forked child.
    turn: Arc<AtomicU32>,
}

/// Follows one record while it is read.
pub(super) struct Growth {
    limit: RecordLimit,
    has_turn: bool,
}

impl RecordLimit {
    /// It leaves about a sixth of `memory` to the rest of the job.
    pub fn new(memory: usize) -> Self {
        Self { bytes: (memory / 32 * 27).clamp(ALWAYS_ALLOWED, LONGEST), turn: Arc::default() }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn begin(&self) -> Growth {
        Growth { limit: self.clone(), has_turn: false }
    }

    /// `what` is the message's subject, such as "a record".
    pub fn check(&self, len: usize, what: &str) -> Result<()> {
        if len <= self.bytes {
            return Ok(());
        }
        if self.bytes == LONGEST || len > LONGEST {
            return Err(Error::data(format!(
                "{what} is longer than 1 GiB (is this the right format?)"
            )));
        }
        // This is no bad input: skipping it would make the rows depend on `memory`.
        let message = format!(
            "{what} is longer than the {} MiB that memory allows (raise memory, if this is the right format)",
            self.bytes >> 20
        );
        Err(Error::new(ErrorKind::Io, message))
    }
}

impl Growth {
    /// Refuses a record of this length, or waits until it may grow further.
    pub fn reach(&mut self, len: usize, what: &str) -> Result<()> {
        self.limit.check(len, what)?;
        while len > LONG && !self.has_turn {
            let process = std::process::id();
            self.has_turn = self.limit.turn.swap(process, Ordering::AcqRel) != process;
            if !self.has_turn {
                Cancel::check_watched()?;
                std::thread::sleep(Duration::from_millis(1));
            }
        }
        Ok(())
    }
}

impl Drop for Growth {
    fn drop(&mut self) {
        if self.has_turn {
            self.limit.turn.store(NOBODY, Ordering::Release);
        }
    }
}
