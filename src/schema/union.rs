//! Joins schemas by name, widening types where no value changes.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, Fields, Schema, SchemaRef};

use super::columns::Names;
use super::mixed;
use super::text::spell_type;
use crate::error::{Error, Result};

/// The schemas come with their files' names, for errors.
pub(crate) fn union<'a>(
    schemas: impl Iterator<Item = (&'a str, &'a SchemaRef)>,
) -> Result<SchemaRef> {
    // A file without columns, such as an empty JSON Lines file, has no say.
    let mut schemas = schemas.filter(|(_, schema)| !schema.fields().is_empty());
    let Some((first_file, first)) = schemas.next() else { return Ok(Arc::new(Schema::empty())) };
    let mut joined = Joined::default();
    for field in first.fields() {
        joined.push(field.clone(), first_file);
    }
    let mut metadata = first.metadata().clone();
    let mut last = first;
    for (file, schema) in schemas {
        if schema != last {
            joined.add(schema.fields(), file)?;
            for (key, value) in schema.metadata().iter() {
                if !metadata.contains_key(key) {
                    metadata.insert(key.clone(), value.clone());
                }
            }
        }
        last = schema;
    }
    let fields: Fields = joined.columns.into_iter().map(|(field, _)| field).collect();
    Ok(Arc::new(Schema::new_with_metadata(fields, metadata)))
}

#[derive(Default)]
struct Joined<'a> {
    /// Each with the file that gave it its type.
    columns: Vec<(FieldRef, &'a str)>,
    places: HashMap<String, usize>,
    by_lower_case: HashMap<String, usize>,
}

impl<'a> Joined<'a> {
    fn push(&mut self, field: FieldRef, file: &'a str) {
        self.places.entry(field.name().clone()).or_insert(self.columns.len());
        self.by_lower_case.entry(field.name().to_lowercase()).or_insert(self.columns.len());
        self.columns.push((field, file));
    }

    fn add(&mut self, fields: &Fields, file: &'a str) -> Result<()> {
        let names = Names::new(fields);
        for (known, _) in &mut self.columns {
            if !known.is_nullable() && names.exact(known.name()).is_none() {
                *known = nullable(known);
            }
        }
        for field in fields {
            match self.places.get(field.name()) {
                Some(&place) => self.widen(place, field, file)?,
                None => {
                    self.check_spelling(field.name(), &names, file)?;
                    self.push(nullable(field), file);
                }
            }
        }
        Ok(())
    }

    fn check_spelling(&self, name: &str, in_file: &Names, file: &str) -> Result<()> {
        let alike = self.by_lower_case.get(&name.to_lowercase()).map(|&place| &self.columns[place]);
        match alike.filter(|(known, _)| in_file.exact(known.name()).is_none()) {
            Some((known, origin)) => Err(Error::data(format!(
                "column {:?} of {origin} is {name:?} in {file} (spell them alike)",
                known.name()
            ))),
            None => Ok(()),
        }
    }

    fn widen(&mut self, place: usize, field: &FieldRef, file: &'a str) -> Result<()> {
        let (known, origin) = &mut self.columns[place];
        let widened = join(known, field).ok_or_else(|| {
            Error::data(format!(
                "column {:?} is {} in {origin}, but {} in {file} (choose a type with schema)",
                field.name(),
                spell_type(known),
                spell_type(field)
            ))
        })?;
        if widened.data_type() != known.data_type() {
            *origin = file;
        }
        *known = widened;
        Ok(())
    }
}

fn nullable(field: &FieldRef) -> FieldRef {
    Arc::new(Field::clone(field).with_nullable(true))
}

fn join_fields(ours: &Fields, theirs: &Fields) -> Option<Fields> {
    let our_names = Names::new(ours);
    let their_names = Names::new(theirs);
    let known = ours.iter().map(|field| match their_names.exact(field.name()) {
        Some(place) => join(field, &theirs[place]),
        None => Some(nullable(field)),
    });
    let new = theirs.iter().filter(|field| our_names.exact(field.name()).is_none());
    known.chain(new.map(|field| Some(nullable(field)))).collect()
}

fn join(ours: &FieldRef, theirs: &FieldRef) -> Option<FieldRef> {
    if ours == theirs {
        return Some(ours.clone());
    }
    if mixed::is_mixed(ours) || mixed::is_mixed(theirs) {
        return Some(Arc::new(join_mixed(ours, theirs)));
    }
    let data_type = widen(ours.data_type(), theirs.data_type())?;
    // An extension type holds only for the storage type that it came with.
    let source = if data_type == *ours.data_type() || data_type != *theirs.data_type() {
        ours
    } else {
        theirs
    };
    let field = Field::new(ours.name(), data_type, ours.is_nullable() || theirs.is_nullable());
    Some(Arc::new(field.with_metadata(source.metadata().clone())))
}

/// A mixed column takes the values of any other.
fn join_mixed(ours: &Field, theirs: &Field) -> Field {
    let has_strings = |field: &Field| match field.data_type() {
        _ if mixed::is_mixed(field) => mixed::has_strings(field),
        DataType::Dictionary(_, values) => values.is_string(),
        other => other.is_string(),
    };
    match has_strings(ours) || has_strings(theirs) {
        true => mixed::field_with_strings(ours.name()),
        false => mixed::json_field(ours.name()),
    }
}

/// The narrowest type that holds the values of both.
pub(crate) fn widen(a: &DataType, b: &DataType) -> Option<DataType> {
    use DataType::*;
    Some(match (a, b) {
        _ if a == b => a.clone(),
        (Null, other) | (other, Null) => other.clone(),
        (Dictionary(_, values), other) | (other, Dictionary(_, values)) => widen(values, other)?,
        (LargeUtf8, Utf8 | Utf8View) | (Utf8 | Utf8View, LargeUtf8) => LargeUtf8,
        (Utf8 | Utf8View, Utf8 | Utf8View) => Utf8,
        (LargeBinary, Binary | BinaryView) | (Binary | BinaryView, LargeBinary) => LargeBinary,
        (Binary | BinaryView | FixedSizeBinary(_), Binary | BinaryView | FixedSizeBinary(_)) => {
            Binary
        }
        (Date32 | Date64, Date32 | Date64) => Date64,
        (Timestamp(ours, zone), Timestamp(theirs, other)) if zone.is_some() == other.is_some() => {
            Timestamp(*ours.max(theirs), zone.clone())
        }
        (Duration(ours), Duration(theirs)) => Duration(*ours.max(theirs)),
        (Decimal128(p, s), Decimal128(q, t)) => {
            let digits = (i16::from(*p) - i16::from(*s)).max(i16::from(*q) - i16::from(*t))
                + i16::from(*s.max(t));
            Decimal128(u8::try_from(digits).ok().filter(|digits| *digits <= 38)?, *s.max(t))
        }
        (Struct(ours), Struct(theirs)) => Struct(join_fields(ours, theirs)?),
        (Map(ours, sorted), Map(theirs, also)) => Map(join(ours, theirs)?, *sorted && *also),
        (FixedSizeList(ours, len), FixedSizeList(theirs, other)) if len == other => {
            FixedSizeList(join(ours, theirs)?, *len)
        }
        (List(ours) | FixedSizeList(ours, _), List(theirs) | FixedSizeList(theirs, _)) => {
            List(join(ours, theirs)?)
        }
        (
            List(ours) | LargeList(ours) | FixedSizeList(ours, _),
            List(theirs) | LargeList(theirs) | FixedSizeList(theirs, _),
        ) => LargeList(join(ours, theirs)?),
        _ => return widen_numbers(a, b),
    })
}

fn widen_numbers(a: &DataType, b: &DataType) -> Option<DataType> {
    use DataType::*;
    if ![a, b].iter().all(|number| number.is_integer() || number.is_floating()) {
        return None;
    }
    let floating = a.is_floating() || b.is_floating();
    let unsigned = a.is_unsigned_integer() && b.is_unsigned_integer();
    // A type of another family takes twice the width.
    let width = |own: &DataType| {
        let is_foreign =
            if floating { own.is_integer() } else { own.is_unsigned_integer() && !unsigned };
        own.primitive_width().unwrap_or(8) << u32::from(is_foreign)
    };
    let family = match (floating, unsigned) {
        (true, _) => [Float16, Float16, Float32, Float64],
        (_, true) => [UInt8, UInt16, UInt32, UInt64],
        _ => [Int8, Int16, Int32, Int64],
    };
    Some(family[width(a).max(width(b)).min(8).ilog2() as usize].clone())
}
