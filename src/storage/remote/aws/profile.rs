//! A profile in `~/.aws/config` and `~/.aws/credentials`.

use std::collections::HashMap;
use std::path::PathBuf;

use object_store::aws::AmazonS3ConfigKey as Key;

use crate::error::{Error, Result};
use crate::storage::environment::{path_variable, variable};
use crate::storage::remote::keys::Layer;

pub(super) const FIXED_KEYS: [Key; 3] = [Key::AccessKeyId, Key::SecretAccessKey, Key::Token];

/// An entry that is indented below `s3 =` has a name such as `s3.endpoint_url`.
type Entries = HashMap<String, String>;

/// Each of these says that AWS's command line must sign in for the keys.
const SIGN_INS: [&str; 3] = ["sso_session", "sso_start_url", "login_session"];

pub(super) struct Profile {
    pub name: String,
    entries: Entries,
}

impl Profile {
    /// Without a name, the one that the environment chooses.
    pub fn load(name: Option<&str>) -> Result<Self> {
        let chosen = name
            .map(String::from)
            .or_else(|| variable("AWS_PROFILE"))
            .or_else(|| variable("AWS_DEFAULT_PROFILE"));
        let name = chosen.clone().unwrap_or_else(|| "default".into());
        let config = read("AWS_CONFIG_FILE", "config");
        let credentials = read("AWS_SHARED_CREDENTIALS_FILE", "credentials");
        let found: Vec<Entries> = [&config, &credentials]
            .into_iter()
            .flat_map(|text| [section(text, &["profile", &name]), section(text, &[&name])])
            .flatten()
            .collect();
        if found.is_empty() && chosen.is_some() {
            let message = format!("there is no AWS profile {name:?} (see ~/.aws/config)");
            return Err(Error::argument(message));
        }
        let mut entries: Entries = found.into_iter().flatten().collect();
        let services = entries.get("services").and_then(|own| section(&config, &["services", own]));
        entries.extend(services.unwrap_or_default());
        Ok(Self { name, entries })
    }

    pub fn get(&self, entry: &str) -> Option<&str> {
        self.entries.get(entry).map(String::as_str)
    }

    /// Whether it trades other keys for those of a role. `object_store` does so only for a web identity.
    pub fn assumes_role(&self) -> bool {
        self.get("role_arn").is_some() && self.get("web_identity_token_file").is_none()
    }

    /// The entry for which AWS's command line must get the keys.
    pub fn sign_in(&self) -> Option<&'static str> {
        if self.assumes_role() {
            return Some("role_arn");
        }
        SIGN_INS.into_iter().find(|entry| self.get(entry).is_some())
    }

    pub fn names_a_program(&self) -> bool {
        self.sign_in().is_some() || self.get("credential_process").is_some()
    }

    pub fn layer(&self) -> Layer<Key> {
        let known = |(entry, value): (&String, &String)| Some((entry.parse().ok()?, value.clone()));
        let mut layer: Layer<Key> = self.entries.iter().filter_map(known).collect();
        let spelled_otherwise = [
            ("s3.endpoint_url", Key::Endpoint),
            ("ec2_metadata_service_endpoint", Key::MetadataEndpoint),
        ];
        for (entry, key) in spelled_otherwise {
            if let Some(url) = self.get(entry) {
                layer.insert(key, url.trim_end_matches('/').into());
            }
        }
        // These keys only ask for the role's, and must not act in its place.
        if self.assumes_role() {
            layer.retain(|key, _| !FIXED_KEYS.contains(key));
        }
        layer
    }
}

fn read(variable: &str, usual_name: &str) -> String {
    let usual = || std::env::home_dir().unwrap_or_default().join(".aws").join(usual_name);
    let path: PathBuf = path_variable(variable).unwrap_or_else(usual);
    std::fs::read_to_string(path).unwrap_or_default()
}

/// The entries below the headings that consist of these words, if there is one.
fn section(text: &str, words: &[&str]) -> Option<Entries> {
    let mut entries = None;
    let mut is_inside = false;
    // The last entry without a value, and its indentation.
    let mut parent: Option<(String, usize)> = None;
    for line in text.trim_start_matches('\u{FEFF}').lines() {
        let indentation = line.len() - line.trim_start().len();
        let line = line.trim();
        if let Some((heading, _)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            is_inside = heading.trim() == words.join(" ")
                || shlex::split(heading).is_some_and(|own| own == words);
            parent = None;
        }
        if !is_inside || line.starts_with(['#', ';']) {
            continue;
        }
        let entries: &mut Entries = entries.get_or_insert_default();
        let Some((name, value)) = line.split_once('=') else { continue };
        let name = name.trim().to_lowercase();
        let value = value.trim();
        match &parent {
            Some((parent, outer)) if indentation > *outer => {
                entries.insert(format!("{parent}.{name}"), value.into());
            }
            _ if value.is_empty() => parent = Some((name, indentation)),
            _ => {
                parent = None;
                entries.insert(name, value.into());
            }
        }
    }
    entries
}
