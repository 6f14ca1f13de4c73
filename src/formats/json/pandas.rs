//! A whole table in one JSON object, as pandas writes it by default. It would read as one row.

use std::collections::BTreeMap;

use arrow_schema::FieldRef;
use serde::de::IgnoredAny;

use crate::error::{Error, Result};
use crate::schema::mixed;
use crate::schema::python_json::Mended;
use crate::schema::shape::Members;

/// For a file that holds just this record.
pub(super) fn refuse_table(record: &[u8], columns: &Members) -> Result<()> {
    let is_nested = |field: &FieldRef| field.data_type().is_nested() || mixed::is_mixed(field);
    if !columns.fields().iter().all(is_nested) {
        return Ok(());
    }
    let text = Mended::new(&String::from_utf8_lossy(record)).text;
    match orient(&text) {
        Some(orient) => Err(Error::data(format!(
            "it looks like a whole pandas table, saved with orient={orient:?} \
             (save it with orient=\"records\", lines=True; or give schema to read it as one row)"
        ))),
        None => Ok(()),
    }
}

fn orient(text: &str) -> Option<&'static str> {
    type Keys = BTreeMap<String, IgnoredAny>;
    let outer: Keys = serde_json::from_str(text).ok()?;
    if outer.keys().eq(["columns", "data", "index"]) || outer.keys().eq(["columns", "data"]) {
        return Some("split");
    }
    let outer: BTreeMap<String, Keys> = serde_json::from_str(text).ok()?;
    let first = outer.values().next()?;
    let is_index = |key: &String| key.parse::<i64>().is_ok();
    let is_grid =
        outer.len() * first.len() > 1 && outer.values().all(|inner| inner.keys().eq(first.keys()));
    match is_grid {
        true if first.keys().all(is_index) => Some("columns"),
        true if outer.keys().all(is_index) => Some("index"),
        _ => None,
    }
}
