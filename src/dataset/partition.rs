//! Hive partitions: columns that folders named `key=value` give to the files below them.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray};
use arrow_schema::{DataType, Field, Fields, Schema};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::expr;
use super::part::Part;
use super::schema::{self, spelled};
use crate::error::{At, Result};
use crate::runtime::Buffers;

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

/// Types the keys, gives each part its values, and prunes the parts that the filter rules out.
pub(super) fn assign(
    parts: &mut [Part],
    given: Option<&Schema>,
    filter: Option<&str>,
) -> Result<Fields> {
    let mut keys: Vec<&String> = Vec::new();
    for (key, _) in parts.iter().flat_map(|part| &part.partition) {
        if !keys.contains(&key) && given.is_none_or(|given| given.fields().find(key).is_some()) {
            keys.push(key);
        }
    }
    if keys.is_empty() {
        return Ok(Fields::empty());
    }
    let column = |key: &&String| {
        let value = |part: &Part| part.partition.iter().find(|(own, _)| own == *key)?.1.clone();
        let texts: StringArray = parts.iter().map(value).collect();
        let field = match given.and_then(|given| given.fields().find(key)) {
            Some((_, field)) => field.clone(),
            None => Arc::new(Field::new(*key, type_of(&texts), true)),
        };
        let typed =
            schema::cast(&(Arc::new(texts) as ArrayRef), field.data_type(), &Buffers::new(0));
        Ok((field, typed.at(format_args!("the partition key {key:?}"))?))
    };
    let (fields, columns): (Vec<_>, Vec<_>) = keys.iter().map(column).collect::<Result<_>>()?;
    let all = RecordBatch::try_new(Arc::new(Schema::new(fields)), columns)?;
    let conditions = filter
        .map(|sql| expr::conjuncts(sql, all.schema_ref().fields()))
        .transpose()
        .at("option filter")?;
    // A condition that fails here may be guarded by one that needs the rows.
    let masks: Vec<_> =
        conditions.iter().flatten().filter_map(|condition| condition.passes(&all).ok()).collect();
    for (index, part) in parts.iter_mut().enumerate() {
        (part.constants, part.is_pruned) =
            (all.slice(index, 1), masks.iter().any(|mask| !mask.value(index)));
    }
    Ok(all.schema_ref().fields().clone())
}

/// A type only if each value is spelled as that type spells it, so that no two become one.
fn type_of(texts: &StringArray) -> DataType {
    let guess = spelled::type_of(texts.iter().flatten());
    let back =
        arrow_cast::cast(texts, &guess).and_then(|typed| arrow_cast::cast(&typed, &DataType::Utf8));
    if !guess.is_null() && back.is_ok_and(|back| *back == *texts) { guess } else { DataType::Utf8 }
}
