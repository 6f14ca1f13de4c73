//! Remote failures in our own words. Libraries and servers quote URLs and keys, so their text is dropped.

use std::time::Duration;

use http::StatusCode;

use super::keys::Keys;
use crate::error::{Error, ErrorKind};

type Cause = dyn std::error::Error + 'static;

fn causes(error: &Cause) -> impl Iterator<Item = &Cause> {
    std::iter::successors(Some(error), |&cause| cause.source())
}

/// The text of an element in an error's XML, if it is a plain word.
fn word_in<'a>(body: &'a [u8], element: &str) -> Option<&'a str> {
    let (_, rest) = std::str::from_utf8(body).ok()?.split_once(&format!("<{element}>"))?;
    Some(rest.split_once('<')?.0).filter(|text| is_word(text))
}

fn is_word(text: &str) -> bool {
    (1..64).contains(&text.len()) && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
}

/// The bucket's region, if S3 refused a request for being sent to another.
pub(super) fn right_region(head: &http::response::Parts, body: &[u8]) -> Option<String> {
    if !head.status.is_redirection() && head.status != StatusCode::BAD_REQUEST {
        return None;
    }
    let header = head.headers.get("x-amz-bucket-region").and_then(|value| value.to_str().ok());
    header.filter(|region| is_word(region)).or(word_in(body, "Region")).map(String::from)
}

/// From an answer's status, and the error code in its body.
pub(super) fn of_status(status: StatusCode, body: &[u8]) -> Error {
    let code = word_in(body, "Code").filter(|code| code.chars().all(char::is_alphabetic));
    let (kind, what, cure) = match (status.as_u16(), code.unwrap_or_default()) {
        (429, _) | (_, "Throttling") => (ErrorKind::Network, "the rate limit is reached", ""),
        (_, "RequestTimeout" | "IDPCommunicationError") | (408 | 500 | 502..=504 | 506.., _) => {
            (ErrorKind::Network, "the server failed", "")
        }
        (_, "NoSuchBucket" | "ContainerNotFound") => (ErrorKind::NotFound, "no such bucket", ""),
        (404 | 410, _) => (ErrorKind::NotFound, "not found", ""),
        // No fault of one file, so not of a kind that `on_error=skip` passes over.
        (_, "ExpiredToken") => (ErrorKind::Io, "the keys have expired", "; renew them"),
        (401 | 403, _) | (_, "InvalidToken") => (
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

pub(super) fn of_long_pause(error: &Error, pause: Duration) -> Error {
    let seconds = pause.as_secs();
    let message =
        format!("{error}, and asks for over an hour of waiting (try again in {seconds} s)");
    Error::new(ErrorKind::Network, message)
}

/// From a service or a program that gives credentials. It is retried, and never skipped.
pub(super) fn of_key_source(name: &str, error: &Error) -> Error {
    Error::new(ErrorKind::Network, format!("{name} gave no credentials: {error}"))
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
pub(super) fn of_setup(error: &object_store::Error, keys: &Keys) -> Error {
    let message = keys
        .iter()
        .map(|(_, value)| value)
        .filter(|value| value.len() > 5)
        .fold(error.to_string(), |text, value| text.replace(value, "…"));
    Error::argument(format!("option storage: {}", without_urls(&message)))
}

fn without_urls(text: &str) -> String {
    let words = text.split(' ').map(|word| if word.contains("://") { "…" } else { word });
    words.collect::<Vec<_>>().join(" ")
}

pub(in crate::storage) fn not_the_hub() -> Error {
    Error::data("the answer is not the hub's (check HF_ENDPOINT)")
}
