//! Read-only files on a web server, or in one commit of a dataset on the hub.

use std::ops::Range;
use std::sync::Arc;

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt};
use http::{StatusCode, header};
use object_store::ObjectStore;
use object_store::client::{HttpRequestBody, HttpResponse};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use tokio::sync::OnceCell;

use super::keys::{Keys, connection_options};
use super::transport::Transport;
use super::{Backend, Body, Listed, errors};
use crate::error::{Error, ErrorKind, Result};

const IN_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.').remove(b'~');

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

struct Web {
    site: Site,
    transport: Transport,
    files: OnceCell<Vec<Listed>>,
}

#[derive(Deserialize)]
struct TreeEntry {
    r#type: String,
    path: String,
    #[serde(default)]
    size: u64,
    oid: String,
}

impl Site {
    pub fn new(base: String) -> Self {
        Self {
            base,
            query: String::new(),
            authorization: None,
            tree: None,
            retries: super::retry::RETRIES,
        }
    }

    pub(super) fn connect(&self, keys: &Keys) -> Result<Arc<dyn Backend>> {
        let transport = Transport::new(&connection_options(keys), self.retries);
        let transport = transport
            .map_err(|error| errors::of_setup(&error, keys.iter().map(|(_, value)| &**value)))?;
        Ok(Arc::new(Web { site: self.clone(), transport, files: OnceCell::new() }))
    }
}

fn text(response: &HttpResponse, name: header::HeaderName) -> Option<&str> {
    response.headers().get(name)?.to_str().ok()
}

fn version(response: &HttpResponse) -> String {
    let tag = text(response, header::ETAG).or(text(response, header::LAST_MODIFIED));
    tag.unwrap_or_default().trim_start_matches("W/").trim_matches('"').into()
}

impl Web {
    async fn request(&self, url: &str, range: Option<Range<u64>>) -> Result<HttpResponse> {
        let mut request = http::Request::get(url);
        if let Some(Range { start, end }) = range {
            let last = if end == u64::MAX { String::new() } else { (end - 1).to_string() };
            request = request.header(header::RANGE, format!("bytes={start}-{last}"));
        }
        if let Some(value) = &self.site.authorization {
            request = request.header(header::AUTHORIZATION, value);
        }
        let request = request
            .body(HttpRequestBody::empty())
            .ok()
            .filter(|request| request.uri().host().is_some());
        self.transport
            .send(request.ok_or_else(|| Error::argument("the URL or its token is malformed"))?)
            .await
    }

    fn url(&self, key: &str) -> String {
        let key = if self.site.tree.is_some() {
            utf8_percent_encode(key, IN_PATH).to_string()
        } else {
            key.replace(' ', "%20")
        };
        format!("{}/{key}{}", self.site.base, self.site.query)
    }

    /// None on a plain web server, which cannot list.
    async fn files(&self) -> Result<&Vec<Listed>> {
        let list = || async {
            let (mut files, mut page) = (Vec::new(), self.site.tree.clone());
            while let Some(url) = page {
                let response = self.request(&url, None).await?;
                page = next_page(&url, &response);
                let body = response
                    .into_body()
                    .bytes()
                    .await
                    .map_err(|error| errors::of_connection(&error))?;
                let entries: Vec<TreeEntry> = serde_json::from_slice(&body)
                    .map_err(|_| crate::storage::hub::not_the_hub())?;
                let listed = |entry: TreeEntry| Listed {
                    key: entry.path,
                    size: entry.size,
                    version: entry.oid,
                    has_ranges: true,
                };
                files
                    .extend(entries.into_iter().filter(|entry| entry.r#type == "file").map(listed));
            }
            Ok(files)
        };
        self.files.get_or_try_init(list).await
    }
}

/// Only the link's query is taken, so that the token goes to no other host.
fn next_page(url: &str, response: &HttpResponse) -> Option<String> {
    let link =
        text(response, header::LINK)?.split('<').find(|link| link.contains("rel=\"next\""))?;
    let query = link.split_once('>')?.0.split_once('?')?.1;
    Some(format!("{}?{query}", url.split('?').next()?)).filter(|next| next != url)
}

#[async_trait]
impl Backend for Web {
    async fn head(&self, key: &str) -> Result<Option<Listed>> {
        if self.site.tree.is_some() {
            return Ok(self.files().await?.iter().find(|file| file.key == key).cloned());
        }
        // Not HEAD, which a signed URL does not allow.
        let response = match self.request(&self.url(key), Some(0..1)).await {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            response => response?,
        };
        let total =
            text(&response, header::CONTENT_RANGE).and_then(|range| range.rsplit('/').next());
        let (size, has_ranges) = match response.status() {
            StatusCode::RANGE_NOT_SATISFIABLE => (Some(0), true),
            StatusCode::PARTIAL_CONTENT => (total.and_then(|size| size.parse().ok()), true),
            _ => {
                (text(&response, header::CONTENT_LENGTH).and_then(|size| size.parse().ok()), false)
            }
        };
        let (size, has_ranges) = (size.unwrap_or(u64::MAX), has_ranges && size.is_some());
        Ok(Some(Listed { key: key.into(), size, version: version(&response), has_ranges }))
    }

    async fn walk(&self, folder: &str) -> Result<Vec<Listed>> {
        let is_below = |file: &&Listed| {
            folder.is_empty()
                || file.key.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/'))
        };
        Ok(self.files().await?.iter().filter(is_below).cloned().collect())
    }

    async fn names(&self, folder: &str) -> Result<Vec<String>> {
        let name = |file: &Listed| {
            file.key[folder.len()..].trim_start_matches('/').split('/').next().map(Into::into)
        };
        Ok(self.walk(folder).await?.iter().filter_map(name).collect())
    }

    async fn get(&self, key: &str, range: Option<Range<u64>>) -> Result<(Body, Option<String>)> {
        let response = self.request(&self.url(key), range.clone()).await?;
        let mut unwanted = match response.status() {
            StatusCode::RANGE_NOT_SATISFIABLE => return Err(crate::storage::file::changed()),
            StatusCode::PARTIAL_CONTENT => 0,
            _ => range.map_or(0, |range| range.start as usize),
        };
        let version = self.site.tree.is_none().then(|| version(&response));
        let body =
            response.into_body().bytes_stream().map_err(|error| errors::of_connection(&error));
        let body = body.map_ok(move |piece| {
            let skipped = unwanted.min(piece.len());
            unwanted -= skipped;
            piece.slice(skipped..)
        });
        Ok((body.boxed(), version))
    }

    fn writable(&self) -> Option<&dyn ObjectStore> {
        None
    }
}
