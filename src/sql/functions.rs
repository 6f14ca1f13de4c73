//! Functions by name, and those on nulls.

use arrow_array::{Array, BooleanArray};

use super::evaluate::rows_with;
use super::node::{Comparison, Expr};
use super::value::Value;
use super::{hash, list, math, regexp, text, time};
use crate::error::{At, Error, Result};

pub(super) fn call(name: &str, arguments: Vec<Expr>) -> Result<Expr> {
    let found = general(name, &arguments)
        .or_else(|| list::function(name, &arguments))
        .or_else(|| regexp::function(name, &arguments))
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
    Some(match (name, arguments) {
        ("coalesce" | "ifnull", [_, ..]) => Expr::coalesce(arguments.to_vec()),
        ("if", [condition, ..]) if arguments.len() == 3 => {
            Expr::case(vec![condition.clone()], arguments[1..].to_vec())
        }
        ("nullif", [value, other]) => value.clone().null_if(other.clone()),
        ("least" | "greatest", [_, ..]) => extreme(arguments.to_vec(), name == "least"),
        ("hash", [_, ..]) => hash::call(arguments),
        _ => return None,
    })
}

/// Nulls are passed over.
fn extreme(arguments: Vec<Expr>, is_least: bool) -> Result<Expr> {
    Expr::call(Expr::unify(arguments)?, move |arguments, count| {
        let mut best = arguments[0].rows(count)?;
        if best.data_type().is_null() {
            return Ok(best);
        }
        for next in &arguments[1..] {
            let so_far = Value::Rows(best.clone());
            let is_better = match is_least {
                true => Comparison::Less.apply(next.clone(), so_far)?,
                false => Comparison::Less.apply(so_far, next.clone())?,
            };
            let replaces =
                &rows_with(true, &is_better) | arrow_arith::boolean::is_null(&best)?.values();
            best = arrow_select::zip::zip(
                &BooleanArray::new(replaces, None),
                &next.rows(count)?,
                &best,
            )?;
        }
        Ok(best)
    })
}
