//! The `schema` option: names with types, or an exact Arrow schema.

use std::sync::Arc;

use arrow_schema::{DataType, Field, Fields, Schema, SchemaRef};

use super::expr::named_type;
use super::schema::{decode, encode};
use crate::error::{At, Error, Result};
use crate::options::Options;

const EXACT: &str = "@arrow:";
/// A null takes as much as any value of a fixed size, so the input does not bound these.
const MOST_FIXED_BYTES: usize = 64 << 20;

impl Options {
    /// Sets the option `schema` from an Arrow schema, with its metadata.
    #[must_use]
    pub fn schema(self, schema: &Schema) -> Self {
        self.set("schema", exact(schema))
    }
}

/// The option's one item for this schema.
pub(super) fn exact(schema: &Schema) -> String {
    format!("{EXACT}{}", encode(schema))
}

pub(super) fn parse(items: &[String]) -> Result<SchemaRef> {
    let schema = parse_any(items)?;
    check_size(&DataType::Struct(schema.fields().clone()))?;
    Ok(schema)
}

/// The bytes that a row takes in lists and binaries of a fixed size, null or not.
pub(super) fn fixed_bytes(fields: &Fields) -> usize {
    fields.iter().map(|field| fixed_bytes_of(field.data_type())).fold(0, usize::saturating_add)
}

pub(super) fn fixed_bytes_of(data_type: &DataType) -> usize {
    match data_type {
        DataType::FixedSizeList(..) | DataType::FixedSizeBinary(_) => null_bytes(data_type),
        DataType::Struct(fields) => fixed_bytes(fields),
        _ => 0,
    }
}

/// About what one null of this type takes.
fn null_bytes(data_type: &DataType) -> usize {
    match data_type {
        DataType::FixedSizeBinary(len) => *len as usize,
        DataType::FixedSizeList(item, len) => {
            null_bytes(item.data_type()).max(1).saturating_mul(*len as usize)
        }
        DataType::Struct(fields) => {
            fields.iter().map(|field| null_bytes(field.data_type())).fold(0, usize::saturating_add)
        }
        DataType::Boolean => 1,
        other => other.primitive_width().unwrap_or(8),
    }
}

/// Refuses a type of which one value, at any depth, takes more memory than a row may.
pub(super) fn check_size(data_type: &DataType) -> Result<()> {
    use DataType::*;
    if fixed_bytes_of(data_type) > MOST_FIXED_BYTES {
        return Err(Error::argument(
            "lists of a fixed size may take at most 64 MiB in a row (leave the size out, as in float32[])",
        ));
    }
    match data_type {
        List(item) | LargeList(item) | FixedSizeList(item, _) | Map(item, _) => {
            check_size(item.data_type())
        }
        Struct(fields) => fields.iter().try_for_each(|field| check_size(field.data_type())),
        _ => Ok(()),
    }
}

/// Items are `name type`, `name:type` or `name=type`. A name may be in double quotes.
fn parse_any(items: &[String]) -> Result<SchemaRef> {
    if let [only] = items
        && let Some(exact) = only.strip_prefix(EXACT)
    {
        return decode(exact);
    }
    let mut fields = Vec::<Field>::new();
    for item in items.iter().map(|item| item.trim()) {
        let split = item
            .strip_prefix('"')
            .map_or_else(|| item.split_once([':', '=', ' ']), |rest| rest.split_once('"'));
        let (name, data_type) = split.ok_or_else(|| {
            Error::argument(format!("{item:?} is not a name and a type, such as `id int64`"))
        })?;
        if fields.iter().any(|field| field.name() == name) {
            return Err(Error::argument(format!("{name:?} is there twice")));
        }
        fields.push(Field::new(
            name,
            named_type(data_type.trim_start_matches([':', '=', ' '])).at(name)?,
            true,
        ));
    }
    Ok(Arc::new(Schema::new(fields)))
}
