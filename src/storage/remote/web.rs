//! Read-only files on a web server, which cannot list them.

use std::ops::Range;

use async_trait::async_trait;
use http::{StatusCode, header};
use object_store::client::HttpResponse;

use super::backend::{Backend, Body, Listed};
use super::site::{Client, body_from, header_text};
use crate::error::{ErrorKind, Result};

pub(super) struct Web(pub Client);

impl Web {
    async fn request(&self, key: &str, range: Option<Range<u64>>) -> Result<HttpResponse> {
        let site = &self.0.site;
        let url = format!("{}/{}{}", site.base, key.replace(' ', "%20"), site.query);
        self.0.get(&url, range).await
    }
}

fn version(response: &HttpResponse) -> String {
    let tag = header_text(response, header::ETAG).or(header_text(response, header::LAST_MODIFIED));
    tag.unwrap_or_default().trim_start_matches("W/").trim_matches('"').into()
}

#[async_trait]
impl Backend for Web {
    async fn head(&self, key: &str) -> Result<Option<Listed>> {
        // Not HEAD, which a signed URL does not allow.
        let response = match self.request(key, Some(0..1)).await {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            response => response?,
        };
        let size = match response.status() {
            StatusCode::RANGE_NOT_SATISFIABLE => Some("0"),
            StatusCode::PARTIAL_CONTENT => header_text(&response, header::CONTENT_RANGE)
                .and_then(|range| range.rsplit('/').next()),
            _ => header_text(&response, header::CONTENT_LENGTH),
        };
        let size = size.and_then(|size| size.parse().ok());
        let knows_ranges = [StatusCode::RANGE_NOT_SATISFIABLE, StatusCode::PARTIAL_CONTENT]
            .contains(&response.status());
        Ok(Some(Listed {
            key: key.into(),
            size: size.unwrap_or(u64::MAX),
            version: version(&response),
            has_ranges: knows_ranges && size.is_some(),
        }))
    }

    async fn walk(&self, _folder: &str) -> Result<Vec<Listed>> {
        Ok(Vec::new())
    }

    async fn names(&self, _folder: &str) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    async fn get(&self, key: &str, range: Option<Range<u64>>) -> Result<(Body, Option<String>)> {
        let response = self.request(key, range.clone()).await?;
        let version = version(&response);
        Ok((body_from(response, range)?, Some(version)))
    }
}
