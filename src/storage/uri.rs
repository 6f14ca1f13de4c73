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
        self.within(&root, key, || Ok((root.clone(), connect_bucket(root.clone(), self.context)?)))
            .at(&root)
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
            Ok((root, connect_site(site, self.context)?))
        })?;
        Ok(location.with_secret(user.is_some() || !query.is_empty()))
    }
}
