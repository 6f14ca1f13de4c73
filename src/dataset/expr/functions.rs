//! Functions by name, and those on nulls and lists.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, ArrayRef, BooleanArray, LargeListArray, UInt64Array};
use arrow_schema::{DataType, FieldRef};

use super::evaluate::{Value, rows_with};
use super::{Comparison, Expr, math, text, time};
use crate::dataset::schema::mixed;
use crate::error::{At, Error, Result};

pub(super) fn call(name: &str, arguments: Vec<Expr>) -> Result<Expr> {
    let found = general(name, &arguments)
        .or_else(|| text::function(name, &arguments))
        .or_else(|| math::function(name, &arguments))
        .or_else(|| time::function(name, &arguments));
    let unknown = || {
        Error::argument(format!(
            "there is no function {name} of {} arguments (see docs/expressions.md)",
            arguments.len()
        ))
    };
    found.ok_or_else(unknown)?.at(name)
}

fn general(name: &str, arguments: &[Expr]) -> Option<Result<Expr>> {
    let is_list = |list: &Expr| item_of(list).is_ok();
    Some(match (name, arguments) {
        ("coalesce" | "ifnull", [_, ..]) => Expr::coalesce(arguments.to_vec()),
        ("if", [condition, ..]) if arguments.len() == 3 => {
            Expr::case(vec![condition.clone()], arguments[1..].to_vec())
        }
        ("nullif", [value, other]) => value.clone().null_if(other.clone()),
        ("least" | "greatest", [_, ..]) => extreme(arguments.to_vec(), name == "least"),
        ("length" | "len" | "array_length", [list]) if is_list(list) => {
            Expr::call(vec![list.clone()], |arguments, count| {
                Ok(arrow_cast::cast(
                    &arrow_string::length::length(&arguments[0].rows(count)?)?,
                    &DataType::Int64,
                )?)
            })
        }
        ("contains" | "list_contains" | "array_contains", [list, value]) if is_list(list) => {
            contains(list.clone(), value.clone())
        }
        _ => return None,
    })
}

/// Nulls are passed over.
fn extreme(arguments: Vec<Expr>, is_least: bool) -> Result<Expr> {
    Expr::call(Expr::unify(arguments)?, move |arguments, count| {
        let first = arguments[0].rows(count)?;
        arguments[1..].iter().filter(|_| !first.data_type().is_null()).try_fold(
            first.clone(),
            |best, next| {
                let (ours, theirs) = (Value::Rows(best.clone()), next.clone());
                let is_better = if is_least {
                    Comparison::Less.apply(theirs, ours)
                } else {
                    Comparison::Less.apply(ours, theirs)
                }?;
                let replaces =
                    &rows_with(true, &is_better) | arrow_arith::boolean::is_null(&best)?.values();
                Ok(arrow_select::zip::zip(
                    &BooleanArray::new(replaces, None),
                    &next.rows(count)?,
                    &best,
                )?)
            },
        )
    })
}

fn item_of(list: &Expr) -> Result<&FieldRef> {
    match &list.data_type {
        DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) => {
            Ok(item)
        }
        other => Err(Error::argument(format!("{other} is not a list"))),
    }
}

fn lists(value: &Value, count: usize, item: &DataType) -> Result<LargeListArray> {
    Ok(arrow_cast::cast(&value.rows(count)?, &DataType::new_large_list(item.clone(), true))?
        .as_list()
        .clone())
}

/// Counted from 1, or from the end if negative. Null beyond the list.
pub(super) fn element(list: Expr, index: Expr) -> Result<Expr> {
    let item = item_of(&list)?.clone();
    let is_mixed = mixed::is_mixed(&item);
    let items = Expr::call(vec![list, math::integer(index)?], move |arguments, count| {
        let (lists, indices) =
            (lists(&arguments[0], count, item.data_type())?, arguments[1].rows(count)?);
        let place = |(row, index): (usize, Option<i64>)| {
            let (start, end) = (lists.offsets()[row], lists.offsets()[row + 1]);
            let place = if index? < 0 {
                end.saturating_add(index?)
            } else {
                start.saturating_add(index? - 1)
            };
            (lists.is_valid(row) && (start..end).contains(&place)).then_some(place as u64)
        };
        let places: UInt64Array =
            indices.as_primitive::<Int64Type>().iter().enumerate().map(place).collect();
        Ok(arrow_select::take::take(lists.values(), &places, None)?)
    })?;
    Ok(Expr { is_mixed, ..items })
}

fn contains(list: Expr, value: Expr) -> Result<Expr> {
    let item = Expr::column(item_of(&list)?);
    let value = Expr::unify(vec![item, value])?.remove(1);
    let item = value.data_type.clone();
    Expr::call(vec![list, value], move |arguments, count| {
        let (lists, values) = (lists(&arguments[0], count, &item)?, arguments[1].rows(count)?);
        let has = |(row, items): (usize, Option<ArrayRef>)| {
            let equal = |items| {
                Comparison::Equal.apply(Value::Rows(items), Value::Constant(values.slice(row, 1)))
            };
            items
                .filter(|_| values.is_valid(row))
                .map(|items| Ok(equal(items)?.true_count() > 0))
                .transpose()
        };
        Ok(Arc::new(lists.iter().enumerate().map(has).collect::<Result<BooleanArray>>()?))
    })
}
