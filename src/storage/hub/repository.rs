//! Where the hub is, and what it says of a repository.

use std::path::PathBuf;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;

use crate::error::{Error, ErrorKind, Result};
use crate::runtime::Context;
use crate::storage::environment::{path_variable, variable};
use crate::storage::remote::{Object, Site, connect_site, given, is_true, not_the_hub};

/// One commit of a repository.
#[derive(Deserialize)]
pub(super) struct Info {
    pub(super) sha: String,
    #[serde(default)]
    pub(super) siblings: Vec<Sibling>,
    #[serde(default, rename = "cardData")]
    pub(super) card: serde_json::Value,
}

#[derive(Deserialize)]
pub(super) struct Sibling {
    pub(super) rfilename: String,
}

/// Where the hub's own tools keep their token and cache.
pub(super) fn home() -> PathBuf {
    let user_cache = || std::env::home_dir().unwrap_or_else(std::env::temp_dir).join(".cache");
    let cache = || path_variable("XDG_CACHE_HOME").unwrap_or_else(user_cache);
    path_variable("HF_HOME").unwrap_or_else(|| cache().join("huggingface"))
}

/// The token in the environment, or the one that `hf auth login` has saved.
fn implicit_token() -> Option<String> {
    if is_true(variable("HF_HUB_DISABLE_IMPLICIT_TOKEN").as_ref()) {
        return None;
    }
    let file = path_variable("HF_TOKEN_PATH").unwrap_or_else(|| home().join("token"));
    variable("HF_TOKEN")
        .or_else(|| variable("HUGGING_FACE_HUB_TOKEN"))
        .or_else(|| std::fs::read_to_string(file).ok())
}

/// Whether a name can stand in a URL and below the cache folder as it is.
pub(super) fn is_plain(name: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    name.split('/')
        .all(|part| !part.is_empty() && !part.starts_with('.') && part.chars().all(is_allowed))
}

/// The hub's root. Its keys in `storage` are its own, so that another store's token never goes there.
pub(super) fn site(context: &Context) -> Site {
    let option = |name| given(&context.storage, name).map(String::from);
    let token = option("hf_token").or_else(implicit_token);
    let token = token.as_deref().map(str::trim).filter(|token| !token.is_empty());
    let endpoint = option("hf_endpoint").or_else(|| variable("HF_ENDPOINT"));
    let endpoint = endpoint.as_deref().unwrap_or("https://huggingface.co");
    Site {
        authorization: token.map(|token| format!("Bearer {token}")),
        ..Site::new(endpoint.trim_end_matches('/').into())
    }
}

/// `repository` is `models/owner/name` or `datasets/owner/name`.
pub(super) fn info(hub: Site, repository: &str, revision: &str, context: &Context) -> Result<Info> {
    let key =
        format!("api/{repository}/revision/{}", utf8_percent_encode(revision, NON_ALPHANUMERIC));
    let object = Object { store: connect_site(hub, context)?, key };
    let answer = object.read_all().map_err(|error| explain_refusal(error, revision))?;
    serde_json::from_slice::<Info>(&answer)
        .ok()
        .filter(|info| is_plain(&info.sha))
        .ok_or_else(not_the_hub)
}

fn explain_refusal(error: Error, revision: &str) -> Error {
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
}
