//! Schemas as text: for people, and in the exact form that plans store.

use std::sync::Arc;

use arrow_ipc::convert::{IpcSchemaEncoder, try_fb_to_schema};
use arrow_ipc::writer::DictionaryTracker;
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use base64::prelude::{BASE64_STANDARD, Engine};

use crate::error::{Error, Result};

pub(crate) fn encode(schema: &Schema) -> String {
    let mut dictionaries = DictionaryTracker::new(false);
    BASE64_STANDARD.encode(
        IpcSchemaEncoder::new()
            .with_dictionary_tracker(&mut dictionaries)
            .schema_to_fb(schema)
            .finished_data(),
    )
}

pub(crate) fn decode(text: &str) -> Result<SchemaRef> {
    let bytes = BASE64_STANDARD.decode(text).map_err(|error| Error::data(error.to_string()))?;
    Ok(Arc::new(try_fb_to_schema(
        arrow_ipc::root_as_schema(&bytes).map_err(|error| Error::data(error.to_string()))?,
    )?))
}

/// As [`spell_type`], for a type without a field.
pub(crate) fn spell(data_type: &DataType) -> String {
    spell_type(&Field::new("", data_type.clone(), true))
}

/// A field's type for people, in the words of the `schema` option where it has them.
pub(crate) fn spell_type(field: &Field) -> String {
    use DataType::*;
    let plain = match field.data_type() {
        _ if super::mixed::has_strings(field) => "mixed".into(),
        Utf8 | Utf8View => "string".into(),
        BinaryView => "binary".into(),
        LargeUtf8 => "large_string".into(),
        LargeBinary => "large_binary".into(),
        Boolean => "bool".into(),
        Date32 => "date".into(),
        Decimal128(digits, scale) => format!("decimal({digits}, {scale})"),
        List(item) | LargeList(item) => format!("{}[]", spell_type(item)),
        FixedSizeList(item, len) => format!("{}[{len}]", spell_type(item)),
        Struct(fields) => {
            let members: Vec<String> = fields
                .iter()
                .map(|field| format!("{} {}", field.name(), spell_type(field)))
                .collect();
            format!("struct({})", members.join(", "))
        }
        Map(entries, _) => format!("map of {}", spell_type(entries)),
        Timestamp(unit, zone) => format!(
            "timestamp({unit}{})",
            zone.as_ref().map_or(String::new(), |zone| format!(", {zone}"))
        ),
        other => other.to_string().to_lowercase(),
    };
    field.extension_type_name().map_or(plain.clone(), |name| format!("{name} of {plain}"))
}
