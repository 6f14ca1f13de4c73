//! The type that values spelled as text seem to have. `007` and `+1` are text.

pub(crate) mod lists;

use arrow_cast::parse::{Parser, string_to_timestamp_nanos};
use arrow_schema::{DataType, TimeUnit};

use super::shape::{Shape, is_beyond_float, kinds, kinds_of_number};

/// Null if there are no values.
pub(crate) fn type_of<'a>(values: impl Iterator<Item = &'a str>) -> DataType {
    let mut shape = Shape::default();
    shape.add(kinds::SPELLED);
    for value in values {
        shape.add(kinds_of(value));
    }
    shape.field("").data_type().clone()
}

pub(crate) fn kinds_of(text: &str) -> u16 {
    match of_one(text) {
        DataType::Boolean => kinds::BOOL,
        DataType::Int64 => kinds_of_number(text),
        DataType::Float64 => kinds::FRACTION,
        DataType::Date32 => kinds::DATE,
        DataType::Timestamp(_, None) => kinds::TIME,
        DataType::Timestamp(..) => kinds::ZONED_TIME,
        _ => kinds::STRING,
    }
}

/// Whether a column of a guessed type holds this value without changing it.
pub(crate) fn fits(text: &str, column: &DataType) -> bool {
    // This runs for each cell of a table, and most are such.
    if matches!(column, DataType::Int64) && is_short_integer(text) {
        return true;
    }
    match (of_one(text), column) {
        (DataType::Int64, DataType::Float64) => !is_beyond_float(kinds_of_number(text)),
        (DataType::Date32, DataType::Timestamp(_, None)) => true,
        (own, _) => super::union::widen(&own, column).as_ref() == Some(column),
    }
}

/// Whether it has no leading zero, and too few digits to overflow 64 bits.
fn is_short_integer(text: &str) -> bool {
    let digits = text.strip_prefix('-').unwrap_or(text).as_bytes();
    let has_leading_zero = matches!(digits, [b'0', _, ..]);
    (1..=18).contains(&digits.len()) && !has_leading_zero && digits.iter().all(u8::is_ascii_digit)
}

/// Whether a string in a CSV file would be read as something else without quotes, by any delimiter.
pub(crate) fn needs_quotes(text: &str) -> bool {
    text.bytes().next().is_none_or(|first| first.is_ascii_whitespace())
        || text
            .bytes()
            .any(|byte| matches!(byte, b'"' | b',' | b';' | b'\t' | b'|' | b'\r' | b'\n'))
        || text.starts_with("```")
        || looks_typed(text)
}

/// Whether a reader that guesses types would take this text for something else.
pub(crate) fn looks_typed(text: &str) -> bool {
    of_one(text.trim_ascii()) != DataType::Utf8
}

pub(crate) fn of_one(text: &str) -> DataType {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let is = |words: &[&str], text: &str| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    match unsigned.as_bytes() {
        _ if is(&["true", "false"], text) => DataType::Boolean,
        _ if is(&["nan", "inf", "infinity"], unsigned) => DataType::Float64,
        [_, _, _, _, b'-', _, _, b'-', _, _, rest @ ..] => match rest {
            [] if arrow_array::types::Date32Type::parse(text).is_some() => DataType::Date32,
            // More than microseconds would be lost.
            [b'T' | b' ', time @ ..]
                if string_to_timestamp_nanos(text).is_ok_and(|nanos| nanos % 1000 == 0) =>
            {
                let has_zone = time.iter().any(|byte| b"Zz+-".contains(byte));
                DataType::Timestamp(TimeUnit::Microsecond, has_zone.then(|| "UTC".into()))
            }
            _ => DataType::Utf8,
        },
        [b'0', b'0'..=b'9', ..] => DataType::Utf8,
        digits @ [_, ..] if digits.iter().all(u8::is_ascii_digit) => {
            text.parse::<i64>().map_or(DataType::Utf8, |_| DataType::Int64)
        }
        [b'0'..=b'9' | b'.', ..] if text.parse().is_ok_and(f64::is_finite) => DataType::Float64,
        _ => DataType::Utf8,
    }
}
