//! JSON files that later releases must read. Each says what it is, and in which version.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::location::Location;
use crate::error::{At, Error, ErrorKind, Result};

#[derive(Serialize)]
struct Tagged<T> {
    format: String,
    version: u64,
    #[serde(flatten)]
    content: T,
}

#[derive(Deserialize)]
struct Tag {
    format: String,
    version: u64,
}

pub(crate) trait Stored: Serialize + DeserializeOwned {
    const FORMAT: &str;
    /// The latest. Each earlier one can be read too.
    const VERSION: u64;

    /// The earliest that holds this value, so that older releases read what they can.
    fn version(&self) -> u64 {
        Self::VERSION
    }

    fn to_bytes(&self) -> Vec<u8> {
        let tagged = Tagged { format: Self::FORMAT.into(), version: self.version(), content: self };
        let mut bytes = serde_json::to_vec_pretty(&tagged).expect("stored types hold plain data");
        bytes.push(b'\n');
        bytes
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let damaged = |error: serde_json::Error| {
            Error::data(format!("not a whole {} file: {error}", Self::FORMAT))
        };
        let bytes = bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(bytes);
        let Tag { format, version } = serde_json::from_slice(bytes).map_err(damaged)?;
        if format != Self::FORMAT {
            return Err(Error::data(format!("it is a {format} file, not {}", Self::FORMAT)));
        }
        if !(1..=Self::VERSION).contains(&version) {
            let message = format!(
                "its format version is {version}, and this stook reads {} (upgrade stook)",
                Self::VERSION
            );
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        serde_json::from_slice(bytes).map_err(damaged)
    }

    /// Whether a file that starts like this is meant to be one.
    fn starts(head: &[u8]) -> bool {
        let head: String = String::from_utf8_lossy(head)
            .chars()
            .filter(|c| !c.is_whitespace() && *c != '\u{FEFF}')
            .collect();
        head.starts_with(&format!("{{\"format\":\"{}\"", Self::FORMAT))
    }

    fn load(location: &Location) -> Result<Option<Self>> {
        location.read_if_present()?.map(|bytes| Self::from_bytes(&bytes).at(location)).transpose()
    }
}
