//! Warnings from requests that run in the background.
//!
//! A request can outlive its job for a moment, so it never calls the caller's log itself. A thread that
//! waits for an answer passes the warnings on.

use std::fmt;
use std::sync::{Arc, Mutex};

use crate::runtime::{Monitor, lock};

#[derive(Clone)]
pub(super) struct Notices {
    monitor: Monitor,
    untold: Arc<Mutex<Vec<String>>>,
}

impl Notices {
    pub fn new(monitor: Monitor) -> Self {
        Self { monitor, untold: Arc::default() }
    }

    pub fn add(&self, message: String) {
        lock(&self.untold).push(message);
    }

    pub fn tell(&self) {
        let messages = std::mem::take(&mut *lock(&self.untold));
        for message in messages {
            self.monitor.warn(&message);
        }
    }
}

impl fmt::Debug for Notices {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Notices")
    }
}
