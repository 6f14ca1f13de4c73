//! The `schema` option: names with types, or an exact Arrow schema.

use std::sync::Arc;

use arrow_schema::{DataType, Field, Schema, SchemaRef};

use crate::error::{At, Error, Result};
use crate::options::Options;
use crate::schema::sizes::check_size;
use crate::schema::{decode, encode};
use crate::sql::named_type;

const EXACT: &str = "@arrow:";

impl Options {
    /// Sets the option `schema` from an Arrow schema, with its metadata.
    #[must_use]
    pub fn schema(self, schema: &Schema) -> Self {
        self.set("schema", exact(schema))
    }
}

/// The option's one item for this schema.
pub(crate) fn exact(schema: &Schema) -> String {
    format!("{EXACT}{}", encode(schema))
}

pub(crate) fn parse(items: &[String]) -> Result<SchemaRef> {
    let schema = parse_any(items)?;
    check_size(&DataType::Struct(schema.fields().clone()))?;
    Ok(schema)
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
