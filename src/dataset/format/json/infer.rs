//! Columns and their types from a sample of records. A string is never taken for anything else.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_schema::{DataType, Field, Fields, Schema, SchemaRef};
use serde::de::Error as _;
use serde_json::{Map, Value};

use super::record::marked_number;

const EXTENSION: &str = "ARROW:extension:name";
/// A column of this extension type holds JSON text, because its values have no common type.
const JSON: &str = "arrow.json";
/// An object with more keys than this uses them as data, and becomes JSON text.
const MOST_NESTED_KEYS: usize = 1024;

pub(in crate::dataset) fn holds_json(field: &Field) -> bool {
    field.metadata().get(EXTENSION).is_some_and(|name| name == JSON)
}

#[derive(Default)]
pub(super) enum Shape {
    #[default]
    Null,
    Bool,
    Number {
        has_negative: bool,
        has_huge: bool,
        has_fraction: bool,
    },
    Text,
    List(Box<Shape>),
    Object(Vec<(String, Shape)>, HashMap<String, usize>),
    Mixed,
}

impl Shape {
    pub fn add(&mut self, record: &str) -> serde_json::Result<()> {
        match serde_json::from_str(record)? {
            Value::Object(row) => self.merge_object(&row),
            _ => return Err(serde_json::Error::custom("each row must be a JSON object")),
        }
        Ok(())
    }

    pub fn has_rows(&self) -> bool {
        !matches!(self, Self::Null)
    }

    pub fn schema(&self) -> SchemaRef {
        Arc::new(Schema::new(self.fields()))
    }

    fn merge(&mut self, value: &Value) {
        let number = match value {
            Value::Number(number) => Some((
                number.as_i64().is_some_and(|n| n < 0),
                number.is_u64() && !number.is_i64(),
                number.is_f64(),
            )),
            Value::String(text) => marked_number(text).map(|_| (false, false, true)),
            _ => None,
        };
        match (&mut *self, value, number) {
            (_, Value::Null, _)
            | (Self::Bool, Value::Bool(_), _)
            | (Self::Text, Value::String(_), None) => {}
            (Self::Null, _, Some((has_negative, has_huge, has_fraction))) => {
                *self = Self::Number { has_negative, has_huge, has_fraction }
            }
            (Self::Number { has_negative, has_huge, has_fraction }, _, Some(new)) => {
                (*has_negative, *has_huge, *has_fraction) =
                    (*has_negative | new.0, *has_huge | new.1, *has_fraction | new.2);
            }
            (Self::Null, Value::Bool(_), _) => *self = Self::Bool,
            (Self::Null, Value::String(_), _) => *self = Self::Text,
            (Self::Null, Value::Array(_), _) => {
                *self = Self::List(Box::default());
                self.merge(value);
            }
            (Self::List(item), Value::Array(values), _) => {
                values.iter().for_each(|value| item.merge(value))
            }
            (Self::Object(fields, _), _, _) if fields.len() > MOST_NESTED_KEYS => {
                *self = Self::Mixed
            }
            (Self::Null | Self::Object(..), Value::Object(object), _) => self.merge_object(object),
            _ => *self = Self::Mixed,
        }
    }

    fn merge_object(&mut self, object: &Map<String, Value>) {
        if let Self::Null = self {
            *self = Self::Object(Vec::new(), HashMap::new());
        }
        let Self::Object(fields, places) = self else { return };
        for (key, value) in object {
            let place = places.get(key).copied().unwrap_or_else(|| {
                places.insert(key.clone(), fields.len());
                fields.push((key.clone(), Self::Null));
                fields.len() - 1
            });
            fields[place].1.merge(value);
        }
    }

    fn fields(&self) -> Fields {
        match self {
            Self::Object(fields, _) => {
                fields.iter().map(|(name, shape)| shape.field(name)).collect()
            }
            _ => Fields::empty(),
        }
    }

    fn field(&self, name: &str) -> Field {
        let data_type = match self {
            Self::Null => DataType::Null,
            Self::Bool => DataType::Boolean,
            Self::Number { has_fraction: true, .. } => DataType::Float64,
            Self::Number { has_huge: false, .. } => DataType::Int64,
            Self::Number { has_negative: false, .. } => DataType::UInt64,
            Self::Text => DataType::Utf8,
            Self::List(item) => {
                DataType::List(Arc::new(item.field(Field::LIST_FIELD_DEFAULT_NAME)))
            }
            Self::Object(..) => DataType::Struct(self.fields()),
            Self::Number { .. } | Self::Mixed => {
                let metadata = HashMap::from([
                    (EXTENSION.to_owned(), JSON.to_owned()),
                    ("ARROW:extension:metadata".to_owned(), String::new()),
                ]);
                return Field::new(name, DataType::Utf8, true).with_metadata(metadata);
            }
        };
        Field::new(name, data_type, true)
    }
}
