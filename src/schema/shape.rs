//! What the values of a column have been so far, for formats that do not declare their types.
//!
//! Shapes join in any order to the same types, so it does not matter how rows are cut into files.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_schema::{DataType, Field, Fields, Schema, SchemaRef};
use kinds::*;

use super::mixed;

/// An object with more keys than this uses them as data.
const MOST_NESTED_KEYS: usize = 1024;
/// Up to here a float64 holds every integer, and prints it in full.
const LARGEST_EXACT_INTEGER: u128 = 1 << 53;

/// Kinds of single values, as bits.
pub(crate) mod kinds {
    pub const BOOL: u16 = 1;
    pub const STRING: u16 = 1 << 1;
    /// A number among numbers. Among anything else, it is how pandas writes null.
    pub const NAN: u16 = 1 << 2;
    pub const FRACTION: u16 = 1 << 3;
    pub const INTEGER: u16 = 1 << 4;
    pub const NEGATIVE: u16 = 1 << 5;
    pub const BEYOND_FLOAT: u16 = 1 << 6;
    pub const BEYOND_SIGNED: u16 = 1 << 7;
    pub const BEYOND_64_BITS: u16 = 1 << 8;
    pub const DATE: u16 = 1 << 9;
    pub const TIME: u16 = 1 << 10;
    pub const ZONED_TIME: u16 = 1 << 11;
    /// The values are CSV cells, which are all text if they are nothing else.
    pub const SPELLED: u16 = 1 << 12;

    pub const NUMBER: u16 =
        NAN | FRACTION | INTEGER | NEGATIVE | BEYOND_FLOAT | BEYOND_SIGNED | BEYOND_64_BITS;
}

#[derive(Clone, Default)]
pub(crate) struct Shape {
    kinds: u16,
    /// Of the items, if there were lists.
    items: Option<Box<Shape>>,
    members: Option<Box<Members>>,
}

/// The keys of all objects in a column, in the order of their first appearance.
#[derive(Clone, Default)]
pub(crate) struct Members {
    shapes: Vec<(String, Shape)>,
    places: HashMap<String, usize>,
    objects: u64,
    /// Keys, summed over the objects.
    entries: u64,
}

/// The kinds of a number in JSON's spelling.
pub(crate) fn kinds_of_number(text: &str) -> u16 {
    let digits = text.strip_prefix('-').unwrap_or(text);
    if !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return FRACTION;
    }
    let Ok(integer) = text.parse::<i128>() else { return INTEGER | BEYOND_64_BITS };
    let only_if = |holds: bool, kind: u16| if holds { kind } else { 0 };
    let is_signed = i64::try_from(integer).is_ok();
    INTEGER
        | only_if(integer < 0, NEGATIVE)
        | only_if(integer.unsigned_abs() > LARGEST_EXACT_INTEGER, BEYOND_FLOAT)
        | only_if(!is_signed, BEYOND_SIGNED)
        | only_if(!is_signed && u64::try_from(integer).is_err(), BEYOND_64_BITS)
}

/// Whether a float64 would change a number of these kinds.
pub(crate) fn is_beyond_float(kinds: u16) -> bool {
    kinds & (BEYOND_FLOAT | BEYOND_64_BITS) != 0
}

impl Shape {
    pub fn add(&mut self, kinds: u16) {
        self.kinds |= kinds;
    }

    /// Whether it is text whatever comes, so that no more values need a look.
    pub fn is_text(&self) -> bool {
        self.kinds & STRING != 0
    }

    /// Notes a list, and gives the shape of its items.
    pub fn add_list(&mut self) -> &mut Self {
        self.items.get_or_insert_default()
    }

    /// Notes an object. Gives nothing once its keys are too many to follow.
    pub fn add_object(&mut self) -> Option<&mut Members> {
        let members = self.members.get_or_insert_default();
        members.objects += 1;
        (members.len() <= MOST_NESTED_KEYS).then_some(members)
    }

    fn join(&mut self, other: &Self) {
        self.kinds |= other.kinds;
        if let Some(items) = &other.items {
            self.add_list().join(items);
        }
        if let Some(theirs) = &other.members {
            let ours = self.members.get_or_insert_default();
            if ours.len() <= MOST_NESTED_KEYS {
                ours.join(theirs);
            }
        }
    }

    /// The narrowest column in which every value stays what it is.
    pub fn field(&self, name: &str) -> Field {
        match self.common_type() {
            Some(data_type) => Field::new(name, data_type, true),
            None if self.kinds & SPELLED != 0 => Field::new(name, DataType::Utf8, true),
            None if self.kinds & STRING != 0 => mixed::field_with_strings(name),
            None => mixed::json_field(name),
        }
    }

    fn common_type(&self) -> Option<DataType> {
        let kinds = self.kinds & !SPELLED;
        let others = kinds & !NAN;
        let moment = |zone| DataType::Timestamp(arrow_schema::TimeUnit::Microsecond, zone);
        match (&self.items, &self.members, others) {
            (Some(items), None, 0) => {
                Some(DataType::List(Arc::new(items.field(Field::LIST_FIELD_DEFAULT_NAME))))
            }
            (None, Some(members), 0) if !members.are_data() => {
                Some(DataType::Struct(members.fields()))
            }
            (Some(_), ..) | (_, Some(_), _) => None,
            _ if kinds == 0 => Some(DataType::Null),
            _ if kinds & !NUMBER == 0 => self.number_type(),
            (.., BOOL) => Some(DataType::Boolean),
            (.., STRING) => Some(DataType::Utf8),
            (.., DATE) => Some(DataType::Date32),
            (.., ZONED_TIME) => Some(moment(Some("UTC".into()))),
            _ if others & !DATE == TIME => Some(moment(None)),
            _ => None,
        }
    }

    fn number_type(&self) -> Option<DataType> {
        let has = |kinds: u16| self.kinds & kinds != 0;
        if has(FRACTION | NAN) {
            (!is_beyond_float(self.kinds)).then_some(DataType::Float64)
        } else if !has(BEYOND_SIGNED | BEYOND_64_BITS) {
            Some(DataType::Int64)
        } else {
            (!has(NEGATIVE | BEYOND_64_BITS)).then_some(DataType::UInt64)
        }
    }
}

impl Members {
    pub fn len(&self) -> usize {
        self.shapes.len()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.shapes.iter().map(|(name, _)| name.as_str())
    }

    /// Notes a key of the last object, and gives the shape of its values.
    pub fn add_key(&mut self, key: &str) -> &mut Shape {
        self.entries += 1;
        self.shape_of(key)
    }

    fn shape_of(&mut self, key: &str) -> &mut Shape {
        let place = self.places.get(key).copied().unwrap_or(self.len());
        if place == self.len() {
            self.places.insert(key.into(), place);
            self.shapes.push((key.into(), Shape::default()));
        }
        &mut self.shapes[place].1
    }

    pub fn join(&mut self, other: &Self) {
        self.objects += other.objects;
        self.entries += other.entries;
        for (key, shape) in &other.shapes {
            self.shape_of(key).join(shape);
        }
    }

    /// Whether the keys are data, such as names or ids, so that a struct would be nearly all null.
    fn are_data(&self) -> bool {
        let keys = self.len() as u64;
        let is_sparse = 8 * self.entries <= self.objects * keys;
        let keys_seldom_repeat = self.entries < 2 * keys;
        self.len() > MOST_NESTED_KEYS
            || (is_sparse && keys >= 8 && (keys_seldom_repeat || keys > 256))
    }

    pub fn fields(&self) -> Fields {
        self.shapes.iter().map(|(name, shape)| shape.field(name)).collect()
    }

    pub fn schema(&self) -> SchemaRef {
        Arc::new(Schema::new(self.fields()))
    }
}

/// The columns that some rows of a file have.
#[derive(Clone, Default)]
pub(crate) struct Guess {
    pub columns: Members,
    /// Whether rows are left that had no say.
    pub is_partial: bool,
}
