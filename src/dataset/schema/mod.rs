//! One schema over many files, and batches made to fit it.

mod conform;
pub(super) mod spelled;
mod text;
mod union;

use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, Fields, Schema};
pub(super) use conform::cast;
pub(crate) use conform::conform;
pub(crate) use text::spell_type;
pub(super) use text::{decode, encode};
pub(super) use union::{union, widen};

use crate::error::{Error, Result, quoted};

pub(super) const ROW_ID: &str = "_rowid";

/// The field with this name, or else the only one that has it in another case.
pub(super) fn find<'a>(fields: &'a Fields, name: &str) -> Option<&'a FieldRef> {
    let mut alike =
        fields.iter().filter(|field| field.name().to_lowercase() == name.to_lowercase());
    fields
        .find(name)
        .map(|(_, field)| field)
        .or_else(|| alike.next().filter(|_| alike.next().is_none()))
}

/// The place of the column that an option names.
pub(crate) fn find_column(schema: &Schema, name: &str) -> Result<usize> {
    let field =
        find(schema.fields(), name).ok_or_else(|| no_such("column", name, schema.fields()))?;
    Ok(schema.index_of(field.name())?)
}

pub(super) fn no_such(what: &str, name: &str, fields: &Fields) -> Error {
    let known = fields.iter().map(|field| field.name()).filter(|name| *name != ROW_ID).take(50);
    Error::argument(format!("no {what} {name:?}; there are {}", quoted(known)))
}

/// A column that a given schema spells in another case would read as all null.
pub(super) fn check_spelling(given: &Schema, own: &Schema) -> Result<()> {
    let mut pairs = given
        .fields()
        .iter()
        .filter_map(|field| Some((field.name(), find(own.fields(), field.name())?.name())));
    match pairs.find(|(wanted, found)| wanted != found && given.fields().find(found).is_none()) {
        Some((wanted, found)) => Err(Error::argument(format!(
            "its column {found:?} is {wanted:?} in the option schema (spell them alike)"
        ))),
        None => Ok(()),
    }
}

/// Views point into what was read: no copy, and no offset to overflow.
pub(super) fn as_views(fields: &Fields) -> Fields {
    let as_view = |field: &FieldRef| match field.data_type() {
        DataType::Utf8 | DataType::LargeUtf8 => {
            Arc::new(Field::clone(field).with_data_type(DataType::Utf8View))
        }
        DataType::Binary | DataType::LargeBinary => {
            Arc::new(Field::clone(field).with_data_type(DataType::BinaryView))
        }
        _ => field.clone(),
    };
    fields.iter().map(as_view).collect()
}
