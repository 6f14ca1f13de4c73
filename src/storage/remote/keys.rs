//! A store's settings, from the `storage` option and the environment.

use std::collections::HashMap;
use std::hash::Hash;
use std::str::FromStr;

use crate::error::{Error, Result};

/// The `storage` option.
pub(super) type Keys = [(String, String)];

/// The settings from one source, under a store's own type of key.
pub(super) type Layer<K> = HashMap<K, String>;

pub(in crate::storage) fn given<'a>(keys: &'a Keys, name: &str) -> Option<&'a str> {
    keys.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
}

/// From the option, but for the keys that the caller reads itself.
pub(super) fn option_layer<K: FromStr + Eq + Hash>(keys: &Keys, but: &[&str]) -> Result<Layer<K>> {
    let others = keys.iter().filter(|(key, _)| !but.contains(&key.as_str()));
    others.map(|(key, value)| Ok((parse_key(key)?, value.clone()))).collect()
}

/// From the variables that start so.
pub(super) fn environment_layer<K: FromStr + Eq + Hash>(prefix: &str) -> Layer<K> {
    std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .filter(|(name, value)| name.starts_with(prefix) && !value.is_empty())
        .filter_map(|(name, value)| Some((name.to_lowercase().parse().ok()?, value)))
        .collect()
}

pub(super) fn has_any<K: Eq + Hash>(layer: &Layer<K>, keys: &[K]) -> bool {
    keys.iter().any(|key| layer.contains_key(key))
}

/// Later layers win. Of the `rivals`, only those of the last layer that has one are kept.
pub(super) fn merge<K: Eq + Hash>(
    layers: impl IntoIterator<Item = Layer<K>>,
    rivals: &[K],
) -> Layer<K> {
    let mut merged = Layer::new();
    for layer in layers {
        if has_any(&layer, rivals) {
            merged.retain(|key, _| !rivals.contains(key));
        }
        merged.extend(layer);
    }
    merged
}

pub(in crate::storage) fn is_true(value: Option<&String>) -> bool {
    value.is_some_and(|value| ["1", "true", "on", "yes", "y"].contains(&&*value.to_lowercase()))
}

fn parse_key<K: FromStr>(key: &str) -> Result<K> {
    let known = if key == "anonymous" { "skip_signature".into() } else { key.to_lowercase() };
    known.parse().map_err(|_| {
        Error::argument(format!(
            "option storage: this store has no key {key:?} (see docs/storage.md)"
        ))
    })
}
