//! The names of Hive partitions: folders called `key=value`.

use std::fmt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::error::{Error, Result};

pub(in crate::dataset) const FILE: &str = "_file";
const NULL: &str = "__HIVE_DEFAULT_PARTITION__";
const IN_KEY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');
const IN_VALUE: &AsciiSet = &IN_KEY.remove(b'.');
/// In bytes, on the usual file systems.
const LONGEST_NAME: usize = 255;

pub(crate) type Values = Vec<(Key, Option<String>)>;

#[derive(Clone)]
pub(crate) struct Key {
    pub name: String,
    /// Whether its writer says that the values are strings, however they are spelled.
    pub is_text: bool,
}

impl Key {
    /// For the option `with_file`. It is no folder's, but is as constant within a file.
    pub fn of_file() -> Self {
        Self { name: FILE.into(), is_text: true }
    }

    pub fn new(name: String, text_keys: &[String]) -> Self {
        Self { is_text: text_keys.contains(&name), name }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

/// From the folders of a path. Of a repeated key, the deepest counts.
pub(crate) fn parse(folders: &str, text_keys: &[String]) -> Values {
    let decoded = |text| {
        percent_decode_str(text).decode_utf8().map_or_else(|_| str::to_owned(text), Into::into)
    };
    let mut values = Values::new();
    for (key, value) in folders
        .split('/')
        .filter_map(|name| name.split_once('='))
        .filter(|(key, _)| !key.is_empty())
    {
        let key = Key::new(decoded(key), text_keys);
        values.retain(|(other, _)| other.name != key.name);
        values.push((key, (value != NULL).then(|| decoded(value))));
    }
    values
}

/// A folder's name, which no value can turn into a path.
pub(crate) fn folder(key: &str, value: Option<&str>) -> String {
    let named_by = |escape: fn(&str, &'static AsciiSet) -> String| {
        let value = match value {
            None => NULL.into(),
            Some(NULL) => NULL.replacen('_', "%5F", 1),
            Some(value) => escape(value, IN_VALUE),
        };
        format!("{}={value}", escape(key, IN_KEY))
    };
    let in_ascii = named_by(escape_all);
    if in_ascii.len() <= LONGEST_NAME {
        return in_ascii;
    }
    let shorter = named_by(escape_sparingly);
    if shorter.len() <= LONGEST_NAME { shorter } else { in_ascii }
}

fn escape_all(text: &str, escaped: &'static AsciiSet) -> String {
    utf8_percent_encode(text, escaped).to_string()
}

/// Leaves spaces, and characters beyond ASCII, whose escapes take three times their room.
fn escape_sparingly(text: &str, escaped: &'static AsciiSet) -> String {
    let mut name = String::new();
    for character in text.chars() {
        if character == ' ' || !(character.is_ascii() || character.is_control()) {
            name.push(character);
        } else {
            name.extend(utf8_percent_encode(character.encode_utf8(&mut [0; 4]), escaped));
        }
    }
    name
}

/// Refuses a file's path if a local disk cannot hold one of its folders.
pub(crate) fn check_length(path: &str) -> Result<()> {
    let mut folders = path.rsplit('/').skip(1);
    let Some(long) = folders.find(|name| name.len() > LONGEST_NAME) else { return Ok(()) };
    let start: String = percent_decode_str(long).decode_utf8_lossy().chars().take(40).collect();
    Err(Error::data(format!(
        "option partition_by: {start}… is too long for a folder's name of {LONGEST_NAME} bytes (make a shorter key with columns)"
    )))
}
