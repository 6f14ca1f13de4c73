//! Credentials that expire, and are fetched again before they do.

use std::fmt;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use async_trait::async_trait;
use object_store::CredentialProvider;
use tokio::sync::Mutex;

use super::errors;
use super::retry::{Backoff, RETRIES};
use crate::error::{Error, Result};
use crate::storage::environment::variable;

/// How long before their end credentials are renewed.
const MARGIN: Duration = Duration::from_secs(300);
/// A source that has never worked is likely set up wrongly.
const FIRST_RETRIES: u32 = 2;

/// Where credentials come from.
#[async_trait]
pub(super) trait KeySource: Send + Sync {
    type Credential: Send + Sync;

    /// For messages.
    fn name(&self) -> String;

    /// Also gives the time at which they expire, if they do.
    async fn fetch(&self) -> Result<(Self::Credential, Option<SystemTime>)>;
}

pub(super) struct Renewing<S: KeySource> {
    source: S,
    state: Mutex<State<S::Credential>>,
}

struct State<C> {
    lease: Option<Lease<C>>,
    /// Shared with the requests that were waiting then, so that they do not all try in turn.
    failure: Option<(Instant, Error)>,
}

struct Lease<C> {
    credential: Arc<C>,
    end: Option<SystemTime>,
    renewal: Option<SystemTime>,
}

impl<C> Lease<C> {
    /// A short lease is renewed halfway.
    fn new(credential: Arc<C>, end: Option<SystemTime>) -> Self {
        let renewal = end.map(|end| {
            let left = end.duration_since(SystemTime::now()).unwrap_or_default();
            end - MARGIN.min(left / 2)
        });
        Self { credential, end, renewal }
    }
}

fn has_passed(time: Option<SystemTime>) -> bool {
    time.is_some_and(|time| time <= SystemTime::now())
}

impl<S: KeySource> Renewing<S> {
    pub fn new(source: S) -> Arc<Self> {
        Arc::new(Self { source, state: Mutex::new(State { lease: None, failure: None }) })
    }

    async fn current(&self) -> Result<Arc<S::Credential>> {
        let asked = Instant::now();
        let mut state = self.state.lock().await;
        if let Some(lease) = state.lease.as_ref().filter(|lease| !has_passed(lease.renewal)) {
            return Ok(lease.credential.clone());
        }
        if let Some((_, error)) = state.failure.as_ref().filter(|(time, _)| *time > asked) {
            return Err(error.clone());
        }
        let retries = if state.lease.is_some() { RETRIES } else { FIRST_RETRIES };
        let lease = match Backoff::new(retries).run(|| self.fetch()).await {
            Ok(lease) => lease,
            Err(error) => match &state.lease {
                Some(old) if !has_passed(old.end) => Lease::new(old.credential.clone(), old.end),
                _ => {
                    state.failure = Some((Instant::now(), error.clone()));
                    return Err(error);
                }
            },
        };
        let credential = lease.credential.clone();
        state.lease = Some(lease);
        Ok(credential)
    }

    async fn fetch(&self) -> Result<Lease<S::Credential>> {
        match self.source.fetch().await {
            Ok((credential, end)) => Ok(Lease::new(Arc::new(credential), end)),
            Err(error) => Err(errors::of_key_source(&self.source.name(), &error)),
        }
    }
}

#[async_trait]
impl<S: KeySource> CredentialProvider for Renewing<S> {
    type Credential = S::Credential;

    async fn get_credential(&self) -> object_store::Result<Arc<S::Credential>> {
        let wrap = |error| object_store::Error::Generic { store: "keys", source: Box::new(error) };
        self.current().await.map_err(wrap)
    }
}

impl<S: KeySource> fmt::Debug for Renewing<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.source.name())
    }
}

pub(super) fn is_installed(program: &str) -> bool {
    let folders = variable("PATH").unwrap_or_default();
    std::env::split_paths(&folders).any(|folder| folder.join(program).is_file())
}

/// What a program prints. Its complaints are dropped, since they can hold secrets.
pub(super) async fn output_of(mut command: Command) -> Result<Vec<u8>> {
    // Standard input may be the job's data.
    command.stdin(Stdio::null());
    let finished = tokio::task::spawn_blocking(move || command.output()).await;
    let output = finished.map_err(std::io::Error::from)??;
    if !output.status.success() {
        return Err(Error::data(format!("it ended with {} (run it to see why)", output.status)));
    }
    Ok(output.stdout)
}
