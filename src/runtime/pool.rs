//! A rayon pool that belongs to one call and leaves no thread behind.

use std::thread::JoinHandle;

use rayon::prelude::*;

use super::fork::{ForkDelay, spawn};
use super::owner::Owner;
use crate::error::{Error, ErrorKind, Result};

/// A pool may have so many threads even on fewer cores, for work that mostly waits.
const MOST_WAITING_THREADS: usize = 64;

pub(crate) struct Pool {
    rayon: Option<rayon::ThreadPool>,
    threads: Vec<JoinHandle<()>>,
}

impl Pool {
    /// It may have fewer than `count` threads: each idle one searches all the others for work,
    /// so a thousand on a few cores take seconds to do nothing.
    pub fn new(count: usize) -> Result<Self> {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let count = match count {
            ..=MOST_WAITING_THREADS => count,
            _ => count.min(cores().max(MOST_WAITING_THREADS)),
        };
        // rayon's queues share one collector, which their first use makes under a lock.
        let _delay = ForkDelay::new();
        crossbeam_epoch::default_collector();
        let mut threads = Vec::new();
        let rayon = rayon::ThreadPoolBuilder::new()
            .num_threads(count)
            .spawn_handler(|worker| {
                let owners = Owner::of_this_thread();
                let thread = spawn("stook", || {
                    Owner::inherit(owners);
                    worker.run();
                })?;
                threads.push(thread);
                Ok(())
            })
            .build()
            .map_err(|error| {
                let message = format!("cannot start {count} threads: {error} (lower threads)");
                Error::new(ErrorKind::Io, message)
            })?;
        Ok(Self { rayon: Some(rayon), threads })
    }

    pub fn thread_count(&self) -> usize {
        self.threads.len()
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
