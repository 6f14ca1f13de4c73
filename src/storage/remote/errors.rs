//! Remote failures in our own words. Libraries and servers quote URLs and keys, so their text is dropped.

use http::StatusCode;

use crate::error::{Error, ErrorKind};

type Cause = dyn std::error::Error + 'static;

fn causes(error: &Cause) -> impl Iterator<Item = &Cause> {
    std::iter::successors(Some(error), |&cause| cause.source())
}

/// From an answer's status, and the error code in its body.
pub(super) fn of_status(status: StatusCode, body: &[u8]) -> Error {
    let body = String::from_utf8_lossy(body);
    let code =
        body.split_once("<Code>").and_then(|(_, rest)| rest.split_once('<')).map(|found| found.0);
    let code = code.filter(|code| code.len() < 64 && code.chars().all(char::is_alphabetic));
    let (kind, what, cure) = match (status.as_u16(), code.unwrap_or_default()) {
        (_, "RequestTimeout") | (408 | 429 | 500 | 502..=504 | 506.., _) => {
            (ErrorKind::Network, "the server failed", "")
        }
        (_, "NoSuchBucket" | "ContainerNotFound") => (ErrorKind::NotFound, "no such bucket", ""),
        (404 | 410, _) => (ErrorKind::NotFound, "not found", ""),
        (401 | 403, _) | (_, "ExpiredToken" | "InvalidToken") => (
            ErrorKind::PermissionDenied,
            "access denied",
            "; check the name, and the keys or token",
        ),
        (301, _) | (_, "AuthorizationHeaderMalformed") => (
            ErrorKind::InvalidArgument,
            "the bucket is in another region",
            "; set storage region=NAME",
        ),
        _ => (ErrorKind::Io, "the server refused the request", ""),
    };
    let code = code.map(|code| format!(" {code}")).unwrap_or_default();
    Error::new(kind, format!("{what} (HTTP {}{code}){cure}", status.as_u16()))
}

/// From a request that got no whole answer.
pub(super) fn of_connection(error: &Cause) -> Error {
    let root = causes(error).last().unwrap_or(error).to_string();
    if root.contains("certificate") {
        return Error::new(
            ErrorKind::Io,
            format!("{root} (name your own authority with SSL_CERT_FILE)"),
        );
    }
    Error::new(ErrorKind::Network, format!("the connection failed: {}", without_urls(&root)))
}

pub(super) fn of_store(error: object_store::Error) -> Error {
    if let Some(ours) = causes(&error).find_map(|cause| cause.downcast_ref::<Error>()) {
        return ours.clone();
    }
    let root = without_urls(&causes(&error).last().unwrap_or(&error).to_string());
    let is_connection = |cause: &Cause| {
        cause.is::<object_store::client::HttpError>() || cause.is::<std::io::Error>()
    };
    match error {
        object_store::Error::NotFound { .. } => Error::new(ErrorKind::NotFound, "not found"),
        object_store::Error::InvalidPath { .. } => Error::argument(root),
        _ if root.contains("AccessControlException") => Error::new(
            ErrorKind::PermissionDenied,
            "access denied (check HADOOP_USER_NAME, or the Kerberos ticket)",
        ),
        _ if causes(&error).any(is_connection) => of_connection(&error),
        _ => Error::new(ErrorKind::Io, root),
    }
}

/// From a store that cannot be set up. No value of an option is repeated.
pub(super) fn of_setup<'a>(
    error: &object_store::Error,
    values: impl Iterator<Item = &'a str>,
) -> Error {
    let message = values
        .filter(|value| value.len() > 5)
        .fold(error.to_string(), |text, value| text.replace(value, "…"));
    Error::argument(format!("option storage: {}", without_urls(&message)))
}

fn without_urls(text: &str) -> String {
    let words = text.split(' ').map(|word| if word.contains("://") { "…" } else { word });
    words.collect::<Vec<_>>().join(" ")
}
