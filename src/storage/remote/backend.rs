//! What every kind of remote store implements.

use std::ops::Range;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures::stream::BoxStream;
use object_store::MultipartUpload;

use crate::error::Result;

#[derive(Clone, Debug)]
pub(in crate::storage) struct Listed {
    pub key: String,
    pub size: u64,
    /// The ETag, or else the time of the last write.
    pub version: String,
    /// False for a web server that sends only whole files.
    pub has_ranges: bool,
}

pub(super) type Body = BoxStream<'static, Result<Bytes>>;

/// What a kind of store implements. Keys have no slash at either end.
#[async_trait]
pub(super) trait Backend: Send + Sync {
    async fn head(&self, key: &str) -> Result<Option<Listed>>;

    /// Every file below a folder.
    async fn walk(&self, folder: &str) -> Result<Vec<Listed>>;

    /// The files and folders in a folder.
    async fn names(&self, folder: &str) -> Result<Vec<String>>;

    /// Without `range`, the whole file. Also gives the version that the bytes are of, if it can change.
    async fn get(&self, key: &str, range: Option<Range<u64>>) -> Result<(Body, Option<String>)>;

    fn writable(&self) -> Option<&dyn Writable> {
        None
    }

    /// How long to wait for an answer. `None` if requests go through our transport, which times and retries them.
    fn patience(&self) -> Option<Duration> {
        None
    }
}

/// What a store that is not read-only implements too.
#[async_trait]
pub(super) trait Writable: Send + Sync {
    /// A whole file, in one request.
    async fn put(&self, key: &str, bytes: Bytes) -> Result<()>;

    async fn begin_upload(&self, key: &str) -> Result<Box<dyn MultipartUpload>>;

    async fn delete(&self, key: &str) -> Result<()>;
}
