//! Requests to a web server or the hub.

use std::ops::Range;

use futures::{StreamExt, TryStreamExt};
use http::{Method, StatusCode, Uri, header};
use object_store::client::{HttpRequestBody, HttpResponse};
use object_store::{ClientConfigKey, ClientOptions};

use super::backend::Body;
use super::errors;
use super::keys::Keys;
use super::notices::Notices;
use super::retry::RETRIES;
use super::transport::{Connector, Transport, client_options};
use crate::error::{Error, Result};
use crate::storage::errors::changed;

#[derive(Clone)]
pub(in crate::storage) struct Site {
    /// A file's URL is this, a slash, its key and `query`.
    pub base: String,
    pub query: String,
    pub authorization: Option<String>,
    /// On the hub: the URL that lists the files. Keys are then names, not yet encoded.
    pub tree: Option<String>,
    pub retries: u32,
}

pub(super) struct Client {
    pub site: Site,
    transport: Transport,
}

impl Site {
    pub fn new(base: String) -> Self {
        Self { base, query: String::new(), authorization: None, tree: None, retries: RETRIES }
    }

    fn is_home_of(&self, url: &Uri) -> bool {
        let is_home =
            |base: Uri| base.scheme() == url.scheme() && base.authority() == url.authority();
        self.base.parse().is_ok_and(is_home)
    }
}

impl Client {
    pub fn new(site: Site, keys: &Keys, notices: &Notices) -> Result<Self> {
        let mut connector = Connector::new(notices);
        connector.retries = site.retries;
        let transport = connector
            .transport(&connection_options(keys))
            .map_err(|error| errors::of_setup(&error, keys))?;
        Ok(Self { site, transport })
    }

    pub async fn get(&self, url: &str, range: Option<Range<u64>>) -> Result<HttpResponse> {
        self.send(Method::GET, url, range).await
    }

    pub async fn head(&self, url: &str) -> Result<HttpResponse> {
        self.send(Method::HEAD, url, None).await
    }

    async fn send(
        &self,
        method: Method,
        url: &str,
        range: Option<Range<u64>>,
    ) -> Result<HttpResponse> {
        let malformed = || Error::argument("the URL or its token is malformed");
        let url =
            url.parse::<Uri>().ok().filter(|url| url.host().is_some()).ok_or_else(malformed)?;
        let mut request = http::Request::builder().method(method).uri(&url);
        if let Some(Range { start, end }) = range {
            let last = if end == u64::MAX { String::new() } else { (end - 1).to_string() };
            request = request.header(header::RANGE, format!("bytes={start}-{last}"));
        }
        // The token goes to no other host.
        if let Some(value) = &self.site.authorization
            && self.site.is_home_of(&url)
        {
            request = request.header(header::AUTHORIZATION, value);
        }
        let request = request.body(HttpRequestBody::empty()).map_err(|_| malformed())?;
        self.transport.send(request).await
    }
}

pub(super) fn header_text(response: &HttpResponse, name: header::HeaderName) -> Option<&str> {
    response.headers().get(name)?.to_str().ok()
}

/// An answer's bytes from the start of `range` on, even if the server sent the whole file.
pub(super) fn body_from(response: HttpResponse, range: Option<Range<u64>>) -> Result<Body> {
    let mut unwanted = match response.status() {
        StatusCode::RANGE_NOT_SATISFIABLE => return Err(changed()),
        StatusCode::PARTIAL_CONTENT => 0,
        _ => range.map_or(0, |range| range.start as usize),
    };
    let body = response.into_body().bytes_stream().map_err(|error| errors::of_connection(&error));
    let body = body.map_ok(move |piece| {
        let skipped = unwanted.min(piece.len());
        unwanted -= skipped;
        piece.slice(skipped..)
    });
    Ok(body.boxed())
}

/// The options for a web server, which has no keys but those of the connection.
fn connection_options(keys: &Keys) -> ClientOptions {
    let mut options = client_options();
    for (key, value) in keys {
        if let Ok(key) = key.parse::<ClientConfigKey>() {
            options = options.with_config(key, value);
        }
    }
    options
}
