//! Bytes: listing, ranged reads, retries and atomic writes.

mod file;
pub(crate) mod hub;
mod location;
mod new_file;
mod pipe;
mod ranges;
mod remote;
mod sorter;
mod staged;
mod stored;
mod walk;

use std::path::PathBuf;

pub(crate) use file::{File, Identity};
pub(crate) use location::{Found, Location, Lock};
pub(crate) use new_file::NewFile;
pub(crate) use ranges::Ranges;
pub(crate) use remote::Stores;
pub(crate) use sorter::{Sorted, Sorter};
pub(crate) use stored::Stored;
pub(crate) use walk::{Glob, Listing};

/// A folder whose name starts with this marks an output that is not yet whole.
pub(crate) const UNFINISHED: &str = "_unfinished.";

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// A variable that names a path, where `~` stands for the home folder.
fn path_variable(name: &str) -> Option<PathBuf> {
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
