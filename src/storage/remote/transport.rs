//! The HTTP layer under every store: it retries passing faults, and turns refusals into our errors.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use http::{HeaderValue, Method, StatusCode, header};
use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
    ReqwestConnector,
};

use super::errors;
use super::notices::Notices;
use super::rate_limit::{Pause, asked_pause};
use super::retry::{Backoff, RETRIES};
use crate::error::{Error, ErrorKind, Result};

/// One of these marks a request to a cloud's metadata service, the last place to look for keys.
const METADATA_HEADERS: [&str; 4] = [
    "x-aws-ec2-metadata-token-ttl-seconds",
    "x-aws-ec2-metadata-token",
    "metadata-flavor",
    "metadata",
];

/// How long one request may be told to wait, in all.
const LONGEST_PAUSE: Duration = Duration::from_secs(3600);

/// Makes the transports of one store.
#[derive(Clone, Debug)]
pub(super) struct Connector {
    notices: Notices,
    /// With fewer than the usual, the caller has another way and does not want to pause either.
    pub retries: u32,
    /// Where S3 has said that the bucket is.
    pub told_region: Arc<OnceLock<String>>,
    /// Google unpacks a file that is marked as gzip, and ignores the range, unless we accept gzip.
    pub accepts_gzip: bool,
}

#[derive(Debug)]
pub(super) struct Transport {
    client: HttpClient,
    connector: Connector,
    pause: Pause,
    /// Whether a metadata service has given keys, or a part of them.
    has_metadata_service: AtomicBool,
}

/// An attempt that went wrong.
enum Failure {
    /// Nobody took the connection, or answered in time.
    Unreachable(Error),
    Limited(Error, Duration),
    Other(Error),
}

impl Connector {
    pub fn new(notices: &Notices) -> Self {
        Self {
            notices: notices.clone(),
            retries: RETRIES,
            told_region: Arc::default(),
            accepts_gzip: false,
        }
    }

    pub fn transport(&self, options: &ClientOptions) -> object_store::Result<Transport> {
        Ok(Transport {
            client: ReqwestConnector::default().connect(options)?,
            connector: self.clone(),
            pause: Pause::default(),
            has_metadata_service: AtomicBool::new(false),
        })
    }
}

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        self.transport(options).map(HttpClient::new)
    }
}

pub(super) fn client_options() -> ClientOptions {
    let user_agent = HeaderValue::from_static(concat!("stook/", env!("CARGO_PKG_VERSION")));
    // A large range on a slow line takes any time, so only silence counts.
    ClientOptions::new()
        .with_allow_http(true)
        .with_user_agent(user_agent)
        .with_timeout_disabled()
        .with_config(object_store::ClientConfigKey::ReadTimeout, "120s")
}

pub(super) fn no_credentials() -> Error {
    Error::new(
        ErrorKind::PermissionDenied,
        "no credentials were found (set the store's usual variables, or storage anonymous=true)",
    )
}

impl Transport {
    pub async fn send(&self, mut request: HttpRequest) -> Result<HttpResponse> {
        if METADATA_HEADERS.iter().any(|name| request.headers().contains_key(*name)) {
            return self.ask_metadata_service(request).await;
        }
        if self.connector.accepts_gzip && (request.method() == Method::HEAD || is_ranged(&request))
        {
            request.headers_mut().insert(header::ACCEPT_ENCODING, HeaderValue::from_static("gzip"));
        }
        let mut backoff = Backoff::new(self.connector.retries);
        let mut paused = Duration::ZERO;
        loop {
            self.pause.wait().await;
            match self.attempt(request.clone()).await {
                Ok(response) => return Ok(response),
                Err(Failure::Limited(error, time)) if self.connector.retries == RETRIES => {
                    paused = paused.saturating_add(time);
                    if paused > LONGEST_PAUSE {
                        return Err(errors::of_long_pause(&error, time));
                    }
                    self.begin_pause(&request, time);
                }
                Err(failure) => backoff.after(failure.into_error()).await?,
            }
        }
    }

    fn begin_pause(&self, request: &HttpRequest, time: Duration) {
        if self.pause.hold_for(time) {
            let host = request.uri().host().unwrap_or_default();
            let seconds = time.as_secs_f64().ceil();
            let message =
                format!("{host}: its rate limit is reached; waiting {seconds} s as asked");
            self.connector.notices.add(message);
        }
    }

    async fn ask_metadata_service(&self, request: HttpRequest) -> Result<HttpResponse> {
        let mut backoff = Backoff::new(RETRIES);
        // Off a cloud machine nothing answers there, and waiting longer would not help.
        let mut search = Backoff::new(1);
        loop {
            let failure = match self.attempt(request.clone()).await {
                Ok(response) => {
                    self.has_metadata_service.store(true, Ordering::Relaxed);
                    return Ok(response);
                }
                Err(failure) => failure,
            };
            let is_known = self.has_metadata_service.load(Ordering::Relaxed);
            if !is_known && let Failure::Unreachable(error) = failure {
                search.after(error).await.map_err(|_| no_credentials())?;
                continue;
            }
            let error = failure.into_error();
            // AWS answers a machine that has no role with a token, and then with an empty list.
            let has_no_role = error.kind() == ErrorKind::NotFound
                && request.uri().path().ends_with("/security-credentials/");
            if has_no_role || (!is_known && error.kind() != ErrorKind::Network) {
                return Err(no_credentials());
            }
            backoff.after(errors::of_key_source("the metadata service", &error)).await?;
        }
    }

    async fn attempt(&self, request: HttpRequest) -> Result<HttpResponse, Failure> {
        // The caller resumes a range that breaks off. Any other body is small, and read here.
        let is_streamed = is_ranged(&request);
        let response = self.client.execute(request).await.map_err(Failure::of_connection)?;
        let status = response.status();
        if is_streamed && (status.is_success() || status == StatusCode::RANGE_NOT_SATISFIABLE) {
            return Ok(response);
        }
        let (head, body) = response.into_parts();
        let body = body.bytes().await;
        if status.is_success() {
            let body = body.map_err(Failure::of_connection)?;
            return Ok(HttpResponse::from_parts(head, body.into()));
        }
        let body = body.unwrap_or_default();
        if let Some(region) = errors::right_region(&head, &body) {
            self.connector.told_region.get_or_init(|| region);
        }
        let error = errors::of_status(status, &body);
        Err(match asked_pause(status, &head.headers) {
            Some(time) => Failure::Limited(error, time),
            None => Failure::Other(error),
        })
    }
}

fn is_ranged(request: &HttpRequest) -> bool {
    request.method() == Method::GET && request.headers().contains_key(header::RANGE)
}

impl Failure {
    fn of_connection(cause: HttpError) -> Self {
        let error = errors::of_connection(&cause);
        match cause.kind() {
            HttpErrorKind::Connect | HttpErrorKind::Timeout => Self::Unreachable(error),
            _ => Self::Other(error),
        }
    }

    fn into_error(self) -> Error {
        match self {
            Self::Unreachable(error) | Self::Limited(error, _) | Self::Other(error) => error,
        }
    }
}

#[async_trait]
impl HttpService for Transport {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        self.send(request).await.map_err(|error| HttpError::new(HttpErrorKind::Unknown, error))
    }
}
