//! How unfinished outputs are marked, and how URLs are recorded.

/// A folder whose name starts with this marks an output that is not yet whole.
pub(crate) const UNFINISHED: &str = "_unfinished.";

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
