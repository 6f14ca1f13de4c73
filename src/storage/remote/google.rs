//! Google's settings: the `storage` option, the Google variables, and the application default credentials.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use object_store::gcp::{
    GcpCredential, GoogleCloudStorage, GoogleCloudStorageBuilder, GoogleConfigKey as Key,
};
use serde::Deserialize;

use super::errors;
use super::keys::{Keys, Layer, environment_layer, has_any, is_true, merge, option_layer};
use super::renewing::{KeySource, Renewing, is_installed, output_of};
use super::retry::retry_config;
use super::transport::{Connector, client_options};
use crate::error::{Error, ErrorKind, Result};
use crate::storage::environment::{path_variable, variable};

/// Each is a way to sign in. The last counts only without the others.
const CREDENTIALS: [Key; 4] =
    [Key::BearerToken, Key::ServiceAccount, Key::ServiceAccountKey, Key::ApplicationCredentials];

/// The types of credentials file that `object_store` reads.
const READABLE_TYPES: [&str; 2] = ["service_account", "authorized_user"];

const TOKEN_COMMAND: [&str; 4] = ["gcloud", "auth", "application-default", "print-access-token"];

/// The command does not tell how long its token lasts. This is the least that Google allows.
const TOKEN_LIFE: Duration = Duration::from_secs(600);

/// Google's command line, for a file of another type, such as `external_account`.
struct Gcloud {
    file: PathBuf,
}

#[derive(Deserialize)]
struct CredentialsFile {
    r#type: String,
}

pub(super) fn connect(
    root: &str,
    keys: &Keys,
    mut connector: Connector,
) -> Result<GoogleCloudStorage> {
    let settings = settings(keys)?;
    connector.accepts_gzip = true;
    let mut builder = GoogleCloudStorageBuilder::new()
        .with_url(root)
        .with_client_options(client_options())
        .with_retry(retry_config())
        .with_http_connector(connector);
    if is_true(settings.get(&Key::SkipSignature)) {
        // Any token keeps the builder from reading a credentials file.
        builder = builder.with_bearer_token("");
    } else if !has_any(&settings, &CREDENTIALS[..3])
        && let Some(file) = default_credentials(&settings)
    {
        builder = match Gcloud::if_needed_for(&file)? {
            Some(gcloud) => builder.with_credentials(Renewing::new(gcloud)),
            None => builder.with_application_credentials(file.to_string_lossy()),
        };
    }
    for (key, value) in settings {
        builder = builder.with_config(key, value);
    }
    builder.build().map_err(|error| errors::of_setup(&error, keys))
}

fn settings(keys: &Keys) -> Result<Layer<Key>> {
    let mut settings =
        merge([environment_layer("GOOGLE_"), option_layer(keys, &[])?], &CREDENTIALS);
    if let Some(host) = variable("STORAGE_EMULATOR_HOST")
        && !settings.contains_key(&Key::BaseUrl)
    {
        let scheme = if host.contains("://") { "" } else { "http://" };
        settings.insert(Key::BaseUrl, format!("{scheme}{}", host.trim_end_matches('/')));
        settings.entry(Key::SkipSignature).or_insert("true".into());
    }
    Ok(settings)
}

fn default_credentials(settings: &Layer<Key>) -> Option<PathBuf> {
    if let Some(path) = settings.get(&Key::ApplicationCredentials) {
        return Some(path.into());
    }
    let usual_folder = || Some(std::env::home_dir()?.join(".config/gcloud"));
    let folder = path_variable("CLOUDSDK_CONFIG").or_else(usual_folder)?;
    Some(folder.join("application_default_credentials.json")).filter(|file| file.exists())
}

impl Gcloud {
    fn if_needed_for(file: &Path) -> Result<Option<Self>> {
        // `object_store` reports a file that is missing or damaged.
        let content = std::fs::read(file).unwrap_or_default();
        let Ok(CredentialsFile { r#type }) = serde_json::from_slice(&content) else {
            return Ok(None);
        };
        if READABLE_TYPES.contains(&r#type.as_str()) {
            return Ok(None);
        }
        if !is_installed(TOKEN_COMMAND[0]) {
            let file = file.display();
            let problem = format!("credentials of type {type:?} take the gcloud program");
            let export = format!("export GOOGLE_BEARER_TOKEN=$({})", TOKEN_COMMAND.join(" "));
            let message = format!("{file}: {problem} (put it on PATH, or run `{export}`)");
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        Ok(Some(Self { file: file.into() }))
    }
}

#[async_trait]
impl KeySource for Gcloud {
    type Credential = GcpCredential;

    fn name(&self) -> String {
        format!("`{}`", TOKEN_COMMAND.join(" "))
    }

    async fn fetch(&self) -> Result<(GcpCredential, Option<SystemTime>)> {
        let mut command = Command::new(TOKEN_COMMAND[0]);
        command.args(&TOKEN_COMMAND[1..]).env("GOOGLE_APPLICATION_CREDENTIALS", &self.file);
        let output = output_of(command).await?;
        let token = output.trim_ascii();
        if token.is_empty() || !token.iter().all(u8::is_ascii_graphic) {
            return Err(Error::data("it printed no token"));
        }
        let bearer = String::from_utf8_lossy(token).into();
        Ok((GcpCredential { bearer }, Some(SystemTime::now() + TOKEN_LIFE)))
    }
}
