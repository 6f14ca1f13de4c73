//! From a path or URL, as a user writes it, to a location.

use base64::Engine;

use super::hub;
use super::location::Location;
use super::remote::{Site, connect_bucket, connect_site};
use super::stores::Stores;
use crate::error::{At, Error, ErrorKind, Result};
use crate::runtime::Context;

const SCHEMES: &str = "s3, gs, az, hdfs, https and hf";

impl Location {
    /// For several, [`Stores`] shares the connections.
    pub fn parse(uri: &str, context: &Context) -> Result<Self> {
        Stores::new(context).locate(uri)
    }
}

impl Stores<'_> {
    pub fn locate(&self, uri: &str) -> Result<Location> {
        let (scheme, rest) = match uri.split_once("://").filter(|(scheme, _)| is_scheme(scheme)) {
            None => return Location::local(uri),
            Some(("file", path)) => return Location::local(path),
            Some((scheme, rest)) => (scheme.to_lowercase(), rest),
        };
        match &*scheme {
            "http" | "https" => self.on_the_web(&scheme, rest),
            "hf" => hub::dataset::locate(rest, None, self).map(|(location, _)| location),
            "s3" | "s3a" | "gs" | "az" | "abfs" | "abfss" | "hdfs" => self.in_bucket(&scheme, rest),
            _ => Err(Error::new(
                ErrorKind::Unsupported,
                format!("{scheme}:// is not supported; {SCHEMES} are"),
            )),
        }
    }

    fn in_bucket(&self, scheme: &str, rest: &str) -> Result<Location> {
        let (authority, key) = rest.split_once('/').unwrap_or((rest, ""));
        let has_at = authority.contains('@');
        let has_colon = authority.contains(':');
        let is_allowed = match scheme {
            // container@account
            "abfs" | "abfss" => !has_colon,
            // host:port
            "hdfs" => !has_at,
            _ => !has_at && !has_colon,
        };
        if !is_allowed {
            return Err(Error::argument(format!(
                "a {scheme}:// URL takes no keys or port (give them with storage)"
            )));
        }
        let root = format!("{scheme}://{authority}");
        let connect = || Ok((root.clone(), connect_bucket(root.clone(), self.context)?));
        self.within(&root, key, connect).at(&root)
    }

    /// A user, a password and a query are kept out of the location's name.
    fn on_the_web(&self, scheme: &str, rest: &str) -> Result<Location> {
        let rest = rest.split('#').next().unwrap_or_default();
        let (rest, query) = rest.split_at(rest.find('?').unwrap_or(rest.len()));
        let (authority, key) = rest.split_once('/').unwrap_or((rest, ""));
        let (user, host) = match authority.rsplit_once('@') {
            Some((user, host)) => (Some(user), host),
            None => (None, authority),
        };
        let root = format!("{scheme}://{host}");
        let site = Site {
            query: query.into(),
            authorization: user.map(basic_authorization),
            ..Site::new(root.clone())
        };
        let location = self.within(&format!("{scheme}://{authority}{query}"), key, || {
            Ok((root, connect_site(site, self.context)?))
        })?;
        Ok(location.with_secret(user.is_some() || !query.is_empty()))
    }
}

fn is_scheme(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || c == '+')
}

/// The header's value for a URL's `user:password`.
fn basic_authorization(user: &str) -> String {
    let plain: Vec<u8> = percent_encoding::percent_decode_str(user).collect();
    format!("Basic {}", base64::prelude::BASE64_STANDARD.encode(plain))
}
