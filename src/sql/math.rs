//! Arithmetic, and functions on numbers.

use std::sync::Arc;

use arrow_arith::numeric;
use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{Array, ArrayRef, BooleanArray, Float64Array, Int64Array};
use arrow_schema::DataType;

use super::node::{Comparison, Expr};
use super::types;
use super::value::Value;
use crate::error::{Error, Result};

fn number(expr: Expr) -> Result<Expr> {
    match expr.operand()? {
        null if null.data_type.is_null() => null.widen(&DataType::Int64),
        number if number.data_type.is_numeric() => Ok(number),
        other => {
            Err(Error::argument(format!("expected a number, not {} (CAST it)", other.type_name())))
        }
    }
}

pub(super) fn integer(expr: Expr) -> Result<Expr> {
    match number(expr)? {
        whole if whole.data_type.is_integer() => whole.widen(&DataType::Int64),
        other => Err(Error::argument(format!("expected an integer, not {}", other.type_name()))),
    }
}

pub(super) fn constant(value: i64) -> Expr {
    Expr::literal(Arc::new(Int64Array::from(vec![value])))
}

pub(super) fn negate(expr: Expr) -> Result<Expr> {
    let expr = if matches!(expr.data_type, DataType::Interval(_)) { expr } else { number(expr)? };
    let signed = if expr.data_type.is_integer() {
        types::common(&expr.data_type, &DataType::Int64)
    } else {
        None
    };
    let signed = signed.unwrap_or_else(|| expr.data_type.clone());
    Expr::call(vec![expr.widen(&signed)?], |arguments, count| {
        Ok(numeric::neg(&arguments[0].rows(count)?)?)
    })
}

/// Integers are computed in 64 bits, and an overflow is an error.
pub(super) fn arithmetic(left: Expr, operator: &str, right: Expr) -> Result<Expr> {
    let operands = vec![number(left)?, number(right)?];
    let scales: Vec<_> = operands.iter().map(|own| types::digits(&own.data_type)).collect();
    let mut both = Expr::unify(operands.clone())?;
    let common = both[0].data_type.clone();
    for (index, own) in both.iter_mut().enumerate() {
        *own = match (operator, &common) {
            ("/" | "//", exact)
                if exact.is_decimal() || (operator == "/" && exact.is_integer()) =>
            {
                operands[index].clone().widen(&DataType::Float64)
            }
            // Each keeps its own scale, since a product's is their sum.
            ("*", DataType::Decimal128(..)) => operands[index]
                .clone()
                .widen(&DataType::Decimal128(38, scales[index].map_or(0, |own| own.1))),
            (_, narrow) if narrow.is_integer() && *narrow != DataType::UInt64 => {
                own.clone().widen(&DataType::Int64)
            }
            _ => Ok(own.clone()),
        }?;
    }
    if operator == "//" || (operator == "%" && !common.is_floating()) {
        both[1] = both[1].clone().null_if(constant(0))?.widen(&both[0].data_type)?;
    }
    let kernel = match operator {
        "+" => numeric::add,
        "-" => numeric::sub,
        "*" => numeric::mul,
        "%" => numeric::rem,
        _ => numeric::div,
    };
    Expr::call(both, move |arguments, _| Ok(kernel(&arguments[0], &arguments[1])?))
}

pub(super) fn function(name: &str, arguments: &[Expr]) -> Option<Result<Expr>> {
    let first = || number(arguments[0].clone());
    let is_whole = arguments.first().is_some_and(|first| first.data_type.is_integer());
    let plain: fn(f64) -> f64 = match (name, arguments.len()) {
        ("floor" | "ceil" | "ceiling" | "round", 1) if is_whole => return Some(first()),
        ("floor", 1) => f64::floor,
        ("ceil" | "ceiling", 1) => f64::ceil,
        ("round", 1) => f64::round,
        ("sqrt", 1) => f64::sqrt,
        ("exp", 1) => f64::exp,
        ("ln", 1) => f64::ln,
        ("log2", 1) => f64::log2,
        ("log" | "log10", 1) => f64::log10,
        ("abs", 1) => return Some(first().and_then(absolute)),
        ("pow" | "power", 2) => return Some(of_two(arguments, f64::powf)),
        ("round", 2) => return Some(of_two(arguments, round_to)),
        ("isnan", 1) => return Some(test(arguments, f64::is_nan)),
        ("isfinite", 1) => return Some(test(arguments, f64::is_finite)),
        _ => return None,
    };
    Some(on_floats(arguments, move |all| Ok(Arc::new(all[0].unary::<_, Float64Type>(plain)))))
}

fn round_to(value: f64, digits: f64) -> f64 {
    let scale = 10f64.powf(digits.abs());
    let rounded = if digits < 0.0 {
        (value / scale).round() * scale
    } else {
        (value * scale).round() / scale
    };
    if rounded.is_finite() { rounded } else { value }
}

fn absolute(value: Expr) -> Result<Expr> {
    if value.data_type.is_unsigned_integer() {
        return Ok(value);
    }
    Expr::case(
        vec![value.clone().compare(Comparison::Less, constant(0))?],
        vec![negate(value.clone())?, value],
    )
}

fn of_two(arguments: &[Expr], apply: fn(f64, f64) -> f64) -> Result<Expr> {
    on_floats(arguments, move |all| {
        Ok(Arc::new(arrow_arith::arity::binary::<_, _, _, Float64Type>(&all[0], &all[1], apply)?))
    })
}

fn test(arguments: &[Expr], test: fn(f64) -> bool) -> Result<Expr> {
    on_floats(arguments, move |all| Ok(Arc::new(BooleanArray::from_unary(&all[0], test))))
}

fn on_floats(
    arguments: &[Expr],
    kernel: impl Fn(&[Float64Array]) -> Result<ArrayRef> + Send + Sync + 'static,
) -> Result<Expr> {
    let floats =
        arguments.iter().map(|argument| number(argument.clone())?.widen(&DataType::Float64));
    Expr::call(floats.collect::<Result<_>>()?, move |arguments, count| {
        let floats = arguments.iter().map(|value| Ok(value.rows(count)?.as_primitive().clone()));
        kernel(&floats.collect::<Result<Vec<_>>>()?)
    })
}

pub(super) fn integers(value: &Value, count: usize) -> Result<Int64Array> {
    Ok(value.rows(count)?.as_primitive::<Int64Type>().clone())
}

pub(super) fn as_int64(array: &dyn Array) -> Result<ArrayRef> {
    Ok(arrow_cast::cast(array, &DataType::Int64)?)
}
