//! The Hugging Face hub, reached as its own tools reach it.

pub(crate) mod dataset;
mod model;
mod splits;

use std::path::PathBuf;

pub(crate) use model::ModelRepo;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;

use super::remote::{Object, Site};
use super::{Stores, variable};
use crate::error::{Error, ErrorKind, Result};

/// One commit of a repository.
#[derive(Deserialize)]
struct Info {
    sha: String,
    #[serde(default)]
    siblings: Vec<Sibling>,
    #[serde(default, rename = "cardData")]
    card: serde_json::Value,
}

#[derive(Deserialize)]
struct Sibling {
    rfilename: String,
}

/// Where the hub's own tools keep their token and cache.
fn home() -> PathBuf {
    let user_cache = || std::env::home_dir().unwrap_or_else(std::env::temp_dir).join(".cache");
    let cache = || variable("XDG_CACHE_HOME").map_or_else(user_cache, PathBuf::from);
    variable("HF_HOME").map_or_else(|| cache().join("huggingface"), PathBuf::from)
}

/// Whether a name can stand in a URL and below the cache folder as it is.
fn is_plain(name: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    name.split('/')
        .all(|part| !part.is_empty() && !part.starts_with('.') && part.chars().all(is_allowed))
}

/// The hub's root. Its keys in `storage` are its own, so that another store's token never goes there.
fn site(stores: &Stores) -> Site {
    let given = |name: &str| {
        stores.context.storage.iter().find(|(key, _)| key == name).map(|(_, value)| value.clone())
    };
    let saved = || std::fs::read_to_string(home().join("token")).ok();
    let token = given("hf_token").or_else(|| variable("HF_TOKEN")).or_else(saved);
    let endpoint = given("hf_endpoint").or_else(|| variable("HF_ENDPOINT"));
    Site {
        authorization: token.map(|token| format!("Bearer {}", token.trim())),
        ..Site::new(
            endpoint.as_deref().unwrap_or("https://huggingface.co").trim_end_matches('/').into(),
        )
    }
}

/// `repository` is `models/owner/name` or `datasets/owner/name`.
fn info(hub: Site, repository: &str, revision: &str, stores: &Stores) -> Result<Info> {
    let key =
        format!("api/{repository}/revision/{}", utf8_percent_encode(revision, NON_ALPHANUMERIC));
    let answer =
        Object { store: stores.site(hub)?, key }.read_all().map_err(|error| {
            match error.kind() {
                ErrorKind::PermissionDenied => Error::new(
                    error.kind(),
                    "access denied: it is missing, private or gated (check the name and HF_TOKEN)",
                ),
                ErrorKind::NotFound => Error::new(
                    error.kind(),
                    format!("not found: there is no such repository, or no revision {revision:?}"),
                ),
                _ => error,
            }
        })?;
    serde_json::from_slice::<Info>(&answer)
        .ok()
        .filter(|info| is_plain(&info.sha))
        .ok_or_else(not_the_hub)
}

pub(super) fn not_the_hub() -> Error {
    Error::data("the answer is not the hub's (check HF_ENDPOINT)")
}
