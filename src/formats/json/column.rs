//! Columns that grow a value at a time, and can drop the values of a record that failed.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::{
    ArrayRef, BooleanArray, Float64Array, Int64Array, ListArray, NullArray, StringArray,
    StructArray, UInt64Array,
};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, Field, FieldRef, Fields};

use super::strings;
use crate::error::Result;
use crate::schema::mixed;

pub(super) struct Column {
    /// From the row down, for messages.
    pub path: String,
    field: FieldRef,
    pub valid: Vec<bool>,
    pub values: Values,
}

/// Each in the widest type of its kind. The caller casts them.
pub(super) enum Values {
    Null,
    Bool(Vec<bool>),
    Int(Vec<i64>),
    UInt(Vec<u64>),
    Float(Vec<f64>),
    Text { ends: Vec<i32>, bytes: Vec<u8>, takes: Takes },
    List { ends: Vec<i32>, item: Box<Column> },
    Object(Object),
}

pub(super) struct Object {
    pub children: Vec<Column>,
    places: HashMap<String, usize>,
    /// Whether a key that it lacks would be lost, rather than left out on purpose.
    pub is_whole: bool,
}

/// The values that a text column takes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Takes {
    Strings,
    /// For a job that wants documents: also numbers and booleans, as they are spelled.
    Scalars,
    /// For a cast to parse: strings as themselves, and all else as it is spelled.
    Spellings,
    /// Anything, as JSON text.
    Json,
    /// Anything, as the cells of a mixed column with strings.
    Mixed,
}

impl Object {
    /// Under a schema that `is_given`, unknown keys are left out at any depth.
    fn new(prefix: &str, fields: &Fields, is_whole: bool, is_given: bool) -> Self {
        let child =
            |field: &FieldRef| Column::new(format!("{prefix}{}", field.name()), field, is_given);
        let names = fields.iter().map(|field| field.name().clone());
        Self {
            children: fields.iter().map(child).collect(),
            places: names.zip(0..).collect(),
            is_whole,
        }
    }

    /// Keys mostly come in one order, so the `expected` place is tried first.
    pub fn place_of(&self, key: &str, expected: usize) -> Option<usize> {
        match self.children.get(expected) {
            Some(child) if child.field.name() == key => Some(expected),
            _ => self.places.get(key).copied(),
        }
    }
}

impl Column {
    /// The rows themselves. Their texts will take about `text_bytes`.
    pub fn of_rows(fields: &Fields, is_whole: bool, is_given: bool, text_bytes: usize) -> Self {
        let mut rows = Object::new("", fields, is_whole, is_given);
        // Untouched memory costs nothing, and growing would copy. Of many columns, each is small.
        for child in rows.children.iter_mut().take(64) {
            if let Values::Text { bytes, .. } = &mut child.values {
                bytes.reserve(text_bytes);
            }
        }
        let field = Arc::new(Field::new("", DataType::Null, false));
        Self { path: String::new(), field, valid: Vec::new(), values: Values::Object(rows) }
    }

    fn new(path: String, field: &FieldRef, is_given: bool) -> Self {
        use DataType::*;
        let text = |takes| Values::Text { ends: vec![0], bytes: Vec::new(), takes };
        let values = match field.data_type() {
            _ if mixed::has_strings(field) => text(Takes::Mixed),
            _ if mixed::is_mixed(field) => text(Takes::Json),
            Null => Values::Null,
            Boolean => Values::Bool(Vec::new()),
            UInt64 => Values::UInt(Vec::new()),
            number if number.is_integer() => Values::Int(Vec::new()),
            number if number.is_floating() => Values::Float(Vec::new()),
            List(item) | LargeList(item) | FixedSizeList(item, _) => Values::List {
                ends: vec![0],
                item: Box::new(Self::new(format!("{path}[]"), item, is_given)),
            },
            Struct(fields) => {
                Values::Object(Object::new(&format!("{path}."), fields, !is_given, is_given))
            }
            Utf8 | LargeUtf8 if !is_given => text(Takes::Strings),
            // No guess gives this type; only a job asks for it.
            Utf8View if !is_given => text(Takes::Scalars),
            _ => text(Takes::Spellings),
        };
        Self { path, field: field.clone(), valid: Vec::new(), values }
    }

    pub fn len(&self) -> usize {
        self.valid.len()
    }

    pub fn push_null(&mut self) {
        self.valid.push(false);
        match &mut self.values {
            Values::Null => {}
            Values::Bool(values) => values.push(false),
            Values::Int(values) => values.push(0),
            Values::UInt(values) => values.push(0),
            Values::Float(values) => values.push(0.0),
            Values::Text { ends, .. } | Values::List { ends, .. } => {
                ends.push(ends[ends.len() - 1])
            }
            Values::Object(object) => object.children.iter_mut().for_each(Self::push_null),
        }
    }

    pub fn push_text(&mut self, text: &str) {
        if let Values::Text { ends, bytes, .. } = &mut self.values {
            bytes.extend_from_slice(text.as_bytes());
            ends.push(bytes.len() as i32);
            self.valid.push(true);
        }
    }

    /// `json` is a string with its quotes.
    pub fn push_string(&mut self, json: &str) -> serde_json::Result<()> {
        if let Values::Text { bytes, .. } = &mut self.values {
            strings::unescape(json, |piece| bytes.extend_from_slice(piece.as_bytes()))?;
        }
        self.push_text("");
        Ok(())
    }

    pub fn truncate(&mut self, rows: usize) {
        self.valid.truncate(rows);
        match &mut self.values {
            Values::Null => {}
            Values::Bool(values) => values.truncate(rows),
            Values::Int(values) => values.truncate(rows),
            Values::UInt(values) => values.truncate(rows),
            Values::Float(values) => values.truncate(rows),
            Values::Text { ends, bytes, .. } => {
                ends.truncate(rows + 1);
                bytes.truncate(ends[rows] as usize);
            }
            Values::List { ends, item } => {
                ends.truncate(rows + 1);
                item.truncate(ends[rows] as usize);
            }
            Values::Object(object) => {
                object.children.iter_mut().for_each(|child| child.truncate(rows))
            }
        }
    }

    /// The values, and their field in the type that they were gathered in.
    pub fn finish(self) -> Result<(FieldRef, ArrayRef)> {
        let rows = self.len();
        let nulls = self.valid.contains(&false).then(|| NullBuffer::from(self.valid));
        let array: ArrayRef = match self.values {
            Values::Null => Arc::new(NullArray::new(rows)),
            Values::Bool(values) => Arc::new(BooleanArray::new(values.into(), nulls)),
            Values::Int(values) => Arc::new(Int64Array::new(values.into(), nulls)),
            Values::UInt(values) => Arc::new(UInt64Array::new(values.into(), nulls)),
            Values::Float(values) => Arc::new(Float64Array::new(values.into(), nulls)),
            Values::Text { ends, mut bytes, .. } => {
                bytes.shrink_to_fit();
                // SAFETY: `bytes` is whole `str`s, and `ends` has the end of each.
                Arc::new(unsafe {
                    StringArray::new_unchecked(OffsetBuffer::new(ends.into()), bytes.into(), nulls)
                })
            }
            Values::List { ends, item } => {
                let (item, items) = item.finish()?;
                Arc::new(ListArray::try_new(item, OffsetBuffer::new(ends.into()), items, nulls)?)
            }
            Values::Object(object) => {
                let children = object.children.into_iter().map(Self::finish);
                let (fields, arrays): (Vec<_>, _) = children.collect::<Result<_>>()?;
                Arc::new(StructArray::try_new_with_length(fields.into(), arrays, nulls, rows)?)
            }
        };
        let field = Field::clone(&self.field).with_data_type(array.data_type().clone());
        Ok((Arc::new(field.with_nullable(true)), array))
    }
}
