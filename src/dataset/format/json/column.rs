//! Parses records straight into columns. A record that fails leaves no trace in them.

use std::fmt;
use std::sync::Arc;

use arrow_array::{
    ArrayRef, BooleanArray, Float64Array, Int64Array, ListArray, NullArray, RecordBatch,
    StringArray, StructArray, UInt64Array, cast::AsArray,
};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, Field, Fields, Schema};
use serde::de::{
    Deserialize, DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor,
};
use serde_json::value::RawValue;

use super::infer::holds_json;
use super::record::marked_number;
use crate::error::Result;

const CURE: &str = "raise infer_bytes, or give schema";

pub(super) struct Table(Column);

impl Table {
    /// With `whole_rows`, a key that the schema lacks is an error. Under a schema that `is_given`,
    /// it is left out at any depth, and values are cast: a number to text, or `"1"` to a number.
    pub fn new(schema: &Schema, whole_rows: bool, is_given: bool, text_bytes: usize) -> Self {
        let mut root =
            Column::of(String::new(), Column::object("", schema.fields(), whole_rows, is_given));
        if let Values::Object { children, .. } = &mut root.values {
            for (_, child) in children {
                if let Values::Text { bytes, .. } = &mut child.values {
                    // Untouched memory costs nothing, and growing would copy.
                    bytes.reserve(text_bytes);
                }
            }
        }
        Self(root)
    }

    pub fn add(&mut self, record: &str) -> serde_json::Result<()> {
        let (rows, mut parser) = (self.0.valid.len(), serde_json::Deserializer::from_str(record));
        let added = match record.trim_ascii_start().starts_with('{') {
            true => parser.deserialize_map(&mut self.0).and_then(|()| parser.end()),
            false => serde_json::from_str::<IgnoredAny>(record)
                .and(Err(Error::custom("each row must be a JSON object"))),
        };
        added.inspect_err(|_| self.0.truncate(rows))
    }

    pub fn finish(self) -> Result<RecordBatch> {
        Ok(self.0.finish()?.as_struct().into())
    }
}

struct Column {
    path: String,
    valid: Vec<bool>,
    is_lenient: bool,
    values: Values,
}

/// Each in the widest type of its kind. The caller casts them.
enum Values {
    Null,
    Bool(Vec<bool>),
    Int(Vec<i64>),
    UInt(Vec<u64>),
    Float(Vec<f64>),
    Text { ends: Vec<i32>, bytes: Vec<u8>, takes: Takes },
    List { ends: Vec<i32>, item: Box<Column> },
    Object { children: Vec<(String, Column)>, is_whole: bool },
}

#[derive(Clone, Copy, PartialEq)]
enum Takes {
    Strings,
    /// Also the digits of a number, which a cast then parses.
    Scalars,
    /// Anything, as JSON text.
    Json,
}

impl Column {
    fn of(path: String, values: Values) -> Self {
        Self { path, valid: Vec::new(), is_lenient: false, values }
    }

    fn new(path: String, field: &Field, is_given: bool) -> Self {
        use DataType::*;
        let text = |takes| Values::Text { ends: vec![0], bytes: Vec::new(), takes };
        let values = match field.data_type() {
            _ if holds_json(field) => text(Takes::Json),
            Null => Values::Null,
            Boolean => Values::Bool(Vec::new()),
            UInt64 => Values::UInt(Vec::new()),
            number if number.is_integer() => Values::Int(Vec::new()),
            number if number.is_floating() => Values::Float(Vec::new()),
            List(item) | LargeList(item) | FixedSizeList(item, _) => Values::List {
                ends: vec![0],
                item: Box::new(Self::new(format!("{path}[]"), item, is_given)),
            },
            Struct(fields) => Self::object(&format!("{path}."), fields, !is_given, is_given),
            Utf8 | LargeUtf8 | Utf8View if !is_given => text(Takes::Strings),
            _ => text(Takes::Scalars),
        };
        Self { is_lenient: is_given, ..Self::of(path, values) }
    }

    fn object(prefix: &str, fields: &Fields, is_whole: bool, is_given: bool) -> Values {
        let child = |field: &Arc<Field>| {
            (field.name().clone(), Self::new(format!("{prefix}{}", field.name()), field, is_given))
        };
        Values::Object { children: fields.iter().map(child).collect(), is_whole }
    }

    fn push_null(&mut self) {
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
            Values::Object { children, .. } => {
                children.iter_mut().for_each(|(_, child)| child.push_null())
            }
        }
    }

    fn truncate(&mut self, rows: usize) {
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
            Values::Object { children, .. } => {
                children.iter_mut().for_each(|(_, child)| child.truncate(rows))
            }
        }
    }

    fn push_text(&mut self, text: &str) {
        if let Values::Text { ends, bytes, .. } = &mut self.values {
            bytes.extend_from_slice(text.as_bytes());
            ends.push(bytes.len() as i32);
            self.valid.push(true);
        }
    }

    fn mismatch<E: Error>(&self, found: impl fmt::Display) -> E {
        let known = match self.values {
            Values::Null => "was only null before",
            Values::Bool(_) => "holds booleans",
            Values::Int(_) => "holds 64-bit integers",
            Values::UInt(_) => "holds unsigned integers",
            Values::Float(_) => "holds numbers",
            Values::Text { .. } => "holds strings",
            Values::List { .. } => "holds lists",
            Values::Object { .. } => "holds objects",
        };
        E::custom(format!("field {:?} is {found}, but its column {known} ({CURE})", self.path))
    }

    fn push_number<E: Error>(&mut self, whole: Option<i128>, number: f64) -> Result<(), E> {
        let found = || whole.map_or_else(|| number.to_string(), |whole| whole.to_string());
        match (&mut self.values, whole) {
            (Values::Int(values), Some(whole)) if i64::try_from(whole).is_ok() => {
                values.push(whole as i64)
            }
            (Values::UInt(values), Some(whole)) if whole >= 0 => values.push(whole as u64),
            (Values::Float(values), _) => values.push(number),
            _ => return Err(self.mismatch(format_args!("the number {}", found()))),
        }
        self.valid.push(true);
        Ok(())
    }

    fn finish(self) -> Result<ArrayRef> {
        let (rows, nulls) =
            (self.valid.len(), self.valid.contains(&false).then(|| NullBuffer::from(self.valid)));
        let field = |name: &str, array: &ArrayRef| {
            Arc::new(Field::new(name, array.data_type().clone(), true))
        };
        Ok(match self.values {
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
                let items = item.finish()?;
                Arc::new(ListArray::try_new(
                    field(Field::LIST_FIELD_DEFAULT_NAME, &items),
                    OffsetBuffer::new(ends.into()),
                    items,
                    nulls,
                )?)
            }
            Values::Object { children, .. } => {
                let children = children
                    .into_iter()
                    .map(|(name, child)| child.finish().map(|array| (field(&name, &array), array)));
                let (fields, arrays): (Vec<_>, _) = children.collect::<Result<_>>()?;
                Arc::new(StructArray::try_new_with_length(fields.into(), arrays, nulls, rows)?)
            }
        })
    }
}

impl<'de> DeserializeSeed<'de> for &mut Column {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        let Values::Text { takes: takes @ (Takes::Json | Takes::Scalars), .. } = self.values else {
            return parser.deserialize_any(self);
        };
        match <&RawValue>::deserialize(parser)?.get() {
            "null" => self.push_null(),
            quoted if takes == Takes::Scalars && quoted.starts_with('"') => {
                self.push_text(&serde_json::from_str::<String>(quoted).map_err(Error::custom)?)
            }
            raw => self.push_text(raw),
        }
        Ok(())
    }
}

impl<'de> Visitor<'de> for &mut Column {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E: Error>(self) -> Result<(), E> {
        self.push_null();
        Ok(())
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<(), E> {
        let Values::Bool(values) = &mut self.values else { return Err(self.mismatch(value)) };
        values.push(value);
        self.valid.push(true);
        Ok(())
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<(), E> {
        self.push_number(Some(value.into()), value as f64)
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<(), E> {
        self.push_number(Some(value.into()), value as f64)
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<(), E> {
        let is_whole = self.is_lenient && value.fract() == 0.0 && value.abs() < (1u64 << 53) as f64;
        self.push_number(is_whole.then_some(value as i128), value)
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<(), E> {
        match (marked_number(text), &self.values) {
            (Some(number), _) => return self.push_number(None, number),
            (None, Values::Text { .. }) => self.push_text(text),
            (None, Values::Int(_) | Values::UInt(_) | Values::Float(_)) if self.is_lenient => {
                match text.parse() {
                    Ok(number) => return self.push_number(text.parse().ok(), number),
                    Err(_) => return Err(self.mismatch("a string")),
                }
            }
            _ => return Err(self.mismatch("a string")),
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let Values::List { ends, item } = &mut self.values else {
            return Err(self.mismatch("a list"));
        };
        while items.next_element_seed(&mut **item)?.is_some() {}
        ends.push(item.valid.len() as i32);
        self.valid.push(true);
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        let Values::Object { children, is_whole } = &mut self.values else {
            return Err(self.mismatch("an object"));
        };
        let (row, mut expected) = (self.valid.len(), 0);
        while let Some(place) = entries.next_key_seed(Key {
            children,
            expected,
            parent: is_whole.then_some(&self.path),
        })? {
            let Some(place) = place else {
                entries.next_value::<IgnoredAny>()?;
                continue;
            };
            let child = &mut children[place].1;
            // Of a repeated key, the last one counts.
            if child.valid.len() > row {
                child.truncate(row);
            }
            entries.next_value_seed(child)?;
            expected = place + 1;
        }
        children
            .iter_mut()
            .filter(|(_, child)| child.valid.len() == row)
            .for_each(|(_, child)| child.push_null());
        self.valid.push(true);
        Ok(())
    }
}

/// Finds a key among the children.
struct Key<'a> {
    children: &'a [(String, Column)],
    /// Keys mostly come in one order.
    expected: usize,
    /// The object's path, if an unknown key is an error.
    parent: Option<&'a String>,
}

impl<'de> DeserializeSeed<'de> for Key<'_> {
    type Value = Option<usize>;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<Self::Value, D::Error> {
        parser.deserialize_str(self)
    }
}

impl Visitor<'_> for Key<'_> {
    type Value = Option<usize>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_str<E: Error>(self, key: &str) -> Result<Self::Value, E> {
        let place = (self.expected..self.children.len())
            .chain(0..self.expected)
            .find(|&place| self.children[place].0 == key);
        match (place, self.parent) {
            (None, Some(parent)) => {
                let path =
                    if parent.is_empty() { key.to_owned() } else { format!("{parent}.{key}") };
                Err(E::custom(format!(
                    "field {path:?} was not in the lines that decided the columns ({CURE})"
                )))
            }
            _ => Ok(place),
        }
    }
}
