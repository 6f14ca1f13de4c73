//! The names of Hive partitions: folders called `key=value`.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

const NULL: &str = "__HIVE_DEFAULT_PARTITION__";
const IN_KEY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');
const IN_VALUE: &AsciiSet = &IN_KEY.remove(b'.');

pub(super) type Values = Vec<(String, Option<String>)>;

/// From the folders of a path. Of a repeated key, the deepest counts.
pub(super) fn parse(folders: &str) -> Values {
    let decoded = |text| {
        percent_decode_str(text).decode_utf8().map_or_else(|_| str::to_owned(text), Into::into)
    };
    let mut values = Values::new();
    for (key, value) in folders
        .split('/')
        .filter_map(|name| name.split_once('='))
        .filter(|(key, _)| !key.is_empty())
    {
        let key = decoded(key);
        values.retain(|(other, _)| *other != key);
        values.push((key, (value != NULL).then(|| decoded(value))));
    }
    values
}

/// A folder's name, which no value can turn into a path.
pub(crate) fn folder(key: &str, value: Option<&str>) -> String {
    let value = match value {
        None => NULL.into(),
        Some(NULL) => NULL.replacen('_', "%5F", 1),
        Some(value) => utf8_percent_encode(value, IN_VALUE).to_string(),
    };
    format!("{}={value}", utf8_percent_encode(key, IN_KEY))
}
