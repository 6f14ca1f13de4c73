//! The HTTP layer under every store: it retries passing faults, and turns refusals into our errors.

use async_trait::async_trait;
use http::{Method, StatusCode, header};
use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
    ReqwestConnector,
};

use super::errors;
use super::retry::{Backoff, RETRIES};
use crate::error::{Error, ErrorKind, Result};

/// One of these marks a request to a cloud's metadata service, the last place to look for keys.
const METADATA_HEADERS: [&str; 3] =
    ["x-aws-ec2-metadata-token-ttl-seconds", "metadata-flavor", "metadata"];

#[derive(Debug)]
pub(super) struct Transport {
    client: HttpClient,
    retries: u32,
}

#[derive(Debug)]
pub(super) struct Connector;

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(Transport::new(options, RETRIES)?))
    }
}

pub(super) fn client_options() -> ClientOptions {
    // A large range on a slow line takes any time, so only silence counts.
    let options = ClientOptions::new().with_allow_http(true).with_timeout_disabled();
    let options = options.with_user_agent(http::HeaderValue::from_static(concat!(
        "stook/",
        env!("CARGO_PKG_VERSION")
    )));
    options.with_config(object_store::ClientConfigKey::ReadTimeout, "120s")
}

pub(super) fn no_credentials() -> Error {
    Error::new(
        ErrorKind::PermissionDenied,
        "no credentials were found (set the store's usual variables, or storage anonymous=true)",
    )
}

impl Transport {
    pub fn new(options: &ClientOptions, retries: u32) -> object_store::Result<Self> {
        Ok(Self { client: ReqwestConnector::default().connect(options)?, retries })
    }

    pub async fn send(&self, request: HttpRequest) -> Result<HttpResponse> {
        if METADATA_HEADERS.iter().any(|name| request.headers().contains_key(*name)) {
            // Off a cloud machine nothing answers there, and waiting longer would not help.
            return Backoff::new(1)
                .run(|| self.attempt(request.clone()))
                .await
                .map_err(|_| no_credentials());
        }
        Backoff::new(self.retries).run(|| self.attempt(request.clone())).await
    }

    async fn attempt(&self, request: HttpRequest) -> Result<HttpResponse> {
        // The caller resumes a range that breaks off. Any other body is small, and read here.
        let is_streamed =
            request.method() == Method::GET && request.headers().contains_key(header::RANGE);
        let response =
            self.client.execute(request).await.map_err(|error| errors::of_connection(&error))?;
        let status = response.status();
        if is_streamed && (status.is_success() || status == StatusCode::RANGE_NOT_SATISFIABLE) {
            return Ok(response);
        }
        let (head, body) = response.into_parts();
        match body.bytes().await {
            Ok(body) if status.is_success() => Ok(HttpResponse::from_parts(head, body.into())),
            Err(error) if status.is_success() => Err(errors::of_connection(&error)),
            body => Err(errors::of_status(status, &body.unwrap_or_default())),
        }
    }
}

#[async_trait]
impl HttpService for Transport {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        self.send(request).await.map_err(|error| HttpError::new(HttpErrorKind::Unknown, error))
    }
}
