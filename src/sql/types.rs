//! Type names, and the one type in which two operands meet.

use std::sync::Arc;

use arrow_schema::{DataType, Field, TimeUnit};
use sqlparser::ast;

use super::parse;
use crate::error::{Error, Result};
use crate::schema::sizes::check_size;

pub(super) const TIMESTAMP: DataType = DataType::Timestamp(TimeUnit::Microsecond, None);

/// A type by its SQL name, such as `BIGINT` or `float32[384]`.
pub(crate) fn named_type(name: &str) -> Result<DataType> {
    of_sql(&parse::data_type(name)?)
}

pub(super) fn of_sql(sql: &ast::DataType) -> Result<DataType> {
    let data_type = of_any_size(sql)?;
    check_size(&data_type)?;
    Ok(data_type)
}

fn of_any_size(sql: &ast::DataType) -> Result<DataType> {
    use DataType::*;
    let name = sql.to_string().to_lowercase();
    let unknown =
        || Error::argument(format!("there is no type {name:?} (see docs/expressions.md)"));
    match sql {
        ast::DataType::Array(ast::ArrayElemTypeDef::SquareBracket(item, len)) => {
            let item = Arc::new(Field::new_list_field(of_any_size(item)?, true));
            return Ok(match len {
                Some(len) => FixedSizeList(item, (*len).try_into().unwrap_or(i32::MAX)),
                None => List(item),
            });
        }
        ast::DataType::Struct(members, _) => {
            let field = |member: &ast::StructField| {
                Ok(Field::new(
                    &member.field_name.as_ref().ok_or_else(unknown)?.value,
                    of_any_size(&member.field_type)?,
                    true,
                ))
            };
            return members.iter().map(field).collect::<Result<_>>().map(Struct);
        }
        _ => {}
    }
    let (word, sizes) = name.trim_end_matches(')').split_once('(').unwrap_or((&name, ""));
    let sizes: Vec<u8> = sizes.split(',').filter_map(|size| size.trim().parse().ok()).collect();
    Ok(match (word, &sizes[..]) {
        ("bool" | "boolean", _) => Boolean,
        ("int8" | "tinyint", _) => Int8,
        ("int16" | "smallint", _) => Int16,
        ("int32" | "int" | "integer", _) => Int32,
        ("int64" | "bigint" | "long", _) => Int64,
        ("uint8" | "utinyint", _) => UInt8,
        ("uint16" | "usmallint", _) => UInt16,
        ("uint32" | "uinteger", _) => UInt32,
        ("uint64" | "ubigint", _) => UInt64,
        ("float16", _) => Float16,
        ("float32" | "float" | "real", _) => Float32,
        ("float64" | "double" | "double precision", _) => Float64,
        ("decimal" | "numeric", []) => Decimal128(18, 3),
        ("decimal" | "numeric", &[digits @ 1..=38]) => Decimal128(digits, 0),
        ("decimal" | "numeric", &[digits @ 1..=38, scale]) if scale <= digits => {
            Decimal128(digits, scale as i8)
        }
        ("string" | "text" | "varchar" | "utf8", _) => Utf8,
        ("large_string", _) => LargeUtf8,
        ("binary" | "blob", _) => Binary,
        ("large_binary", _) => LargeBinary,
        ("date" | "date32", _) => Date32,
        ("time", _) => Time64(TimeUnit::Microsecond),
        ("timestamp" | "datetime", _) => TIMESTAMP,
        ("timestamptz" | "timestamp with time zone", _) => {
            Timestamp(TimeUnit::Microsecond, Some("UTC".into()))
        }
        _ => return Err(unknown()),
    })
}

/// The layout in which operators take a type.
pub(super) fn computed(data_type: &DataType) -> DataType {
    use DataType::*;
    match data_type {
        Dictionary(_, values) => computed(values),
        Utf8 | LargeUtf8 => Utf8View,
        Binary | LargeBinary => BinaryView,
        Float16 => Float32,
        Date64 => Date32,
        Decimal32(digits, scale) | Decimal64(digits, scale) => Decimal128(*digits, *scale),
        // Times are taken in UTC.
        Timestamp(unit, _) => Timestamp(*unit, None),
        other => other.clone(),
    }
}

/// An exact number's digits before the point, and after it.
pub(super) fn digits(data_type: &DataType) -> Option<(i16, i8)> {
    use DataType::*;
    Some(match data_type {
        Int8 | UInt8 => (3, 0),
        Int16 | UInt16 => (5, 0),
        Int32 | UInt32 => (10, 0),
        Int64 => (19, 0),
        UInt64 => (20, 0),
        Decimal128(digits, scale) | Decimal256(digits, scale) => {
            (i16::from(*digits) - i16::from(*scale), *scale)
        }
        _ => return None,
    })
}

pub(super) fn common(a: &DataType, b: &DataType) -> Option<DataType> {
    use DataType::*;
    Some(match (a, b) {
        _ if a == b => a.clone(),
        (Null, other) | (other, Null) => other.clone(),
        (Float64, other) | (other, Float64) if other.is_numeric() => Float64,
        (Float32, other) | (other, Float32) if other.is_numeric() => Float32,
        (Boolean, other) | (other, Boolean) if other.is_integer() => other.clone(),
        _ if a.is_unsigned_integer() && b.is_unsigned_integer() => UInt64,
        _ if a.is_integer() && b.is_integer() && *a != UInt64 && *b != UInt64 => Int64,
        (Timestamp(ours, _), Timestamp(theirs, _)) => Timestamp(*ours.max(theirs), None),
        (Timestamp(unit, _), Date32) | (Date32, Timestamp(unit, _)) => Timestamp(*unit, None),
        (Time32(_) | Time64(_), Time32(_) | Time64(_)) => Time64(TimeUnit::Nanosecond),
        _ => {
            let ours = digits(a)?;
            let theirs = digits(b)?;
            let scale = ours.1.max(theirs.1);
            Decimal128((ours.0.max(theirs.0) + i16::from(scale)).clamp(1, 38) as u8, scale)
        }
    })
}
