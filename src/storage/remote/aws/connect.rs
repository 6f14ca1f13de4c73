//! A client for S3 with the keys that the user's settings give.

use std::sync::{Arc, OnceLock};

use object_store::aws::{
    AmazonS3, AmazonS3Builder, AmazonS3ConfigKey as Key, AwsCredentialProvider,
};

use super::key_sources::{Container, Program};
use super::profile::{FIXED_KEYS, Profile};
use crate::error::{Error, Result};
use crate::storage::environment::variable;
use crate::storage::remote::errors;
use crate::storage::remote::keys::{Keys, Layer, environment_layer, given, is_true, option_layer};
use crate::storage::remote::renewing::Renewing;
use crate::storage::remote::retry::retry_config;
use crate::storage::remote::transport::{Connector, client_options, no_credentials};

/// What it takes to reach a bucket that lies in another region than the settings say.
pub(in crate::storage::remote) struct Relocation {
    builder: AmazonS3Builder,
    told_region: Arc<OnceLock<String>>,
}

impl Relocation {
    /// `None` until an answer has named the region.
    pub fn client(&self) -> Result<Option<AmazonS3>> {
        let build = |region| self.builder.clone().with_region(region).build();
        self.told_region.get().map(build).transpose().map_err(errors::of_store)
    }
}

pub(in crate::storage::remote) fn connect(
    root: &str,
    keys: &Keys,
    connector: Connector,
) -> Result<(AmazonS3, Relocation)> {
    let named_profile = given(keys, "profile");
    let profile = Profile::load(named_profile)?;
    let options = option_layer(keys, &["profile"])?;
    let mut environment = environment_layer("AWS_");
    if let Some(url) = variable("AWS_EC2_METADATA_SERVICE_ENDPOINT") {
        environment.insert(Key::MetadataEndpoint, url.trim_end_matches('/').into());
    }
    let settings = if named_profile.is_some() {
        if profile.names_a_program() {
            environment.retain(|key, _| !FIXED_KEYS.contains(key));
            environment.remove(&Key::WebIdentityTokenFile);
        }
        merge([environment, profile.layer(), options])
    } else {
        merge([profile.layer(), environment, options])
    };

    let endpoint = settings.get(&Key::Endpoint);
    let is_plain = endpoint.is_some_and(|url| url.starts_with("http://"));
    if !is_plain && endpoint.is_some_and(|url| !url.starts_with("https://")) {
        return Err(Error::argument("the S3 endpoint must start with http:// or https://"));
    }
    let needs_keys =
        !is_true(settings.get(&Key::SkipSignature)) && !settings.contains_key(&Key::AccessKeyId);
    let mut builder = AmazonS3Builder::new()
        .with_url(root)
        // Reading the system's certificates takes as long as a request.
        .with_client_options(client_options().with_no_system_certificates(is_plain && !needs_keys))
        .with_retry(retry_config())
        .with_http_connector(connector.clone())
        // Not every store that speaks S3 has the bulk call, and we delete one key at a time.
        .with_disable_bulk_delete(true);
    if needs_keys && let Some(provider) = own_provider(&settings, &profile, &connector)? {
        builder = builder.with_credentials(provider);
    }
    for (key, value) in settings {
        builder = builder.with_config(key, value);
    }
    let client = builder.clone().build().map_err(|error| errors::of_setup(&error, keys))?;
    let builder = builder.with_credentials(client.credentials().clone());
    Ok((client, Relocation { builder, told_region: connector.told_region }))
}

/// The sources of keys that `object_store` lacks, in the order of AWS's own tools. `None` leaves it to that crate.
fn own_provider(
    settings: &Layer<Key>,
    profile: &Profile,
    connector: &Connector,
) -> Result<Option<AwsCredentialProvider>> {
    if settings.contains_key(&Key::WebIdentityTokenFile) && !profile.assumes_role() {
        return Ok(None);
    }
    if let Some(program) = Program::of(profile)? {
        return Ok(Some(Renewing::new(program)));
    }
    if settings.contains_key(&Key::ContainerCredentialsRelativeUri) {
        return Ok(None);
    }
    if let Some(url) = settings.get(&Key::ContainerCredentialsFullUri) {
        if settings.contains_key(&Key::ContainerAuthorizationTokenFile) {
            return Ok(None);
        }
        return Ok(Some(Renewing::new(Container::new(url, connector)?)));
    }
    if is_true(variable("AWS_EC2_METADATA_DISABLED").as_ref()) {
        return Err(no_credentials());
    }
    Ok(None)
}

/// Later layers win. Keys come whole from one layer.
fn merge(layers: [Layer<Key>; 3]) -> Layer<Key> {
    let mut merged = Layer::new();
    for mut layer in layers {
        if let Some(endpoint) = layer.remove(&Key::S3Endpoint) {
            layer.insert(Key::Endpoint, endpoint);
        }
        if let Some(region) = layer.remove(&Key::DefaultRegion) {
            layer.entry(Key::Region).or_insert(region);
        }
        if layer.contains_key(&Key::AccessKeyId) {
            merged.retain(|key, _| !FIXED_KEYS.contains(key));
        }
        merged.extend(layer);
    }
    merged
}
