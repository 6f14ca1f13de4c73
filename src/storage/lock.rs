//! Keeps two jobs from writing to one folder.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, Instant};

use super::location::{Location, unless_missing};
use crate::error::{At, Result};
use crate::runtime::Context;

/// Holds a local folder against other jobs until it is dropped, or the process dies.
pub(crate) struct Lock(Option<fs::File>);

impl Location {
    /// Creates this folder and locks it, or gives `None` if another job holds it. Remote stores have no locks.
    pub fn lock_folder(&self) -> Result<Option<Lock>> {
        self.create_folder()?;
        if self.is_remote() {
            return Ok(Some(Lock(None)));
        }
        let Some(folder) = unless_missing(fs::File::open(self.path())).at(self)? else {
            return Ok(None);
        };
        // Any other failure means a file system without locks, which must not stop the job.
        if let Err(fs::TryLockError::WouldBlock) = folder.try_lock() {
            return Ok(None);
        }
        // The last holder may have removed the folder between our open and our lock.
        let held = folder.metadata().at(self)?.ino();
        let is_still_here = fs::metadata(self.path()).is_ok_and(|now| now.ino() == held);
        let lock = Lock(Some(folder));
        Ok(is_still_here.then_some(lock))
    }

    /// Whether a running job holds this folder's lock. Of a remote one, nobody can tell.
    pub fn is_locked(&self) -> Result<bool> {
        if self.is_remote() {
            return Ok(false);
        }
        let Some(folder) = unless_missing(fs::File::open(self.path())).at(self)? else {
            return Ok(false);
        };
        let attempt = folder.try_lock_shared();
        drop(Lock(Some(folder)));
        Ok(matches!(attempt, Err(fs::TryLockError::WouldBlock)))
    }

    /// Waits for a lock that jobs hold only for a moment. `None` if some other program keeps it.
    pub fn await_lock(&self, context: &Context) -> Result<Option<Lock>> {
        const PATIENCE: Duration = Duration::from_secs(5);
        let started = Instant::now();
        loop {
            let lock = self.lock_folder()?;
            if lock.is_some() || started.elapsed() > PATIENCE {
                return Ok(lock);
            }
            context.monitor.cancel.check()?;
            std::thread::sleep(Duration::from_millis(2));
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough while a forked child shares the descriptor.
        if let Some(folder) = &self.0 {
            let _ = folder.unlock();
        }
    }
}
