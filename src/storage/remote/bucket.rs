//! S3, Google Cloud Storage, Azure and HDFS, through `object_store`.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures::{StreamExt, TryFutureExt, TryStreamExt};
use object_store::path::Path;
use object_store::{GetOptions, MultipartUpload, ObjectMeta, ObjectStore, ObjectStoreExt};

use super::aws::{self, Relocation};
use super::backend::{Backend, Body, Listed, Writable};
use super::keys::{Keys, given};
use super::notices::Notices;
use super::retry::within;
use super::transport::Connector;
use super::{azure, errors, google};
use crate::error::{Error, ErrorKind, Result};
use crate::storage::names::UNFINISHED;

type Client = Arc<dyn ObjectStore>;

pub(super) struct Bucket {
    client: Client,
    /// Only S3 sends its clients to another region.
    relocation: Option<Relocation>,
    /// The client for that region.
    relocated: OnceLock<Client>,
    patience: Option<Duration>,
}

impl Bucket {
    /// `root` is `scheme://bucket`.
    pub fn connect(root: &str, keys: &Keys, notices: &Notices) -> Result<Self> {
        let connector = Connector::new(notices);
        match root.split(':').next().unwrap_or_default() {
            "s3" | "s3a" => {
                let (client, relocation) = aws::connect(root, keys, connector)?;
                Ok(Self { relocation: Some(relocation), ..Self::of(client) })
            }
            "gs" => google::connect(root, keys, connector).map(Self::of),
            "hdfs" => Self::on_hdfs(root, keys),
            _ => azure::connect(root, keys, connector).map(Self::of),
        }
    }

    fn of(client: impl ObjectStore) -> Self {
        Self {
            client: Arc::new(client),
            relocation: None,
            relocated: OnceLock::new(),
            patience: None,
        }
    }

    fn on_hdfs(root: &str, keys: &Keys) -> Result<Self> {
        let mut builder = hdfs_native_object_store::HdfsObjectStoreBuilder::new()
            .with_config(keys.iter().cloned())
            .with_io_runtime(tokio::runtime::Handle::current());
        if root != "hdfs://" {
            builder = builder.with_url(root);
        }
        let client = builder.build().map_err(|error| errors::of_setup(&error, keys))?;
        // The HDFS client waits for ever on a connection that was closed during a call.
        let timeout = given(keys, "ipc.client.rpc-timeout.ms").and_then(|ms| ms.parse().ok());
        let patience = Duration::from_millis(timeout.filter(|ms| *ms > 0).unwrap_or(120_000));
        Ok(Self { patience: Some(patience), ..Self::of(client) })
    }

    /// Makes a request, and again in the bucket's own region if the answer names one.
    async fn request<T, F: Future<Output = Result<T>>>(
        &self,
        key: &str,
        attempt: impl Fn(Client, Path) -> F,
    ) -> Result<T> {
        let path = path(key)?;
        if let Some(client) = self.relocated.get() {
            return attempt(client.clone(), path).await;
        }
        let error = match attempt(self.client.clone(), path.clone()).await {
            Err(error) => error,
            done => return done,
        };
        match self.relocate()? {
            Some(client) => attempt(client, path).await,
            None => Err(error),
        }
    }

    fn relocate(&self) -> Result<Option<Client>> {
        if let Some(relocation) = &self.relocation
            && self.relocated.get().is_none()
            && let Some(client) = relocation.client()?
        {
            self.relocated.get_or_init(|| Arc::new(client));
        }
        Ok(self.relocated.get().cloned())
    }

    async fn list(&self, client: Client, folder: Path) -> Result<Vec<Listed>> {
        let mut all = client.list(Some(&folder)).map_err(errors::of_store);
        let mut files = Vec::new();
        while let Some(meta) = within(self.patience, all.try_next()).await? {
            files.push(listed(meta));
        }
        Ok(files)
    }
}

fn path(key: &str) -> Result<Path> {
    Path::parse(key).map_err(|_| {
        Error::argument(
            "a remote path cannot hold an empty name, a dot alone or a control character",
        )
    })
}

fn listed(meta: ObjectMeta) -> Listed {
    let version = meta.e_tag.map_or_else(
        || meta.last_modified.timestamp().to_string(),
        |tag| tag.trim_matches('"').into(),
    );
    Listed { key: meta.location.into(), size: meta.size, version, has_ranges: true }
}

#[async_trait]
impl Backend for Bucket {
    async fn head(&self, key: &str) -> Result<Option<Listed>> {
        if key.is_empty() {
            return Ok(None);
        }
        let head = |client: Client, path| async move {
            client.head(&path).await.map_err(errors::of_store)
        };
        let mut meta = self.request(key, head).await;
        // The refusal of a HEAD has no body in which to name the right region. That of a listing has.
        if self.relocation.is_some() && meta.as_ref().is_err_and(|e| e.kind() == ErrorKind::Io) {
            meta = self.names(key).and_then(|_| self.request(key, head)).await;
        }
        match meta {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            meta => Ok(Some(listed(meta?))),
        }
    }

    async fn walk(&self, folder: &str) -> Result<Vec<Listed>> {
        let mut files = self.request(folder, |client, path| self.list(client, path)).await?;
        let folders: HashSet<String> = files
            .iter()
            .flat_map(|file| file.key.match_indices('/').map(|(at, _)| file.key[..at].to_owned()))
            .collect();
        // Consoles mark a folder with an empty object.
        let marks_folder = |file: &Listed| {
            file.size == 0 && (folders.contains(&file.key) || file.key.ends_with("$folder$"))
        };
        files.retain(|file| file.key != folder && !marks_folder(file));
        Ok(files)
    }

    async fn names(&self, folder: &str) -> Result<Vec<String>> {
        let list = |client: Client, path| async move {
            client.list_with_delimiter(Some(&path)).await.map_err(errors::of_store)
        };
        let found = self.request(folder, list).await?;
        let mut paths: Vec<Path> = found.objects.into_iter().map(|meta| meta.location).collect();
        for child in found.common_prefixes {
            // Stores with real folders keep an emptied one, which must not pass for a running job.
            let is_marker = child.filename().is_some_and(|name| name.starts_with(UNFINISHED));
            if !is_marker || !self.walk(child.as_ref()).await?.is_empty() {
                paths.push(child);
            }
        }
        Ok(paths
            .iter()
            .filter(|path| path.as_ref() != folder)
            .filter_map(|path| path.filename().map(Into::into))
            .collect())
    }

    async fn get(&self, key: &str, range: Option<Range<u64>>) -> Result<(Body, Option<String>)> {
        let options = &GetOptions { range: range.map(Into::into), ..GetOptions::default() };
        let get = |client: Client, path| async move {
            client.get_opts(&path, options.clone()).await.map_err(errors::of_store)
        };
        let got = self.request(key, get).await?;
        let version = listed(got.meta.clone()).version;
        Ok((got.into_stream().map_err(errors::of_store).boxed(), Some(version)))
    }

    fn writable(&self) -> Option<&dyn Writable> {
        Some(self)
    }

    fn patience(&self) -> Option<Duration> {
        self.patience
    }
}

#[async_trait]
impl Writable for Bucket {
    async fn put(&self, key: &str, bytes: Bytes) -> Result<()> {
        let bytes = &bytes;
        let put = |client: Client, path| async move {
            client.put(&path, bytes.clone().into()).await.map_err(errors::of_store)
        };
        self.request(key, put).await.map(drop)
    }

    async fn begin_upload(&self, key: &str) -> Result<Box<dyn MultipartUpload>> {
        let begin = |client: Client, path| async move {
            client.put_multipart(&path).await.map_err(errors::of_store)
        };
        self.request(key, begin).await
    }

    async fn delete(&self, key: &str) -> Result<()> {
        let delete = |client: Client, path| async move {
            client.delete(&path).await.map_err(errors::of_store)
        };
        self.request(key, delete).await
    }
}
