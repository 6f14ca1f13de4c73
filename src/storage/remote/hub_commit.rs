//! The files in one commit of a dataset on the hub.
//!
//! The hub allows a few thousand requests to `resolve` in five minutes, and answers each with a redirect to
//! a signed address. So a file is resolved once, and its other ranges go to that address until it expires.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use http::header;
use object_store::client::HttpResponse;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use tokio::sync::OnceCell;
use tower_http::follow_redirect::RequestUri;

use super::backend::{Backend, Body, Listed};
use super::errors;
use super::site::{Client, body_from, header_text};
use crate::error::{ErrorKind, Result};
use crate::runtime::lock;

const IN_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// Where a file was last delivered from. It is locked while the hub is asked, so that only one range asks.
type Address = tokio::sync::Mutex<Option<String>>;

pub(super) struct HubCommit {
    client: Client,
    /// Sorted by key.
    files: OnceCell<Vec<Listed>>,
    addresses: Mutex<HashMap<String, Arc<Address>>>,
}

#[derive(Deserialize)]
struct TreeEntry {
    r#type: String,
    path: String,
    #[serde(default)]
    size: u64,
    oid: String,
}

impl HubCommit {
    pub fn new(client: Client) -> Self {
        Self { client, files: OnceCell::new(), addresses: Mutex::default() }
    }

    async fn files(&self) -> Result<&Vec<Listed>> {
        self.files.get_or_try_init(|| self.list()).await
    }

    async fn list(&self) -> Result<Vec<Listed>> {
        let mut files = Vec::new();
        let mut page = self.client.site.tree.clone();
        while let Some(url) = page {
            let response = self.client.get(&url, None).await?;
            page = next_page(&url, &response);
            let body = response.into_body().bytes().await;
            let body = body.map_err(|error| errors::of_connection(&error))?;
            let entries: Vec<TreeEntry> =
                serde_json::from_slice(&body).map_err(|_| errors::not_the_hub())?;
            for TreeEntry { r#type, path, size, oid } in entries {
                if r#type == "file" {
                    files.push(Listed { key: path, size, version: oid, has_ranges: true });
                }
            }
        }
        files.sort_unstable_by(|a, b| a.key.cmp(&b.key));
        Ok(files)
    }

    async fn download(&self, key: &str, range: Option<Range<u64>>) -> Result<HttpResponse> {
        let url = format!("{}/{}", self.client.site.base, utf8_percent_encode(key, IN_PATH));
        let address = lock(&self.addresses).entry(key.into()).or_default().clone();
        let mut refused = None;
        // The address that we hold, then a renewed one.
        for _ in 0..2 {
            let mut held = address.lock().await;
            if refused.is_some() && *held == refused {
                // Asked without a range, so that the signature is not for that range alone.
                *held = self.client.head(&url).await.ok().and_then(|answer| final_url(&answer));
            }
            let Some(known) = held.clone() else {
                let response = self.client.get(&url, range).await?;
                *held = final_url(&response);
                return Ok(response);
            };
            drop(held);
            match self.client.get(&known, range.clone()).await {
                Err(error) if error.kind() != ErrorKind::Network => refused = Some(known),
                answered => return answered,
            }
        }
        self.client.get(&url, range).await
    }
}

/// Where the redirects ended.
fn final_url(response: &HttpResponse) -> Option<String> {
    response.extensions().get::<RequestUri>().map(|url| url.0.to_string())
}

/// Only the link's query is taken, since a mirror's links can name the hub behind it.
fn next_page(url: &str, response: &HttpResponse) -> Option<String> {
    let links = header_text(response, header::LINK)?;
    let link = links.split('<').find(|link| link.contains("rel=\"next\""))?;
    let query = link.split_once('>')?.0.split_once('?')?.1;
    Some(format!("{}?{query}", url.split('?').next()?)).filter(|next| next != url)
}

#[async_trait]
impl Backend for HubCommit {
    async fn head(&self, key: &str) -> Result<Option<Listed>> {
        let files = self.files().await?;
        let found = files.binary_search_by(|file| file.key.as_str().cmp(key));
        Ok(found.ok().map(|index| files[index].clone()))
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
        let response = self.download(key, range.clone()).await?;
        Ok((body_from(response, range)?, None))
    }
}
