//! Requests to the Hugging Face hub, with retries and cancel.

use std::error::Error as _;
use std::path::PathBuf;
use std::time::Duration;

use bytes::Bytes;
use reqwest::StatusCode;

use crate::error::{Error, ErrorKind, Result};
use crate::runtime::Cancel;

const FIRST_DELAY: Duration = Duration::from_millis(100);
const CANCEL_POLL: Duration = Duration::from_millis(50);

pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// Where the hub's own tools keep their token and cache.
pub(super) fn home() -> PathBuf {
    let user_cache = || std::env::home_dir().unwrap_or_else(std::env::temp_dir).join(".cache");
    let cache = || variable("XDG_CACHE_HOME").map_or_else(user_cache, PathBuf::from);
    variable("HF_HOME").map_or_else(|| cache().join("huggingface"), PathBuf::from)
}

pub(super) struct Client {
    /// `None` only while dropping.
    runtime: Option<tokio::runtime::Runtime>,
    http: reqwest::Client,
    endpoint: String,
    token: Option<String>,
    cancel: Cancel,
}

impl Client {
    pub fn new(cancel: &Cancel) -> Result<Self> {
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let http = reqwest::Client::builder()
            .user_agent(concat!("stook/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(Duration::from_secs(10))
            .read_timeout(Duration::from_secs(120))
            .build()
            .map_err(unreachable)?;
        let saved_token = || std::fs::read_to_string(home().join("token")).ok();
        Ok(Self {
            runtime: Some(runtime),
            http,
            endpoint: variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into()),
            token: variable("HF_TOKEN").or_else(saved_token).map(|token| token.trim().to_owned()),
            cancel: cancel.clone(),
        })
    }

    pub fn get(&self, path: &str, retries: u32) -> Result<Bytes> {
        let url = format!("{}/{path}", self.endpoint.trim_end_matches('/'));
        let (http, token) = (self.http.clone(), self.token.clone());
        let (sender, receiver) = std::sync::mpsc::channel();
        // Spawned, not blocked on, so that a caller inside a runtime of its own may wait here.
        self.runtime.as_ref().expect("the runtime lives until drop").spawn(async move {
            let mut result = attempt(&http, &url, token.as_deref()).await;
            for retry in 0..retries {
                if !result.as_ref().is_err_and(|error| error.kind() == ErrorKind::Network) {
                    break;
                }
                tokio::time::sleep(FIRST_DELAY * 2u32.pow(retry)).await;
                result = attempt(&http, &url, token.as_deref()).await;
            }
            sender.send(result)
        });
        loop {
            self.cancel.check()?;
            match receiver.recv_timeout(CANCEL_POLL) {
                Ok(result) => return result,
                Err(std::sync::mpsc::RecvTimeoutError::Timeout) => {}
                Err(_) => return Err(Error::new(ErrorKind::Internal, "the download died")),
            }
        }
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        // A name lookup cannot be stopped, and must not hold up a cancel.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

async fn attempt(http: &reqwest::Client, url: &str, token: Option<&str>) -> Result<Bytes> {
    let request =
        token.into_iter().fold(http.get(url), |request, token| request.bearer_auth(token));
    let response = request.send().await.map_err(unreachable)?;
    let (kind, what) = match response.status() {
        status if status.is_success() => return response.bytes().await.map_err(unreachable),
        StatusCode::NOT_FOUND => (ErrorKind::NotFound, "not found"),
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
            (ErrorKind::PermissionDenied, "missing, private or gated; check the name and HF_TOKEN")
        }
        _ => (ErrorKind::Network, "the hub failed"),
    };
    Err(Error::new(kind, format!("{what} (HTTP {})", response.status().as_u16())))
}

fn unreachable(error: reqwest::Error) -> Error {
    // A redirect's URL can hold a signature.
    let error = error.without_url();
    let cause = std::iter::successors(error.source(), |&cause| cause.source()).last();
    let kind = if error.is_builder() { ErrorKind::InvalidArgument } else { ErrorKind::Network };
    Error::new(kind, format!("cannot reach the hub: {}", cause.unwrap_or(&error)))
}
