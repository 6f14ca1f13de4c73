//! The common options of one call, with their defaults worked out.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use super::monitor::{Monitor, Watch};
use super::pool::Pool;
use crate::error::{Error, ErrorKind, Result};

const CONCURRENT_REQUESTS: usize = 64;

#[derive(Clone)]
pub(crate) struct Context {
    pub threads: usize,
    pub memory: usize,
    pub seed: u64,
    pub overwrite: bool,
    pub skip_errors: bool,
    pub monitor: Monitor,
    pub temp_dir: PathBuf,
    /// Keys and values for remote stores. They can be secret.
    pub storage: Arc<[(String, String)]>,
    pub started: Instant,
}

impl Context {
    /// Without `threads` or `memory`, it asks the machine.
    pub fn new(threads: Option<u64>, memory: Option<u64>, monitor: Monitor) -> Self {
        let cpus = || std::thread::available_parallelism().map_or(1, |n| n.get() as u64);
        Self {
            threads: threads.unwrap_or_else(cpus) as usize,
            memory: memory.unwrap_or_else(|| usable_memory() / 4) as usize,
            seed: 0,
            overwrite: false,
            skip_errors: false,
            monitor,
            temp_dir: std::env::temp_dir(),
            storage: Arc::new([]),
            started: Instant::now(),
        }
    }

    /// Makes this thread's waits end with the call's cancel.
    pub fn watch(&self) -> Watch {
        self.monitor.cancel.watch()
    }

    /// For batches between threads: enough to keep all busy while one waits for a large page.
    pub fn pipeline_bytes(&self) -> usize {
        (self.memory / 4).min(self.threads * (32 << 20))
    }

    /// For work that mostly waits for a network.
    pub fn for_requests(&self, is_remote: bool) -> Self {
        Self {
            threads: if is_remote { self.threads.max(CONCURRENT_REQUESTS) } else { self.threads },
            ..self.clone()
        }
    }

    /// A file in `temp_dir` that has no name, and so is gone when it is closed.
    pub fn temporary_file(&self) -> Result<fs::File> {
        tempfile::tempfile_in(&self.temp_dir).map_err(|error| self.temp_dir_error(&error))
    }

    pub fn check_temporary_space(&self, bytes: u64) -> Result<()> {
        let file = self.temporary_file()?;
        let mut disk = std::mem::MaybeUninit::<libc::statvfs>::zeroed();
        // SAFETY: the descriptor is open, `disk` is a place for the result, and all zeros is a valid one.
        let disk = unsafe {
            libc::fstatvfs(std::os::fd::AsRawFd::as_raw_fd(&file), disk.as_mut_ptr());
            disk.assume_init()
        };
        match u128::from(disk.f_bavail) * u128::from(disk.f_frsize) {
            // Some file systems tell no sizes.
            free if free < bytes.into() && disk.f_blocks > 0 => Err(self.temp_dir_error(
                &format_args!("about {bytes} bytes are needed, and {free} are free"),
            )),
            _ => Ok(()),
        }
    }

    pub fn temp_dir_error(&self, problem: &dyn std::fmt::Display) -> Error {
        Error::new(
            ErrorKind::Io,
            format!("{}: {problem} (choose another temp_dir)", self.temp_dir.display()),
        )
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
        let work = |item: &I| {
            let _watch = self.watch();
            self.monitor.cancel.check().and_then(|()| work(item))
        };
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
        Self::new(Some(threads as u64), None, Monitor::default())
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
