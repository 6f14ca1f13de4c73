//! `hash`: XXH3 of bytes that depend on a value alone, and not on its width or layout.
//!
//! Users split their data by it, so it never changes. docs/expressions.md gives the bytes.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{Array, ArrayRef, UInt64Array};
use arrow_cast::cast;
use arrow_schema::{DataType, Field, TimeUnit};
use xxhash_rust::xxh3::xxh3_64;

use super::list;
use super::node::Expr;
use crate::error::{Error, Result};
use crate::schema::{self, mixed};

/// No text has these bytes.
const NULL: &[u8] = b"\xff";

/// The one NaN that stands for all.
const NAN_BITS: u64 = 0x7ff8 << 48;

pub(super) fn call(arguments: &[Expr]) -> Result<Expr> {
    let operands = arguments.iter().cloned().map(Expr::operand).collect::<Result<_>>()?;
    Expr::call(operands, |arguments, count| {
        let columns = arguments.iter().map(|argument| of_values(&argument.rows(count)?));
        let mut columns = columns.collect::<Result<Vec<_>>>()?;
        let hashes = if columns.len() == 1 { columns.remove(0) } else { of_rows(&columns, count) };
        Ok(Arc::new(UInt64Array::from(hashes)))
    })
}

fn of_values(values: &ArrayRef) -> Result<Vec<u64>> {
    let mut hashes = of_present_values(values)?;
    if let Some(nulls) = values.logical_nulls() {
        for row in (!nulls.inner()).set_indices() {
            hashes[row] = xxh3_64(NULL);
        }
    }
    Ok(hashes)
}

/// What it gives for a null means nothing.
fn of_present_values(values: &ArrayRef) -> Result<Vec<u64>> {
    use DataType::*;
    match values.data_type() {
        Null => Ok(vec![0; values.len()]),
        Dictionary(_, plain) => of_values(&cast(values, plain)?),
        own if own.is_string() || own.is_integer() || *own == Boolean => {
            of_texts(values, |text| xxh3_64(text.as_bytes()))
        }
        own if own.is_decimal() => of_texts(values, of_decimal),
        own if own.is_floating() => {
            let floats = cast(values, &Float64)?;
            Ok(floats.as_primitive::<Float64Type>().values().iter().map(|&x| of_float(x)).collect())
        }
        Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => {
            let views = cast(values, &BinaryView)?;
            let rows = views.as_binary_view().iter();
            Ok(rows.map(|bytes| xxh3_64(bytes.unwrap_or_default())).collect())
        }
        Date32 => of_times(values, 86_400 * nanoseconds_in(TimeUnit::Second)),
        Date64 => of_times(values, nanoseconds_in(TimeUnit::Millisecond)),
        Timestamp(unit, _) | Time32(unit) | Time64(unit) | Duration(unit) => {
            of_times(values, nanoseconds_in(*unit))
        }
        List(item) | LargeList(item) | FixedSizeList(item, _) => {
            let lists = list::as_large(values, item.data_type())?;
            let items = of_field(item, lists.values())?;
            let spans = lists.offsets().windows(2);
            Ok(spans.map(|span| of_several(&items[span[0] as usize..span[1] as usize])).collect())
        }
        Struct(fields) => {
            let members = fields.iter().zip(values.as_struct().columns());
            let columns = members.map(|(field, column)| of_field(field, column));
            Ok(of_rows(&columns.collect::<Result<Vec<_>>>()?, values.len()))
        }
        other => Err(Error::argument(format!("{} has no hash (CAST it)", schema::spell(other)))),
    }
}

fn of_field(field: &Field, values: &ArrayRef) -> Result<Vec<u64>> {
    if mixed::is_mixed(field) { of_values(&mixed::as_text(values)?) } else { of_values(values) }
}

fn of_texts(values: &ArrayRef, hash: impl Fn(&str) -> u64) -> Result<Vec<u64>> {
    let texts = cast(values, &DataType::Utf8View)?;
    Ok(texts.as_string_view().iter().map(|text| text.map_or(0, &hash)).collect())
}

fn of_decimal(digits: &str) -> u64 {
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    if fraction.bytes().all(|digit| digit == b'0') {
        return xxh3_64(whole.as_bytes());
    }
    let nearest: f64 = digits.parse().expect("a decimal's digits are a float's too");
    xxh3_64(&nearest.to_le_bytes())
}

fn of_float(value: f64) -> u64 {
    if value.is_nan() {
        xxh3_64(&NAN_BITS.to_le_bytes())
    } else if value.fract() == 0.0 {
        // Adding zero takes the sign off -0.
        xxh3_64(format!("{:.0}", value + 0.0).as_bytes())
    } else {
        xxh3_64(&value.to_le_bytes())
    }
}

fn nanoseconds_in(unit: TimeUnit) -> i128 {
    match unit {
        TimeUnit::Second => 1_000_000_000,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1_000,
        TimeUnit::Nanosecond => 1,
    }
}

fn of_times(values: &ArrayRef, nanoseconds_per_tick: i128) -> Result<Vec<u64>> {
    let ticks = cast(values, &DataType::Int64)?;
    let hash = |&ticks: &i64| {
        let nanoseconds = i128::from(ticks) * nanoseconds_per_tick;
        xxh3_64(nanoseconds.to_string().as_bytes())
    };
    Ok(ticks.as_primitive::<Int64Type>().values().iter().map(hash).collect())
}

/// One hash for each row of some columns of hashes.
fn of_rows(columns: &[Vec<u64>], count: usize) -> Vec<u64> {
    let of_row = |row: usize| of_several(columns.iter().map(|column| &column[row]));
    (0..count).map(of_row).collect()
}

fn of_several<'a>(hashes: impl IntoIterator<Item = &'a u64>) -> u64 {
    let bytes: Vec<u8> = hashes.into_iter().flat_map(|hash| hash.to_le_bytes()).collect();
    xxh3_64(&bytes)
}
