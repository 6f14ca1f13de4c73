//! How unfinished outputs are marked, and how URLs are recorded.

/// A folder whose name starts with this marks an output that is not yet whole.
pub(crate) const UNFINISHED: &str = "_unfinished.";

/// A URI that may be recorded: a web address loses its user, password and query.
pub(crate) fn without_secrets(uri: &str) -> String {
    let Some((scheme, rest)) = uri.split_once("://") else { return uri.into() };
    if !scheme.to_lowercase().starts_with("http") {
        return uri.into();
    }
    let before_query = rest.split(['?', '#']).next().unwrap_or_default();
    let authority = before_query.split('/').next().unwrap_or_default();
    let host_start = authority.rfind('@').map_or(0, |at| at + 1);
    format!("{scheme}://{}", &before_query[host_start..])
}
