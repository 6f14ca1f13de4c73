//! A loader or a stream, which calls from any threads use one after the other.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, TryLockError};

use crate::error::{Error, Result};
use crate::runtime::{Owner, spawn};

pub struct Exclusive<T> {
    /// "loader" or "stream".
    name: &'static str,
    owner: Owner,
    /// `None` once it is closed.
    value: Mutex<Option<T>>,
    is_closed: AtomicBool,
    /// The process that took the lock last.
    process: AtomicU32,
}

impl<T: Send + 'static> Exclusive<T> {
    /// `value` was made under `owner`.
    pub fn new(name: &'static str, owner: Owner, value: T) -> Arc<Self> {
        Arc::new(Self {
            name,
            owner,
            value: Mutex::new(Some(value)),
            is_closed: AtomicBool::new(false),
            process: AtomicU32::new(std::process::id()),
        })
    }

    /// Waits for the call under way, unless that would be for ever.
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> Result<R>) -> Result<R> {
        let name = self.name;
        if self.owner.is_served_here() {
            return Err(Error::argument(format!("a {name} cannot be used by its own callback")));
        }
        let mut held = self.lock().ok_or_else(|| {
            Error::argument(format!("this {name} was in use at the fork; open it again"))
        })?;
        let closed = || Error::argument(format!("this {name} is closed"));
        let value = held.as_mut().filter(|_| !self.is_closed()).ok_or_else(closed)?;
        let result = self.owner.run(|| work(value));
        result.map_err(|error| if self.is_closed() { closed() } else { error })
    }

    /// Drops the value, which ends its threads. `interrupt` makes a call under way return.
    pub fn close(self: &Arc<Self>, interrupt: impl FnOnce()) {
        self.is_closed.store(true, Ordering::SeqCst);
        interrupt();
        if !self.owner.is_served_here() {
            self.drop_value();
            return;
        }
        // This thread cannot wait for itself. If no other can start, the value is never dropped.
        let own = self.clone();
        if spawn("stook-close", move || own.drop_value()).is_err() {
            std::mem::forget(self.clone());
        }
    }

    fn is_closed(&self) -> bool {
        self.is_closed.load(Ordering::SeqCst)
    }

    fn drop_value(self: &Arc<Self>) {
        match self.lock() {
            // Under the lock, so that a second `close` also waits for the threads.
            Some(mut held) => self.owner.run(|| *held = None),
            // It may be halfway through a change.
            None => std::mem::forget(self.clone()),
        }
    }

    /// `None` if its holder stayed behind in the parent process.
    fn lock(&self) -> Option<MutexGuard<'_, Option<T>>> {
        let process = std::process::id();
        let held = match self.value.try_lock() {
            Ok(held) => held,
            Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
            Err(_) if self.process.load(Ordering::SeqCst) != process => return None,
            Err(_) => self.value.lock().unwrap_or_else(PoisonError::into_inner),
        };
        self.process.store(process, Ordering::SeqCst);
        Some(held)
    }
}
