//! Columns whose values have no common type, and so are held as text.
//!
//! Without strings, such a column is `arrow.json`. With strings it is a string column that says
//! `stook:values = mixed`: a string stands as it is, so that every reader sees it unchanged, and
//! any other value as JSON. Only a string that is itself valid JSON, such as `1984`, is quoted.
//! So in both, a cell that is valid JSON is that value, and any other is a string.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, StringViewArray};
use arrow_schema::{DataType, Field};
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::python_json::Mended;
use crate::error::Result;

const JSON: (&str, &str) = ("ARROW:extension:name", "arrow.json");
const WITH_STRINGS: (&str, &str) = ("stook:values", "mixed");

pub(crate) fn json_field(name: &str) -> Field {
    marked(name, &[JSON, ("ARROW:extension:metadata", "")])
}

pub(crate) fn field_with_strings(name: &str) -> Field {
    marked(name, &[WITH_STRINGS])
}

fn marked(name: &str, metadata: &[(&str, &str)]) -> Field {
    let metadata = metadata.iter().map(|&(key, value)| (key.to_owned(), value.to_owned()));
    Field::new(name, DataType::Utf8, true).with_metadata(metadata.collect::<HashMap<_, _>>())
}

fn has_mark(field: &Field, (key, value): (&str, &str)) -> bool {
    field.data_type().is_string() && field.metadata().get(key).is_some_and(|own| own == value)
}

pub(crate) fn has_strings(field: &Field) -> bool {
    has_mark(field, WITH_STRINGS)
}

/// Whether it is a column of either kind.
pub(crate) fn is_mixed(field: &Field) -> bool {
    has_mark(field, JSON) || has_strings(field)
}

/// Whether a cell is JSON, in which `NaN` and `Infinity` count as numbers.
pub(crate) fn is_json(cell: &str) -> bool {
    let parses = |text: &str| serde_json::from_str::<IgnoredAny>(text).is_ok();
    let may_hold_words = match cell.trim_ascii() {
        "NaN" | "Infinity" | "-Infinity" => return true,
        text => text.starts_with(['[', '{']),
    };
    parses(cell) || (may_hold_words && parses(&cell.replace("NaN", "0").replace("Infinity", "0")))
}

/// A string's cell in a column with strings.
pub(crate) fn cell_of(string: &str) -> Cow<'_, str> {
    if is_json(string) { serde_json::Value::from(string).to_string().into() } else { string.into() }
}

/// A string as itself, and any other value as it is spelled.
fn text_of(cell: &str) -> Cow<'_, str> {
    let unquoted = cell.starts_with('"').then(|| serde_json::from_str::<String>(cell).ok());
    unquoted.flatten().map_or(cell.into(), Cow::Owned)
}

pub(super) fn map_cells(
    cells: &ArrayRef,
    change: impl for<'a> Fn(&'a str) -> Option<Cow<'a, str>>,
) -> Result<ArrayRef> {
    let cells = arrow_cast::cast(cells, &DataType::Utf8View)?;
    let changed = cells.as_string_view().iter().map(|cell| change(cell?));
    Ok(Arc::new(changed.collect::<StringViewArray>()))
}

/// A mixed column as plain text.
pub(crate) fn as_text(cells: &ArrayRef) -> Result<ArrayRef> {
    let cells = arrow_cast::cast(cells, &DataType::Utf8View)?;
    match cells.as_string_view().iter().flatten().any(|cell| cell.starts_with('"')) {
        true => map_cells(&cells, |cell| Some(text_of(cell))),
        false => Ok(cells),
    }
}

/// The booleans, or else the numbers, as they are spelled. All other cells become null.
pub(crate) fn only(cells: &ArrayRef, kind: &DataType) -> Result<ArrayRef> {
    let is_wanted = |cell: &str| match kind {
        DataType::Boolean => matches!(cell, "true" | "false"),
        _ => cell.parse::<f64>().is_ok() && is_json(cell),
    };
    map_cells(cells, |cell| is_wanted(cell).then_some(cell.into()))
}

/// What each object holds under `key`, as cells of a column with strings.
pub(crate) fn member(cells: &ArrayRef, key: &str) -> Result<ArrayRef> {
    let of_object = |cell: &str| {
        let mended = Mended::new(cell);
        let members: HashMap<String, &RawValue> = serde_json::from_str(&mended.text).ok()?;
        let value = mended.marks.restore(members.get(key)?.get());
        match &*value {
            "null" | "NaN" => None,
            value if value.starts_with('"') => Some(cell_of(&text_of(value)).into_owned()),
            value => Some(value.to_owned()),
        }
    };
    map_cells(cells, |cell| {
        cell.trim_ascii_start().starts_with('{').then(|| of_object(cell))?.map(Cow::Owned)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_string_is_quoted_only_where_it_would_read_as_another_value() {
        for plain in ["", "en", "one\ntwo", "\"open", "1984 was", "[1,", "nan", "NaN NaN"] {
            assert_eq!(cell_of(plain), plain);
            assert!(!is_json(plain));
        }
        for ambiguous in ["1984", " 1e5\n", "null", "\"en\"", "[NaN]", "{}", "-Infinity"] {
            assert_ne!(cell_of(ambiguous), ambiguous);
            assert_eq!(text_of(&cell_of(ambiguous)), ambiguous);
        }
    }
}
