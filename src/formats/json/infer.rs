//! The shapes of records' values. A string is never taken for anything else.

use std::fmt;

use serde::de::{Deserializer, Error as _, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Error, Result};

use super::record::Rows;
use crate::schema::python_json::Marks;
use crate::schema::shape::{Members, Shape, kinds, kinds_of_number};

/// As deep as the parser goes.
const DEEPEST: usize = 127;
const MOST_COLUMNS: usize = 1 << 17;

/// A record that is no JSON leaves no trace.
pub(super) fn add_record(
    columns: &mut Members,
    rows: Rows,
    record: &str,
    marks: &Marks,
) -> Result<()> {
    serde_json::from_str::<IgnoredAny>(record)?;
    rows.check(record)?;
    let walk = Walk { marks, depth: 1 };
    match rows {
        Rows::Lists => walk.value(columns.add_key(Rows::LIST_COLUMN), record.trim_ascii()),
        Rows::Objects if columns.len() > MOST_COLUMNS => Err(Error::custom(format!(
            "the rows have over {MOST_COLUMNS} different keys (name the columns with schema)"
        ))),
        Rows::Objects => visit(record, Object(columns, walk)),
    }
}

fn visit<'a>(json: &'a str, visitor: impl Visitor<'a, Value = Result<()>>) -> Result<()> {
    serde_json::Deserializer::from_str(json).deserialize_any(visitor)?
}

/// Values are taken as their text, since only that tells a long integer from a float.
#[derive(Clone, Copy)]
struct Walk<'a> {
    marks: &'a Marks,
    depth: usize,
}

impl Walk<'_> {
    fn value(self, shape: &mut Shape, json: &str) -> Result<()> {
        let deeper = Self { depth: self.depth + 1, ..self };
        match json.as_bytes()[0] {
            b'[' | b'{' if self.depth >= DEEPEST => {
                return Err(Error::custom(format!("it nests more than {DEEPEST} deep")));
            }
            b'[' => return visit(json, List(shape.add_list(), deeper)),
            b'{' => {
                return shape.add_object().map_or(Ok(()), |own| visit(json, Object(own, deeper)));
            }
            b'n' => {}
            b't' | b'f' => shape.add(kinds::BOOL),
            b'"' => shape.add(match self.marks.word_of(&json[1..json.len() - 1]) {
                None => kinds::STRING,
                Some("NaN") => kinds::NAN,
                Some(_) => kinds::FRACTION,
            }),
            // The parser gives it as a float, which keeps its sign.
            _ if json == "-0" => shape.add(kinds::FRACTION),
            _ => shape.add(kinds_of_number(json)),
        }
        Ok(())
    }
}

struct List<'a>(&'a mut Shape, Walk<'a>);

impl<'de> Visitor<'de> for List<'_> {
    type Value = Result<()>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(
        self,
        mut items: A,
    ) -> std::result::Result<Result<()>, A::Error> {
        let mut outcome = Ok(());
        while let Some(item) = items.next_element::<&RawValue>()? {
            outcome = outcome.and_then(|()| self.1.value(self.0, item.get()));
        }
        Ok(outcome)
    }
}

struct Object<'a>(&'a mut Members, Walk<'a>);

impl<'de> Visitor<'de> for Object<'_> {
    type Value = Result<()>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(
        self,
        mut entries: A,
    ) -> std::result::Result<Result<()>, A::Error> {
        let mut outcome = Ok(());
        while let Some((key, value)) = entries.next_entry::<String, &RawValue>()? {
            outcome = outcome.and_then(|()| self.1.value(self.0.add_key(&key), value.get()));
        }
        Ok(outcome)
    }
}
