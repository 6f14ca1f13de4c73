//! Parses records straight into columns. A record that fails leaves no trace in them.

use std::cell::Cell;
use std::fmt;

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_schema::Fields;
use serde::de::{
    Deserialize, DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor,
};
use serde_json::value::RawValue;

use super::column::{Column, Object, Takes, Values};
use super::documents::Documents;
use super::record::Rows;
use crate::error::Result;
use crate::runtime::Isa;
use crate::schema::mixed;
use crate::schema::python_json::Marks;
use crate::schema::shape::{is_beyond_float, kinds_of_number};

/// The parser would copy a string of such a record once more.
const LONG_RECORD: usize = 4 << 20;

pub(super) struct Table {
    root: Column,
    rows: Rows,
    documents: Option<Documents>,
    is_given: bool,
    /// Whether the last record failed only because the columns were guessed wrong.
    pub was_misjudged: bool,
}

/// What holds for all values of one record.
struct Parsing<'a> {
    marks: &'a Marks,
    /// Under a given schema values are cast: a number to text, or `"1"` to a number.
    is_given: bool,
    /// Taking a string by its text parses it twice, so that is left for the rare record that needs it.
    spells_scalars: bool,
    is_misjudged: Cell<bool>,
}

impl<'a> Parsing<'a> {
    fn new(marks: &'a Marks, is_given: bool, spells_scalars: bool) -> Self {
        Self { marks, is_given, spells_scalars, is_misjudged: Cell::new(false) }
    }
}

impl Table {
    /// With `whole_rows`, a key that the schema lacks is an error.
    pub fn new(
        fields: &Fields,
        rows: Rows,
        whole_rows: bool,
        is_given: bool,
        text_bytes: usize,
    ) -> Result<Self> {
        let root = Column::of_rows(fields, whole_rows, is_given, text_bytes);
        let documents = Documents::new(&root, Isa::choose()?);
        Ok(Self { root, rows, documents, is_given, was_misjudged: false })
    }

    pub fn add(&mut self, record: &str, marks: &Marks) -> serde_json::Result<()> {
        self.was_misjudged = false;
        self.rows.check(record)?;
        let wrapped;
        let record = match self.rows {
            Rows::Objects => record,
            Rows::Lists => {
                serde_json::from_str::<IgnoredAny>(record)?;
                wrapped = format!("{{\"{}\":{record}}}", Rows::LIST_COLUMN);
                &wrapped
            }
        };
        if record.len() < LONG_RECORD
            && (self.add_document(record, marks) || self.parse(record, marks, false).is_ok())
        {
            return Ok(());
        }
        self.parse(record, marks, true)
    }

    fn add_document(&mut self, record: &str, marks: &Marks) -> bool {
        let Some(documents) = self.documents.as_mut().filter(|_| marks.is_empty()) else {
            return false;
        };
        let rows_before = self.root.len();
        let parsing = &Parsing::new(marks, self.is_given, false);
        let fill = |column: &mut Column, json: &str| {
            let mut parser = serde_json::Deserializer::from_str(json);
            Filler { column, parsing }.deserialize(&mut parser).ok()
        };
        let is_added = documents.add(record, &mut self.root, fill).is_some();
        if !is_added {
            self.root.truncate(rows_before);
        }
        is_added
    }

    fn parse(
        &mut self,
        record: &str,
        marks: &Marks,
        spells_scalars: bool,
    ) -> serde_json::Result<()> {
        let rows_before = self.root.len();
        let parsing = Parsing::new(marks, self.is_given, spells_scalars);
        let mut parser = serde_json::Deserializer::from_str(record);
        let row = Filler { column: &mut self.root, parsing: &parsing };
        let added = parser.deserialize_map(row).and_then(|()| parser.end());
        if added.is_err() {
            self.root.truncate(rows_before);
        }
        self.was_misjudged = parsing.is_misjudged.get();
        added
    }

    pub fn finish(self) -> Result<RecordBatch> {
        Ok(self.root.finish()?.1.as_struct().into())
    }
}

/// Puts the parser's next value into a column.
struct Filler<'a> {
    column: &'a mut Column,
    parsing: &'a Parsing<'a>,
}

impl Filler<'_> {
    fn mismatch<E: Error>(&self, found: impl fmt::Display) -> E {
        let path = &self.column.path;
        let known = match self.column.values {
            Values::Text { takes: Takes::Scalars, .. } => {
                return E::custom(format!("field {path:?} is {found}, not text"));
            }
            Values::Null => "was only null before",
            Values::Bool(_) => "holds booleans",
            Values::Int(_) => "holds 64-bit integers",
            Values::UInt(_) => "holds unsigned integers",
            Values::Float(_) => "holds floats",
            Values::Text { takes: Takes::Strings, .. } => "holds strings",
            Values::Text { .. } => "held no string before",
            Values::List { .. } => "holds lists",
            Values::Object(_) => "holds objects",
        };
        self.parsing.is_misjudged.set(!self.parsing.is_given);
        let cure = if self.parsing.is_given { " (change schema)" } else { "" };
        E::custom(format!("field {path:?} is {found}, but its column {known}{cure}"))
    }

    fn push_integer<E: Error>(self, integer: i128) -> Result<(), E> {
        match &mut self.column.values {
            Values::Int(values) if i64::try_from(integer).is_ok() => values.push(integer as i64),
            Values::UInt(values) if u64::try_from(integer).is_ok() => values.push(integer as u64),
            _ => return Err(self.mismatch(format_args!("the number {integer}"))),
        }
        self.column.valid.push(true);
        Ok(())
    }

    /// For the columns that go by a value's own text.
    fn push_spelled<E: Error>(self, json: &str) -> Result<(), E> {
        let json = &*self.parsing.marks.restore(json);
        let string = || serde_json::from_str::<String>(json).map_err(E::custom);
        let takes = match self.column.values {
            Values::Text { takes, .. } => Some(takes),
            _ => None,
        };
        match (takes, json.as_bytes()[0]) {
            (_, b'n') | (Some(_), b'N') => self.column.push_null(),
            (None, b'"') if self.parsing.is_given => return self.push_float(&string()?),
            (None, b'"') => return Err(self.mismatch("a string")),
            (None, _) => return self.push_float(json),
            (Some(Takes::Json), b'"') if !self.parsing.is_given => {
                return Err(self.mismatch("a string"));
            }
            (Some(Takes::Mixed), b'"') => self.column.push_text(&mixed::cell_of(&string()?)),
            (Some(Takes::Strings | Takes::Scalars | Takes::Spellings), b'"') => {
                self.column.push_string(json).map_err(E::custom)?
            }
            (Some(Takes::Strings), _) => {
                return Err(self.mismatch(&json[..json.floor_char_boundary(40)]));
            }
            (Some(Takes::Scalars), b'[') => return Err(self.mismatch("a list")),
            (Some(Takes::Scalars), b'{') => return Err(self.mismatch("an object")),
            _ => self.column.push_text(json),
        }
        Ok(())
    }

    fn push_float<E: Error>(self, spelling: &str) -> Result<(), E> {
        // Only a long integer can lose digits.
        let keeps_digits = || spelling.len() < 16 || !is_beyond_float(kinds_of_number(spelling));
        match (spelling.parse(), &mut self.column.values) {
            (Ok(number), Values::Float(values)) if self.parsing.is_given || keeps_digits() => {
                values.push(number);
                self.column.valid.push(true);
                Ok(())
            }
            _ => Err(self.mismatch(&spelling[..spelling.floor_char_boundary(40)])),
        }
    }
}

impl<'de> DeserializeSeed<'de> for Filler<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        match self.column.values {
            Values::Text { takes: Takes::Strings | Takes::Scalars, .. }
                if !self.parsing.spells_scalars =>
            {
                parser.deserialize_any(self)
            }
            Values::Text { .. } | Values::Float(_) => {
                self.push_spelled(<&RawValue>::deserialize(parser)?.get())
            }
            _ => parser.deserialize_any(self),
        }
    }
}

impl<'de> Visitor<'de> for Filler<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E: Error>(self) -> Result<(), E> {
        self.column.push_null();
        Ok(())
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<(), E> {
        let Values::Bool(values) = &mut self.column.values else {
            return Err(self.mismatch(value));
        };
        values.push(value);
        self.column.valid.push(true);
        Ok(())
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<(), E> {
        self.push_integer(value.into())
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<(), E> {
        self.push_integer(value.into())
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<(), E> {
        let is_exact_integer = value.fract() == 0.0 && value.abs() < (1u64 << 53) as f64;
        match self.parsing.is_given && is_exact_integer {
            true => self.push_integer(value as i128),
            false => Err(self.mismatch(format_args!("the number {value:?}"))),
        }
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<(), E> {
        let may_be_float = !self.parsing.is_given
            && matches!(self.column.values, Values::Null | Values::Int(_) | Values::UInt(_));
        match (self.parsing.marks.word_of(text), &self.column.values) {
            (Some("NaN"), _) if !may_be_float => self.column.push_null(),
            (Some(word), _) => return Err(self.mismatch(word)),
            (None, Values::Text { .. }) => self.column.push_text(text),
            (None, Values::Int(_) | Values::UInt(_)) if self.parsing.is_given => {
                return match text.parse() {
                    Ok(integer) => self.push_integer(integer),
                    Err(_) => Err(self.mismatch("a string")),
                };
            }
            _ => return Err(self.mismatch("a string")),
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let Values::List { ends, item } = &mut self.column.values else {
            return Err(self.mismatch("a list"));
        };
        while items.next_element_seed(Filler { column: item, parsing: self.parsing })?.is_some() {}
        ends.push(item.len() as i32);
        self.column.valid.push(true);
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        let Values::Object(object) = &mut self.column.values else {
            return Err(self.mismatch("an object"));
        };
        let row = self.column.valid.len();
        let parsing = self.parsing;
        let path = &self.column.path;
        let mut expected = 0;
        while let Some(place) = entries.next_key_seed(Key { object, expected, path, parsing })? {
            let Some(place) = place else {
                entries.next_value::<IgnoredAny>()?;
                continue;
            };
            let column = &mut object.children[place];
            // Of a repeated key, the last one counts.
            if column.len() > row {
                column.truncate(row);
            }
            entries.next_value_seed(Filler { column, parsing })?;
            expected = place + 1;
        }
        for child in &mut object.children {
            if child.len() == row {
                child.push_null();
            }
        }
        self.column.valid.push(true);
        Ok(())
    }
}

/// Finds a key among an object's children.
struct Key<'a> {
    object: &'a Object,
    expected: usize,
    path: &'a str,
    parsing: &'a Parsing<'a>,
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
        let place = self.object.place_of(key, self.expected);
        if place.is_some() || !self.object.is_whole {
            return Ok(place);
        }
        self.parsing.is_misjudged.set(true);
        let path =
            if self.path.is_empty() { key.to_owned() } else { format!("{}.{key}", self.path) };
        Err(E::custom(format!("field {path:?} was not in the lines that decided the columns")))
    }
}
