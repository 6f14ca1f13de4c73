//! Runs requests in the background, and lets any thread wait for one until it is cancelled.

use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;

use tokio::runtime::{Builder, EnterGuard, Runtime};
use tokio::task::AbortHandle;

use super::notices::Notices;
use crate::error::{Error, ErrorKind, Result};
use crate::runtime::{Cancel, delay_fork_until_thread_ends};

const CANCEL_POLL: Duration = Duration::from_millis(50);

pub(super) struct Reactor {
    /// `None` only while dropping.
    runtime: Option<Runtime>,
    notices: Notices,
}

/// Dropping it abandons the request.
pub(super) struct Pending<T> {
    result: Receiver<Result<T>>,
    task: AbortHandle,
    notices: Notices,
}

impl Reactor {
    pub fn new(threads: usize, notices: Notices) -> Result<Self> {
        let mut builder = Builder::new_multi_thread();
        builder.worker_threads(threads).thread_name("stook-net").enable_all();
        builder.on_thread_stop(delay_fork_until_thread_ends);
        Ok(Self { runtime: Some(builder.build()?), notices })
    }

    fn runtime(&self) -> &Runtime {
        self.runtime.as_ref().expect("the runtime lives until drop")
    }

    pub fn enter(&self) -> EnterGuard<'_> {
        self.runtime().enter()
    }

    /// Spawned, not blocked on, so that a caller inside a runtime of its own may wait.
    pub fn start<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Pending<T> {
        let (sender, result) = channel();
        let task =
            self.runtime().spawn(async move { drop(sender.send(work.await)) }).abort_handle();
        Pending { result, task, notices: self.notices.clone() }
    }
}

impl Drop for Reactor {
    fn drop(&mut self) {
        // A name lookup cannot be stopped, and must not hold up a cancel.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

impl<T> Pending<T> {
    pub fn wait(self) -> Result<T> {
        loop {
            Cancel::check_watched()?;
            let result = self.wait_at_most(CANCEL_POLL);
            self.notices.tell();
            if let Some(result) = result {
                return result;
            }
        }
    }

    /// Takes no notice of cancel.
    pub fn wait_at_most(&self, time: Duration) -> Option<Result<T>> {
        match self.result.recv_timeout(time) {
            Ok(result) => Some(result),
            Err(RecvTimeoutError::Timeout) => None,
            Err(_) => Some(Err(Error::new(
                ErrorKind::Internal,
                "a request died (is the URL or a storage option malformed?)",
            ))),
        }
    }
}

impl<T> Drop for Pending<T> {
    fn drop(&mut self) {
        self.task.abort();
    }
}
