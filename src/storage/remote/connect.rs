//! From URLs to stores, each set up once.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use base64::Engine;

use super::bucket::Bucket;
use super::hub_commit::HubCommit;
use super::site::{Client, Site};
use super::store::{Object, Store};
use super::web::Web;
use crate::error::{At, Error, ErrorKind, Result};
use crate::runtime::{Context, lock};
use crate::storage::hub;
use crate::storage::location::Location;

const SCHEMES: &str = "s3, gs, az, hdfs, https and hf";

/// The stores of one call.
pub(crate) struct Stores<'a> {
    pub context: &'a Context,
    known: Mutex<HashMap<String, (String, Arc<Store>)>>,
}

impl<'a> Stores<'a> {
    pub fn new(context: &'a Context) -> Self {
        Self { context, known: Mutex::default() }
    }

    pub fn locate(&self, uri: &str) -> Result<Location> {
        let is_scheme =
            |scheme: &str| scheme.chars().all(|c| c.is_ascii_alphanumeric() || c == '+');
        let (scheme, rest) = match uri.split_once("://").filter(|(scheme, _)| is_scheme(scheme)) {
            None => return Location::local(uri),
            Some(("file", path)) => return Location::local(path),
            Some((scheme, rest)) => (scheme.to_lowercase(), rest),
        };
        let (authority, key) = rest.split_once('/').unwrap_or((rest, ""));
        let (root, key) = match &*scheme {
            "http" | "https" => return self.on_the_web(&scheme, rest),
            "hf" => return hub::dataset::locate(rest, None, self).map(|found| found.0),
            "s3" | "s3a" | "gs" | "az" | "abfs" | "abfss" | "hdfs" => {
                (format!("{scheme}://{authority}"), key)
            }
            _ => {
                return Err(Error::new(
                    ErrorKind::Unsupported,
                    format!("{scheme}:// is not supported; {SCHEMES} are"),
                ));
            }
        };
        // Azure alone has a use for the @.
        if authority.contains('@') && (authority.contains(':') || !scheme.starts_with("abfs"))
            || (scheme != "hdfs" && authority.contains(':'))
        {
            return Err(Error::argument(format!(
                "a {scheme}:// URL takes no keys or port (give them with storage)"
            )));
        }
        self.within(&root, key, || Ok((root.clone(), self.bucket(root.clone())?))).at(&root)
    }

    fn bucket(&self, root: String) -> Result<Arc<Store>> {
        let keys = self.context.storage.clone();
        Store::new(self.context, move |notices| {
            Ok(Arc::new(Bucket::connect(&root, &keys, notices)?))
        })
    }

    /// A user, a password and a query are kept out of the location's name.
    fn on_the_web(&self, scheme: &str, rest: &str) -> Result<Location> {
        let rest = rest.split('#').next().unwrap_or_default();
        let (rest, query) = rest.split_at(rest.find('?').unwrap_or(rest.len()));
        let (authority, key) = rest.split_once('/').unwrap_or((rest, ""));
        let (user, host) =
            authority.rsplit_once('@').map_or((None, authority), |(user, host)| (Some(user), host));
        let basic = |user: &str| {
            let plain: Vec<u8> = percent_encoding::percent_decode_str(user).collect();
            format!("Basic {}", base64::prelude::BASE64_STANDARD.encode(plain))
        };
        let root = format!("{scheme}://{host}");
        let site =
            Site { query: query.into(), authorization: user.map(basic), ..Site::new(root.clone()) };
        let location = self.within(&format!("{scheme}://{authority}{query}"), key, || {
            Ok((root, self.site(site)?))
        })?;
        Ok(location.with_secret(user.is_some() || !query.is_empty()))
    }

    pub(in crate::storage) fn site(&self, site: Site) -> Result<Arc<Store>> {
        let keys = self.context.storage.clone();
        Store::new(self.context, move |notices| {
            let client = Client::new(site.clone(), &keys, notices)?;
            Ok(match site.tree {
                Some(_) => Arc::new(HubCommit::new(client)),
                None => Arc::new(Web(client)),
            })
        })
    }

    /// A key in the store known as `name`. `connect` gives a new one, with the root that messages show.
    pub(in crate::storage) fn within(
        &self,
        name: &str,
        key: &str,
        connect: impl FnOnce() -> Result<(String, Arc<Store>)>,
    ) -> Result<Location> {
        let mut known = lock(&self.known);
        if !known.contains_key(name) {
            known.insert(name.into(), connect()?);
        }
        let (root, store) = &known[name];
        let key = key.trim_end_matches('/');
        let text = if key.is_empty() { root.clone() } else { format!("{root}/{key}") };
        Ok(Location::remote(text, Object { store: store.clone(), key: key.into() }))
    }
}
