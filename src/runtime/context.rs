//! The common options of one call, with their defaults worked out.

use std::fs;
use std::path::Path;
use std::time::Instant;

use super::{Monitor, Pool};
use crate::error::{Error, Result};
use crate::options::Settings;

const MOST_THREADS: u64 = 4096;

#[derive(Clone)]
pub(crate) struct Context {
    pub threads: usize,
    pub memory: usize,
    pub seed: u64,
    pub overwrite: bool,
    pub skip_errors: bool,
    pub monitor: Monitor,
    pub started: Instant,
}

impl Context {
    pub fn new(settings: &Settings) -> Result<Self> {
        let cpus = || std::thread::available_parallelism().map_or(1, |n| n.get() as u64);
        let threads = settings.positive("threads")?.unwrap_or_else(cpus);
        if threads > MOST_THREADS {
            return Err(Error::argument(format!("option threads is at most {MOST_THREADS}")));
        }
        Ok(Self {
            threads: threads as usize,
            memory: settings.positive("memory")?.unwrap_or_else(|| usable_memory() / 4) as usize,
            seed: settings.number("seed").unwrap_or(0),
            overwrite: settings.flag("overwrite"),
            skip_errors: settings.text("on_error") == Some("skip"),
            monitor: settings.monitor.clone(),
            started: Instant::now(),
        })
    }

    pub fn pool(&self) -> Result<Pool> {
        Pool::new(self.threads)
    }

    /// Maps items in parallel, keeping their order. Stops at an error.
    pub fn map<I: Sync, T: Send>(
        &self,
        items: &[I],
        work: impl Fn(&I) -> Result<T> + Sync + Send,
    ) -> Result<Vec<T>> {
        match items.len().min(self.threads) {
            0 | 1 => items.iter().map(work).collect(),
            threads => Pool::new(threads)?.map(items, work),
        }
    }

    /// Moves an error that `on_error=skip` may pass over to the inner result.
    pub fn tolerate<T>(&self, result: Result<T>) -> Result<Result<T>> {
        match result {
            Err(error) if !(self.skip_errors && error.is_bad_input()) => Err(error),
            other => Ok(other),
        }
    }

    #[cfg(test)]
    pub fn for_test(threads: usize) -> Self {
        use crate::options::{COMMON, Options, Table};
        static TABLE: Table = Table { name: "test", summary: "", own: &[], common: COMMON };
        let settings = Settings::new(&TABLE, &Options::new().set("threads", threads));
        Self::new(&settings.unwrap()).unwrap()
    }
}

/// The machine's memory, or less where a control group or `ulimit -v` says so.
fn usable_memory() -> u64 {
    // SAFETY: `sysconf` takes no pointers.
    let physical =
        unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) * libc::sysconf(libc::_SC_PAGESIZE) };
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: `limit` is a valid place for the result, and stays as it is on failure.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limit) };

    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let limit_files =
        groups.lines().filter_map(|line| match line.split_once(':')?.1.split_once(':')? {
            ("", path) => Some(("/sys/fs/cgroup", path, "memory.max")),
            ("memory", path) => Some(("/sys/fs/cgroup/memory", path, "memory.limit_in_bytes")),
            _ => None,
        });
    let group_limits = limit_files.flat_map(|(root, path, file)| {
        Path::new(path).ancestors().filter_map(move |group| {
            fs::read_to_string(format!("{root}{}/{file}", group.display()))
                .ok()?
                .trim()
                .parse()
                .ok()
        })
    });
    group_limits.fold(limit.rlim_cur.min(physical as u64), u64::min)
}
