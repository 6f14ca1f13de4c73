//! Azure's settings: the `storage` option, the Azure variables, and a connection string in either.

use std::collections::HashMap;

use object_store::azure::{AzureConfigKey as Key, MicrosoftAzure, MicrosoftAzureBuilder};

use super::errors;
use super::keys::{Keys, Layer, environment_layer, given, merge, option_layer};
use super::retry::retry_config;
use super::transport::{Connector, client_options};
use crate::error::{At, Error, Result};
use crate::storage::environment::variable;

const STRING_KEY: &str = "connection_string";
const STRING_VARIABLE: &str = "AZURE_STORAGE_CONNECTION_STRING";

/// Each is a way to sign in.
const CREDENTIALS: [Key; 5] =
    [Key::AccessKey, Key::SasKey, Key::Token, Key::ClientSecret, Key::FederatedTokenFile];

pub(super) fn connect(root: &str, keys: &Keys, connector: Connector) -> Result<MicrosoftAzure> {
    let mut builder = MicrosoftAzureBuilder::new()
        .with_url(root)
        .with_client_options(client_options())
        .with_retry(retry_config())
        .with_http_connector(connector);
    for (key, value) in settings(root, keys)? {
        builder = builder.with_config(key, value);
    }
    builder.build().map_err(|error| errors::of_setup(&error, keys))
}

fn settings(root: &str, keys: &Keys) -> Result<Layer<Key>> {
    let options = option_layer(keys, &[STRING_KEY])?;
    let mut environment = environment_layer("AZURE_");
    // The names that Azure's command line reads.
    for (name, key) in
        [("AZURE_STORAGE_ACCOUNT", Key::AccountName), ("AZURE_STORAGE_KEY", Key::AccessKey)]
    {
        if let Some(value) = variable(name) {
            environment.entry(key).or_insert(value);
        }
    }
    if let Some(text) = given(keys, STRING_KEY) {
        let string = connection_string(text).at("option storage")?;
        return Ok(merge([environment, string, options], &CREDENTIALS));
    }
    let string = variable(STRING_VARIABLE).map(|text| connection_string(&text));
    // As in `abfss://container@account.dfs.core.windows.net`.
    let in_url = root.split_once('@').and_then(|(_, host)| host.split('.').next());
    let in_settings = options.get(&Key::AccountName).or(environment.get(&Key::AccountName));
    let layers = match (string, in_url.or(in_settings.map(String::as_str))) {
        (Some(string), None) => vec![environment, string.at(STRING_VARIABLE)?, options],
        // A string for another account has neither the right address nor the right keys.
        (Some(Ok(string)), Some(account))
            if string.get(&Key::AccountName).is_some_and(|own| own == account) =>
        {
            vec![string, environment, options]
        }
        _ => vec![environment, options],
    };
    Ok(merge(layers, &CREDENTIALS))
}

/// From a text such as `AccountName=a;AccountKey=b`.
fn connection_string(text: &str) -> Result<Layer<Key>> {
    let malformed = || {
        Error::argument(
            "the connection string must be Name=value;… with AccountName or BlobEndpoint",
        )
    };
    let mut entries = HashMap::new();
    for item in text.split(';').map(str::trim).filter(|item| !item.is_empty()) {
        let (name, value) = item.split_once('=').ok_or_else(malformed)?;
        entries.insert(name.trim().to_lowercase(), value.trim());
    }
    let entry = |name: &str| entries.get(name).copied();
    if entry("usedevelopmentstorage").is_some_and(|value| value.eq_ignore_ascii_case("true")) {
        return Ok(Layer::from([(Key::UseEmulator, "true".into())]));
    }
    let endpoint = entry("blobendpoint");
    let account =
        entry("accountname").or_else(|| endpoint.and_then(account_of)).ok_or_else(malformed)?;
    let protocol = entry("defaultendpointsprotocol").unwrap_or("https");
    let suffix = entry("endpointsuffix").unwrap_or("core.windows.net");
    let endpoint =
        endpoint.map_or_else(|| format!("{protocol}://{account}.blob.{suffix}"), String::from);

    let mut layer = Layer::from([(Key::AccountName, account.into()), (Key::Endpoint, endpoint)]);
    for (name, key) in [("accountkey", Key::AccessKey), ("sharedaccesssignature", Key::SasKey)] {
        if let Some(value) = entry(name) {
            layer.insert(key, value.into());
        }
    }
    Ok(layer)
}

/// An emulator has the account in its path, and Azure in its host's name.
fn account_of(endpoint: &str) -> Option<&str> {
    let (_, address) = endpoint.trim_end_matches('/').split_once("://")?;
    match address.split_once('/') {
        Some((_, path)) => Some(path),
        None => address.split('.').next(),
    }
}
