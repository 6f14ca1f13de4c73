//! Functions on lists. Places count from 1, or from the end if negative.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray, LargeListArray, UInt64Array};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, Field, FieldRef};
use arrow_select::take::take;

use super::node::{Comparison, Expr};
use super::span::span;
use super::value::Value;
use super::{math, text, types};
use crate::error::{Cause, Error, Result};
use crate::schema::mixed;

pub(super) fn function(name: &str, arguments: &[Expr]) -> Option<Result<Expr>> {
    let is_list = |list: &Expr| item_of(list).is_ok();
    Some(match (name, arguments) {
        ("length" | "len" | "array_length", [list]) if is_list(list) => {
            Expr::call(vec![list.clone()], |arguments, count| {
                math::as_int64(&arrow_string::length::length(&arguments[0].rows(count)?)?)
            })
        }
        ("contains" | "list_contains" | "array_contains", [list, value]) if is_list(list) => {
            contains(list.clone(), value.clone())
        }
        ("list_extract" | "list_element" | "array_extract", [list, index]) => {
            element(list.clone(), index.clone())
        }
        ("list_slice" | "array_slice", [list, first, last]) => {
            slice(list.clone(), first.clone(), last.clone())
        }
        _ => return None,
    })
}

/// Null beyond the list. Of a string it is one character, or none.
pub(super) fn element(list: Expr, index: Expr) -> Result<Expr> {
    if is_text(&list) {
        return slice(list, index.clone(), index);
    }
    let item = item_of(&list)?.clone();
    let is_mixed = mixed::is_mixed(&item);
    let items = Expr::call(vec![list, math::integer(index)?], move |arguments, count| {
        let lists = as_large(&arguments[0].rows(count)?, item.data_type())?;
        let indices = math::integers(&arguments[1], count)?;
        let place = |row: usize| {
            let index = indices.is_valid(row).then(|| indices.value(row))?;
            places(&lists, row, index, index).next().filter(|_| lists.is_valid(row))
        };
        Ok(take(lists.values(), &(0..count).map(place).collect::<UInt64Array>(), None)?)
    })?;
    Ok(Expr { is_mixed, ..items })
}

/// The items or characters from `first` to `last`, with both.
pub(super) fn slice(list: Expr, first: Expr, last: Expr) -> Result<Expr> {
    if is_text(&list) {
        return text::slice(list, first, last);
    }
    let item = Arc::new(Field::clone(item_of(&list)?).with_nullable(true));
    let result_type = match list.data_type {
        DataType::LargeList(_) => DataType::LargeList(item.clone()),
        _ => DataType::List(item.clone()),
    };
    Expr::call(vec![list, math::integer(first)?, math::integer(last)?], move |arguments, count| {
        let lists = as_large(&arguments[0].rows(count)?, item.data_type())?;
        let firsts = math::integers(&arguments[1], count)?;
        let lasts = math::integers(&arguments[2], count)?;
        let null_bounds = NullBuffer::union(firsts.nulls(), lasts.nulls());
        let nulls = NullBuffer::union(lists.nulls(), null_bounds.as_ref());
        let kept = |row: usize| match &nulls {
            Some(nulls) if nulls.is_null(row) => 0..0,
            _ => places(&lists, row, firsts.value(row), lasts.value(row)),
        };
        let offsets = OffsetBuffer::from_lengths((0..count).map(|row| kept(row).count()));
        let all_kept: Vec<u64> = (0..count).flat_map(kept).collect();
        let items = take(lists.values(), &UInt64Array::from(all_kept), None)?;
        let sliced = LargeListArray::try_new(item.clone(), offsets, items, nulls)?;
        Ok(arrow_cast::cast(&sliced, &result_type)?)
    })
}

/// The same span of one row's list, as places among the items of all rows.
fn places(lists: &LargeListArray, row: usize, first: i64, last: i64) -> Range<u64> {
    let offset = lists.offsets()[row];
    let span = span(lists.value_length(row), first, last);
    (offset + span.start) as u64..(offset + span.end) as u64
}

/// Lists of any layout in one.
pub(super) fn as_large(lists: &ArrayRef, item: &DataType) -> Result<LargeListArray> {
    let large = arrow_cast::cast(lists, &DataType::new_large_list(item.clone(), true))?;
    Ok(large.as_list().clone())
}

/// A mixed value may be a list, so it is not cut as text.
fn is_text(expr: &Expr) -> bool {
    !expr.is_mixed && types::computed(&expr.data_type) == DataType::Utf8View
}

fn item_of(list: &Expr) -> Result<&FieldRef> {
    match &list.data_type {
        DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) => {
            Ok(item)
        }
        _ => {
            let problem = format!("{} is not a list", list.type_name());
            Err(Error::argument(problem).caused_by(Cause::UnfitOption))
        }
    }
}

fn contains(list: Expr, value: Expr) -> Result<Expr> {
    let item = Expr::column(item_of(&list)?);
    let value = Expr::unify(vec![item, value])?.remove(1);
    let item = value.data_type.clone();
    Expr::call(vec![list, value], move |arguments, count| {
        let lists = as_large(&arguments[0].rows(count)?, &item)?;
        let values = arguments[1].rows(count)?;
        let has = |row: usize| {
            if lists.is_null(row) || values.is_null(row) {
                return Ok(None);
            }
            let wanted = Value::Constant(values.slice(row, 1));
            let equal = Comparison::Equal.apply(Value::Rows(lists.value(row)), wanted)?;
            Ok(Some(equal.true_count() > 0))
        };
        Ok(Arc::new((0..count).map(has).collect::<Result<BooleanArray>>()?))
    })
}
