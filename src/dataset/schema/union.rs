//! Joins schemas by name, widening types where no value changes.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, Fields, Schema, SchemaRef};

use crate::error::{Error, Result};

/// The schemas come with their files' names, for errors. With `are_guesses`, types that clash become text.
pub(in crate::dataset) fn union<'a>(
    schemas: impl Iterator<Item = (&'a str, &'a SchemaRef)>,
    are_guesses: bool,
) -> Result<SchemaRef> {
    // A file without columns, such as an empty JSON Lines file, has no say.
    let mut schemas = schemas.filter(|(_, schema)| !schema.fields().is_empty());
    let Some((first_file, first)) = schemas.next() else { return Ok(Arc::new(Schema::empty())) };
    let (mut fields, mut metadata, mut last) =
        (first.fields().clone(), first.metadata().clone(), first);
    let mut origins: HashMap<String, &str> =
        fields.iter().map(|field| (field.name().clone(), first_file)).collect();
    for (file, schema) in schemas {
        if schema == last {
            continue;
        }
        last = schema;
        let mut schema = Schema::clone(schema);
        if are_guesses {
            let theirs = schema.fields.clone();
            (fields, schema.fields) = (
                as_text_where_clashing(&fields, &theirs),
                as_text_where_clashing(&theirs, &fields),
            );
        }
        for field in schema.fields() {
            let name = field.name();
            match super::find(&fields, name) {
                Some(known)
                    if known.name() != name && schema.fields().find(known.name()).is_none() =>
                {
                    let (other, origin) = (known.name(), origins[known.name()]);
                    return Err(Error::data(format!(
                        "column {other:?} of {origin} is {name:?} in {file} (spell them alike)"
                    )));
                }
                Some(known) if known.name() == name => {
                    let (ours, theirs, origin) =
                        (known.data_type(), field.data_type(), origins[name]);
                    let widened = widen(ours, theirs).ok_or_else(|| {
                        Error::data(format!("column {name:?} is {ours} in {origin}, but {theirs} in {file} (choose a type with schema)"))
                    })?;
                    if widened != *ours {
                        origins.insert(name.clone(), file);
                    }
                }
                _ => drop(origins.insert(name.clone(), file)),
            }
        }
        fields = join_fields(&fields, schema.fields()).expect("each column was checked above");
        for (key, value) in schema.metadata().iter() {
            if !metadata.contains_key(key) {
                metadata.insert(key.clone(), value.clone());
            }
        }
    }
    Ok(Arc::new(Schema::new_with_metadata(fields, metadata)))
}

fn as_text_where_clashing(ours: &Fields, theirs: &Fields) -> Fields {
    let clashes = |field: &FieldRef| {
        theirs
            .find(field.name())
            .is_some_and(|(_, other)| widen(field.data_type(), other.data_type()).is_none())
    };
    ours.iter()
        .map(|field| {
            if clashes(field) {
                Arc::new(Field::clone(field).with_data_type(DataType::Utf8))
            } else {
                field.clone()
            }
        })
        .collect()
}

fn join_fields(ours: &Fields, theirs: &Fields) -> Option<Fields> {
    let nullable = |field: &FieldRef| Arc::new(Field::clone(field).with_nullable(true));
    let known = ours.iter().map(|field| match theirs.find(field.name()) {
        Some((_, other)) => join(field, other),
        None => Some(nullable(field)),
    });
    let new = theirs.iter().filter(|field| ours.find(field.name()).is_none());
    known.chain(new.map(|field| Some(nullable(field)))).collect()
}

fn join(ours: &FieldRef, theirs: &FieldRef) -> Option<FieldRef> {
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

/// The narrowest type that holds the values of both.
pub(in crate::dataset) fn widen(a: &DataType, b: &DataType) -> Option<DataType> {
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
    let (floating, unsigned) =
        (a.is_floating() || b.is_floating(), a.is_unsigned_integer() && b.is_unsigned_integer());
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
