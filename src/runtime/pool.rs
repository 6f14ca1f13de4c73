//! A rayon pool that belongs to one call and leaves no thread behind.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;

use rayon::prelude::*;

use crate::error::{Error, ErrorKind, Result};

pub(crate) struct Pool {
    rayon: Option<rayon::ThreadPool>,
    threads: Vec<JoinHandle<()>>,
}

impl Pool {
    pub fn new(count: usize) -> Result<Self> {
        let mut threads = Vec::new();
        let rayon = rayon::ThreadPoolBuilder::new()
            .num_threads(count)
            .spawn_handler(|worker| {
                let thread = std::thread::Builder::new().name("stook".into());
                threads.push(thread.spawn(|| worker.run())?);
                Ok(())
            })
            .build()
            .map_err(|error| {
                let message = format!("cannot start {count} threads: {error} (lower threads)");
                Error::new(ErrorKind::Io, message)
            })?;
        Ok(Self { rayon: Some(rayon), threads })
    }

    pub fn rayon(&self) -> &rayon::ThreadPool {
        self.rayon.as_ref().expect("the pool lives until it is dropped")
    }

    /// Maps all items in parallel, keeping their order. Stops at an error.
    pub fn map<I: Sync, T: Send>(
        &self,
        items: &[I],
        work: impl Fn(&I) -> Result<T> + Sync + Send,
    ) -> Result<Vec<T>> {
        self.rayon().install(|| items.par_iter().with_max_len(1).map(work).collect())
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.rayon = None;
        for thread in self.threads.drain(..) {
            // rayon hands a worker's panic to whoever waits for the work.
            let _ = thread.join();
        }
    }
}

/// Locks a mutex even if a holder panicked: that panic already fails the job.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
