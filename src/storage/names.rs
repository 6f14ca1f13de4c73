//! Names of unfinished files, of settings in the environment, and of URLs in messages.

use std::path::PathBuf;

/// A folder whose name starts with this marks an output that is not yet whole.
pub(crate) const UNFINISHED: &str = "_unfinished.";

pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// A variable that names a path, where `~` stands for the home folder.
pub(super) fn path_variable(name: &str) -> Option<PathBuf> {
    let path = PathBuf::from(variable(name)?);
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(below), Some(home)) => Some(home.join(below)),
        _ => Some(path),
    }
}

/// A URI that may be recorded: a web address loses its user, password and query.
pub(crate) fn without_secrets(uri: &str) -> String {
    match uri.split_once("://").filter(|(scheme, _)| scheme.to_lowercase().starts_with("http")) {
        Some((scheme, rest)) => {
            let rest = rest.split(['?', '#']).next().unwrap_or_default();
            let host =
                rest[..rest.find('/').unwrap_or(rest.len())].rfind('@').map_or(0, |at| at + 1);
            format!("{scheme}://{}", &rest[host..])
        }
        None => uri.into(),
    }
}
