//! Exponential backoff with jitter.

use std::hash::BuildHasher;
use std::time::Duration;

use object_store::RetryConfig;

use crate::error::{Error, ErrorKind, Result};

pub(super) const RETRIES: u32 = 8;
const FIRST_DELAY: Duration = Duration::from_millis(100);

pub(super) struct Backoff {
    done: u32,
    most: u32,
}

impl Backoff {
    pub fn new(most: u32) -> Self {
        Self { done: 0, most }
    }

    /// Waits before the next attempt, or gives the error back if it is final.
    pub async fn after(&mut self, error: Error) -> Result<()> {
        if error.kind() != ErrorKind::Network || self.most == 0 {
            return Err(error);
        }
        if self.done == self.most {
            let message = format!("{error} (gave up after {} retries)", self.most);
            return Err(Error::new(ErrorKind::Network, message));
        }
        // Unseeded on purpose: ranks that failed together must not come back together.
        let jitter = std::hash::RandomState::new().hash_one(self.done) as f64 / u64::MAX as f64;
        let delay = FIRST_DELAY.mul_f64(f64::from(1 << self.done) * (0.25 + 0.75 * jitter));
        tokio::time::sleep(delay).await;
        self.done += 1;
        Ok(())
    }

    pub async fn run<T, F: Future<Output = Result<T>>>(
        mut self,
        attempt: impl Fn() -> F,
    ) -> Result<T> {
        loop {
            match attempt().await {
                Err(error) => self.after(error).await?,
                done => return done,
            }
        }
    }
}

/// Makes silence a passing fault.
pub(super) async fn within<T>(
    patience: Option<Duration>,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let Some(patience) = patience else { return work.await };
    let silent = |_| {
        Error::new(
            ErrorKind::Network,
            format!("the connection failed: no answer within {patience:?}"),
        )
    };
    tokio::time::timeout(patience, work).await.map_err(silent)?
}

/// Our transport retries, so this leaves only S3's errors that come with status 200.
pub(super) fn retry_config() -> RetryConfig {
    RetryConfig {
        max_retries: RETRIES as usize,
        retry_timeout: Duration::MAX,
        ..RetryConfig::default()
    }
}
