//! S3's settings: the `storage` option, then the AWS variables, then the profile.

use std::collections::HashMap;
use std::path::PathBuf;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key};

use super::keys::{Keys, parse_key, variables};
use super::retry::retry_config;
use super::transport::{Connector, client_options, no_credentials};
use crate::error::{Error, ErrorKind, Result};
use crate::storage::variable;

const CREDENTIALS: [Key; 3] = [Key::AccessKeyId, Key::SecretAccessKey, Key::Token];

type Layer = HashMap<Key, String>;

pub(super) fn builder(root: &str, keys: &Keys) -> Result<AmazonS3Builder> {
    let named = keys.iter().find(|(key, _)| key == "profile").map(|(_, name)| name.clone());
    let given = keys
        .iter()
        .filter(|(key, _)| key != "profile")
        .map(|(key, value)| Ok((parse_key(key)?, value.clone())));
    let given: Layer = given.collect::<Result<_>>()?;
    let environment: Layer =
        variables("AWS_").filter_map(|(key, value)| Some((key.parse().ok()?, value))).collect();
    let profile = profile(named.clone().or_else(|| variable("AWS_PROFILE")))?;
    let saved: Layer = profile
        .iter()
        .filter_map(|(key, value)| Some((key.parse().ok()?, value.clone())))
        .collect();
    let settings = merge(if named.is_some() {
        [environment, saved, given]
    } else {
        [saved, environment, given]
    });

    let is_anonymous =
        settings.get(&Key::SkipSignature).is_some_and(|value| value.eq_ignore_ascii_case("true"));
    let sources = [
        Key::AccessKeyId,
        Key::WebIdentityTokenFile,
        Key::ContainerCredentialsRelativeUri,
        Key::ContainerCredentialsFullUri,
    ];
    if !is_anonymous && !sources.iter().any(|key| settings.contains_key(key)) {
        // Going on would quietly use the machine's own role instead.
        if let Some(way) = ["role_arn", "sso_session", "sso_start_url", "credential_process"]
            .iter()
            .find(|key| profile.contains_key(**key))
        {
            let cure =
                "set the variables that `aws configure export-credentials --format env` prints";
            return Err(Error::new(
                ErrorKind::Unsupported,
                format!("the AWS profile gets its keys by {way} ({cure})"),
            ));
        }
        if variable("AWS_EC2_METADATA_DISABLED")
            .is_some_and(|value| value.eq_ignore_ascii_case("true"))
        {
            return Err(no_credentials());
        }
    }
    // Reading the system's certificates takes as long as a request.
    let is_plain = settings.get(&Key::Endpoint).is_some_and(|url| url.starts_with("http://"));
    let needs_no_tls = is_plain && (is_anonymous || settings.contains_key(&Key::AccessKeyId));
    let options = client_options().with_no_system_certificates(needs_no_tls);
    if let Some(url) = settings.get(&Key::Endpoint).filter(|_| !is_plain)
        && !url.starts_with("https://")
    {
        return Err(Error::argument("the S3 endpoint must start with http:// or https://"));
    }
    let builder = AmazonS3Builder::new()
        .with_url(root)
        .with_client_options(options)
        .with_retry(retry_config());
    // Not every store that speaks S3 has the bulk call, and we delete one key at a time.
    let builder = builder.with_http_connector(Connector).with_disable_bulk_delete(true);
    Ok(settings.into_iter().fold(builder, |builder, (key, value)| builder.with_config(key, value)))
}

/// Later layers win. Credentials come whole from one layer.
fn merge(layers: [Layer; 3]) -> Layer {
    let mut merged = Layer::new();
    for mut layer in layers {
        if let Some(endpoint) = layer.remove(&Key::S3Endpoint) {
            layer.insert(Key::Endpoint, endpoint);
        }
        if let Some(region) = layer.remove(&Key::DefaultRegion) {
            layer.entry(Key::Region).or_insert(region);
        }
        if layer.contains_key(&Key::AccessKeyId) {
            merged.retain(|key, _| !CREDENTIALS.contains(key));
        }
        merged.extend(layer);
    }
    merged
}

/// A profile's entries in the configuration file and the credentials file.
fn profile(named: Option<String>) -> Result<HashMap<String, String>> {
    let name = named.as_deref().unwrap_or("default");
    let home = std::env::home_dir().unwrap_or_default().join(".aws");
    let (mut entries, mut exists) = (HashMap::new(), false);
    for (key, file) in
        [("AWS_CONFIG_FILE", "config"), ("AWS_SHARED_CREDENTIALS_FILE", "credentials")]
    {
        let text = std::fs::read_to_string(variable(key).map_or(home.join(file), PathBuf::from))
            .unwrap_or_default();
        let mut is_inside = false;
        for line in text.trim_start_matches('\u{FEFF}').lines().map(str::trim) {
            if let Some((section, _)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']'))
            {
                is_inside = section.strip_prefix("profile ").unwrap_or(section).trim() == name;
                exists |= is_inside;
            } else if let Some((key, value)) = line.split_once('=').filter(|_| is_inside) {
                entries.insert(key.trim().to_lowercase(), value.trim().to_owned());
            }
        }
    }
    match named {
        Some(name) if !exists => {
            Err(Error::argument(format!("there is no AWS profile {name:?} (see ~/.aws/config)")))
        }
        _ => Ok(entries),
    }
}
