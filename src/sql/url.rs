//! The host of a URL. It needs nothing of expressions.

use std::borrow::Cow;
use std::net::Ipv6Addr;

/// In lower case, without user, port, brackets or trailing dot. Only a URL with `//` has one.
pub(crate) fn host(url: &str) -> Option<Cow<'_, str>> {
    let url = url.trim_matches(|c| c <= ' ');
    if memchr::memchr3(b'\t', b'\r', b'\n', url.as_bytes()).is_some() {
        // Browsers pass over these, wherever they stand.
        let joined = url.replace(['\t', '\r', '\n'], "");
        return Some(host(&joined)?.into_owned().into());
    }
    let authority = authority(url)?;
    let host_and_port = authority.rsplit('@').next()?;
    let name = without_port(host_and_port)?.trim_end_matches('.');
    if name.is_empty() {
        return None;
    }
    let is_lower = name.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase());
    Some(if is_lower { name.into() } else { name.to_lowercase().into() })
}

/// What stands between `//` and the path.
fn authority(url: &str) -> Option<&str> {
    let after_scheme = match url.split_once(':') {
        Some((scheme, rest)) if is_scheme(scheme) => rest,
        _ => url,
    };
    let rest = after_scheme.strip_prefix("//")?;
    let end = memchr::memchr3(b'/', b'?', b'#', rest.as_bytes()).unwrap_or(rest.len());
    Some(&rest[..end])
}

fn is_scheme(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte))
}

/// `None` if it has brackets that are not around an IPv6 address.
fn without_port(host_and_port: &str) -> Option<&str> {
    let Some(bracketed) = host_and_port.strip_prefix('[') else {
        let has_bracket = memchr::memchr2(b'[', b']', host_and_port.as_bytes()).is_some();
        return if has_bracket { None } else { host_and_port.split(':').next() };
    };
    let (address, port) = bracketed.split_once(']')?;
    let without_zone = address.split('%').next()?;
    let is_address = without_zone.parse::<Ipv6Addr>().is_ok();
    (is_address && (port.is_empty() || port.starts_with(':'))).then_some(address)
}
