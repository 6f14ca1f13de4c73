//! Stores across the network. Calls block; the requests run on a runtime that the store owns.

mod aws;
mod azure;
mod bucket;
mod connect;
mod errors;
mod google;
mod hub_commit;
mod keys;
mod notices;
mod prefetch;
mod rate_limit;
mod reactor;
mod renewing;
mod retry;
mod site;
mod store;
mod transport;
mod upload;
mod web;

use std::ops::Range;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
pub(crate) use connect::Stores;
use futures::stream::BoxStream;
pub(super) use keys::{given, is_true};
pub(super) use prefetch::Prefetch;
pub(super) use site::Site;
pub(super) use store::{Object, Store};
pub(super) use upload::Upload;

use crate::error::Result;

#[derive(Clone, Debug)]
pub(super) struct Listed {
    pub key: String,
    pub size: u64,
    /// The ETag, or else the time of the last write.
    pub version: String,
    /// False for a web server that sends only whole files.
    pub has_ranges: bool,
}

type Body = BoxStream<'static, Result<Bytes>>;

/// What a kind of store implements. Keys have no slash at either end.
#[async_trait]
trait Backend: Send + Sync {
    async fn head(&self, key: &str) -> Result<Option<Listed>>;

    /// Every file below a folder.
    async fn walk(&self, folder: &str) -> Result<Vec<Listed>>;

    /// The files and folders in a folder.
    async fn names(&self, folder: &str) -> Result<Vec<String>>;

    /// Without `range`, the whole file. Also gives the version that the bytes are of, if it can change.
    async fn get(&self, key: &str, range: Option<Range<u64>>) -> Result<(Body, Option<String>)>;

    fn writable(&self) -> Option<&bucket::Bucket> {
        None
    }

    /// How long to wait for an answer. `None` if requests go through our transport, which times and retries them.
    fn patience(&self) -> Option<Duration> {
        None
    }
}
