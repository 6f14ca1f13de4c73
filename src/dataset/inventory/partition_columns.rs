//! The columns that partition folders give to the files below them.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray};
use arrow_schema::{DataType, Field, Fields, Schema};

use super::part::Part;
use crate::error::{At, Result};
use crate::runtime::Buffers;
use crate::schema::{self, spelled};
use crate::sql;

/// Types the keys, gives each part its values, and prunes the parts that the filter rules out.
pub(in crate::dataset) fn assign(
    parts: &mut [Part],
    given: Option<&Schema>,
    filter: Option<&str>,
) -> Result<Fields> {
    let mut keys: Vec<&String> = Vec::new();
    let mut text_keys: Vec<&String> = Vec::new();
    for (key, _) in parts.iter().flat_map(|part| &part.partition) {
        let name = &key.name;
        let is_wanted = name == crate::dataset::discover::FILE
            || given.is_none_or(|given| given.fields().find(name).is_some());
        if is_wanted && !keys.contains(&name) {
            keys.push(name);
        }
        if key.is_text && !text_keys.contains(&name) {
            text_keys.push(name);
        }
    }
    if keys.is_empty() {
        return Ok(Fields::empty());
    }
    let column = |key: &&String| {
        let value =
            |part: &Part| part.partition.iter().find(|(own, _)| own.name == **key)?.1.clone();
        let texts: StringArray = parts.iter().map(value).collect();
        let field = match given.and_then(|given| given.fields().find(key)) {
            Some((_, field)) => field.clone(),
            None if text_keys.contains(key) => Arc::new(Field::new(*key, DataType::Utf8, true)),
            None => Arc::new(Field::new(*key, type_of(&texts), true)),
        };
        let typed =
            schema::cast(&(Arc::new(texts) as ArrayRef), field.data_type(), &Buffers::new(0));
        Ok((field, typed.at(format_args!("the partition key {key:?}"))?))
    };
    let (fields, columns): (Vec<_>, Vec<_>) = keys.iter().map(column).collect::<Result<_>>()?;
    let all = RecordBatch::try_new(Arc::new(Schema::new(fields)), columns)?;
    let conditions = filter
        .map(|sql| sql::conjuncts(sql, all.schema_ref().fields()))
        .transpose()
        .at("option filter")?;
    // A condition that fails here may be guarded by one that needs the rows.
    let masks: Vec<_> =
        conditions.iter().flatten().filter_map(|condition| condition.passes(&all).ok()).collect();
    for (index, part) in parts.iter_mut().enumerate() {
        part.constants = all.slice(index, 1);
        part.is_pruned = masks.iter().any(|mask| !mask.value(index));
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
