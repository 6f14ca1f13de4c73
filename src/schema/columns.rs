//! Finds and adds columns by name.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, Fields, Schema, SchemaRef};

use crate::error::{Cause, Error, Result, quoted};

pub(crate) const ROW_ID: &str = "_rowid";
/// The column that holds the documents, unless an option names another.
pub(crate) const TEXT_NAMES: [&str; 2] = ["text", "content"];

/// The field with this name, or else the only one that has it in another case.
pub(crate) fn find<'a>(fields: &'a Fields, name: &str) -> Option<&'a FieldRef> {
    if let Some((_, field)) = fields.find(name) {
        return Some(field);
    }
    let lower = name.to_lowercase();
    let mut alike = fields.iter().filter(|field| field.name().to_lowercase() == lower);
    alike.next().filter(|_| alike.next().is_none())
}

/// Finds many fields by name, without a search for each.
pub(crate) struct Names<'a>(HashMap<&'a str, usize>);

impl<'a> Names<'a> {
    pub fn new(fields: &'a Fields) -> Self {
        // Backwards, so that the first of a repeated name stays.
        Self(
            fields
                .iter()
                .enumerate()
                .rev()
                .map(|(place, field)| (&**field.name(), place))
                .collect(),
        )
    }

    pub fn exact(&self, name: &str) -> Option<usize> {
        self.0.get(name).copied()
    }
}

/// The place of the column that an option names.
pub(crate) fn find_column(schema: &Schema, name: &str) -> Result<usize> {
    let field =
        find(schema.fields(), name).ok_or_else(|| no_such("column", name, schema.fields()))?;
    Ok(schema.index_of(field.name())?)
}

pub(crate) fn no_such(what: &str, name: &str, fields: &Fields) -> Error {
    let known = fields.iter().map(|field| field.name()).filter(|name| *name != ROW_ID).take(50);
    let hint = field_hint(fields, &[name]).filter(|_| what == "column").unwrap_or_default();
    Error::argument(format!("no {what} {name:?}; there are {}{hint}", quoted(known)))
        .caused_by(Cause::UnfitOption)
}

/// The cure, if one of `names` is a key of the objects in a list.
pub(crate) fn field_hint(fields: &Fields, names: &[&str]) -> Option<String> {
    fn path_to_list(fields: &Fields, names: &[&str]) -> Option<String> {
        fields.iter().find_map(|field| match field.data_type() {
            DataType::Struct(inner) => {
                Some(format!("{}.{}", field.name(), path_to_list(inner, names)?))
            }
            DataType::List(item) => {
                let DataType::Struct(keys) = item.data_type() else { return None };
                names.iter().any(|name| find(keys, name).is_some()).then(|| field.name().clone())
            }
            _ => None,
        })
    }
    let path = path_to_list(fields, names)?;
    Some(format!(" (if the rows are the items of {path:?} in a JSON document, set field={path})"))
}

/// A schema with columns that an option adds.
pub(crate) fn with_added(
    input: &Schema,
    added: impl IntoIterator<Item = Field>,
    option: &str,
) -> Result<SchemaRef> {
    let mut fields = input.fields().to_vec();
    for field in added {
        if input.fields().find(field.name()).is_some() {
            return Err(Error::argument(format!(
                "option {option}: the input has a column {:?} already (rename it with columns)",
                field.name()
            )));
        }
        fields.push(field.into());
    }
    Ok(Arc::new(Schema::new_with_metadata(fields, input.metadata().clone())))
}

/// A column that a given schema spells in another case would read as all null.
pub(crate) fn check_spelling(given: &Schema, own: &Schema) -> Result<()> {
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
pub(crate) fn as_views(fields: &Fields) -> Fields {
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
