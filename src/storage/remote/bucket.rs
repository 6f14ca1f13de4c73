//! S3, Google Cloud Storage, Azure and HDFS, through `object_store`.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt};
use object_store::azure::MicrosoftAzureBuilder;
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::path::Path;
use object_store::{GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt};

use super::keys::{Keys, parse_key, variables};
use super::retry::{retry_config, within};
use super::transport::{Connector, client_options};
use super::{Backend, Body, Listed, aws, errors};
use crate::error::{Error, ErrorKind, Result};
use crate::storage::UNFINISHED;

struct Bucket {
    store: Box<dyn ObjectStore>,
    patience: Option<Duration>,
}

/// `root` is `scheme://bucket`.
pub(super) fn connect(root: &str, keys: &Keys) -> Result<Arc<dyn Backend>> {
    let refused = |error| errors::of_setup(&error, keys.iter().map(|(_, value)| &**value));
    macro_rules! cloud {
        ($builder:ty, $prefix:literal) => {{
            let builder =
                <$builder>::new().with_client_options(client_options()).with_retry(retry_config());
            let mut builder = builder.with_url(root).with_http_connector(Connector);
            for (key, value) in
                variables($prefix).filter_map(|(key, value)| Some((key.parse().ok()?, value)))
            {
                builder = builder.with_config(key, value);
            }
            for (key, value) in keys {
                builder = builder.with_config(parse_key(key)?, value);
            }
            Box::new(builder.build().map_err(refused)?)
        }};
    }
    let scheme = root.split(':').next().unwrap_or_default();
    let store: Box<dyn ObjectStore> = match scheme {
        "s3" | "s3a" => Box::new(aws::builder(root, keys)?.build().map_err(refused)?),
        "gs" => cloud!(GoogleCloudStorageBuilder, "GOOGLE_"),
        "hdfs" => {
            let builder = hdfs_native_object_store::HdfsObjectStoreBuilder::new();
            let builder = if root == "hdfs://" { builder } else { builder.with_url(root) };
            let builder = builder
                .with_config(keys.iter().cloned())
                .with_io_runtime(tokio::runtime::Handle::current());
            Box::new(builder.build().map_err(refused)?)
        }
        _ => cloud!(MicrosoftAzureBuilder, "AZURE_"),
    };
    // The HDFS client waits for ever on a connection that was closed during a call.
    let timeout = keys
        .iter()
        .find(|(key, _)| key == "ipc.client.rpc-timeout.ms")
        .and_then(|(_, value)| value.parse().ok());
    let patience = (scheme == "hdfs")
        .then(|| Duration::from_millis(timeout.filter(|ms| *ms > 0).unwrap_or(120_000)));
    Ok(Arc::new(Bucket { store, patience }))
}

pub(super) fn path(key: &str) -> Result<Path> {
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
        match self.store.head(&path(key)?).await.map_err(errors::of_store) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            meta => Ok(Some(listed(meta?))),
        }
    }

    async fn walk(&self, folder: &str) -> Result<Vec<Listed>> {
        let (mut all, mut files) =
            (self.store.list(Some(&path(folder)?)).map_err(errors::of_store), Vec::new());
        while let Some(meta) = within(self.patience, all.try_next()).await? {
            files.push(listed(meta));
        }
        // Consoles mark a folder with an empty object.
        let folders = files
            .iter()
            .flat_map(|file| file.key.match_indices('/').map(|(at, _)| file.key[..at].to_owned()));
        let folders: std::collections::HashSet<String> = folders.collect();
        files.retain(|file| {
            file.key != folder
                && (file.size > 0
                    || !(folders.contains(&file.key) || file.key.ends_with("$folder$")))
        });
        Ok(files)
    }

    async fn names(&self, folder: &str) -> Result<Vec<String>> {
        let found =
            self.store.list_with_delimiter(Some(&path(folder)?)).await.map_err(errors::of_store)?;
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
        let options = GetOptions { range: range.map(Into::into), ..GetOptions::default() };
        let got = self.store.get_opts(&path(key)?, options).await.map_err(errors::of_store)?;
        let version = listed(got.meta.clone()).version;
        Ok((got.into_stream().map_err(errors::of_store).boxed(), Some(version)))
    }

    fn writable(&self) -> Option<&dyn ObjectStore> {
        Some(&*self.store)
    }

    fn patience(&self) -> Option<Duration> {
        self.patience
    }
}
