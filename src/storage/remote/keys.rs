//! A store's settings, from the `storage` option and the environment.

use object_store::ClientConfigKey;

use super::transport::client_options;
use crate::error::{Error, Result};

/// The `storage` option.
pub(super) type Keys = [(String, String)];

/// The environment's variables that start so, with their names in lower case.
pub(super) fn variables(prefix: &str) -> impl Iterator<Item = (String, String)> {
    let all = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    all.filter(move |(name, value)| name.starts_with(prefix) && !value.is_empty())
        .map(|(name, value)| (name.to_lowercase(), value))
}

pub(super) fn parse_key<K: std::str::FromStr>(key: &str) -> Result<K> {
    let known = if key == "anonymous" { "skip_signature".into() } else { key.to_lowercase() };
    known.parse().map_err(|_| {
        Error::argument(format!(
            "option storage: this store has no key {key:?} (see docs/storage.md)"
        ))
    })
}

/// The options for a web server, which has no keys but those of the connection.
pub(super) fn connection_options(keys: &Keys) -> object_store::ClientOptions {
    let known =
        keys.iter().filter_map(|(key, value)| Some((key.parse::<ClientConfigKey>().ok()?, value)));
    known.fold(client_options(), |options, (key, value)| options.with_config(key, value))
}
