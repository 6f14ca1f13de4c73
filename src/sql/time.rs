//! Dates, timestamps and intervals. Timestamps with a zone are taken in UTC.

use std::sync::Arc;

use arrow_arith::numeric;
use arrow_arith::temporal::{DatePart, date_part};
use arrow_array::cast::AsArray;
use arrow_array::types::TimestampMicrosecondType;
use arrow_schema::{DataType, IntervalUnit, TimeUnit};
use chrono::{DateTime, Datelike, Days, NaiveDate};

use super::node::Expr;
use super::types::TIMESTAMP;
use super::{math, text};
use crate::error::{Error, Result};

/// `INTERVAL 3 DAY`, or `INTERVAL '3 days'`.
pub(super) fn interval(amount: Expr, unit: Option<String>) -> Result<Expr> {
    let unit = Expr::literal(Arc::new(arrow_array::StringViewArray::from(vec![format!(
        " {}",
        unit.unwrap_or_default().to_lowercase()
    )])));
    text::concat(vec![amount, unit], false)?
        .cast(&DataType::Interval(IntervalUnit::MonthDayNano), false)
}

pub(super) fn arithmetic(left: Expr, operator: &str, right: Expr) -> Result<Expr> {
    use DataType::*;
    let days = |date: Expr| date.cast(&Int32, false);
    match (&left.data_type, operator, &right.data_type) {
        (Date32, "+" | "-", count) if count.is_integer() => {
            math::arithmetic(days(left)?, operator, right)?
                .cast(&Int32, false)?
                .cast(&Date32, false)
        }
        (Date32, "-", Date32) => math::arithmetic(days(left)?, "-", days(right)?),
        (Date32 | Timestamp(..), "+" | "-", Interval(_)) => {
            let kernel = if operator == "+" { numeric::add } else { numeric::sub };
            let start = if matches!(left.data_type, Timestamp(TimeUnit::Nanosecond, _)) {
                left
            } else {
                left.widen(&TIMESTAMP)?
            };
            Expr::call(vec![start, right], move |arguments, _| {
                Ok(kernel(&arguments[0], &arguments[1])?)
            })
        }
        (amount, "+", Date32 | Timestamp(..)) if !matches!(amount, Date32 | Timestamp(..)) => {
            arithmetic(right, "+", left)
        }
        _ => Err(Error::argument(format!(
            "{} {operator} {} is not supported (see docs/expressions.md)",
            left.type_name(),
            right.type_name()
        ))),
    }
}

fn moment(expr: &Expr) -> Result<Expr> {
    match expr.clone().operand()? {
        moment if moment.data_type.is_temporal() => Ok(moment),
        text if text.as_literal().is_some() && !text.data_type.is_numeric() => {
            text.widen(&TIMESTAMP)
        }
        other => Err(Error::argument(format!(
            "expected a date or a timestamp, not {} (CAST it)",
            other.type_name()
        ))),
    }
}

pub(super) fn function(name: &str, arguments: &[Expr]) -> Option<Result<Expr>> {
    let part = match (name, arguments) {
        ("date_trunc", [unit, when]) => {
            return Some(
                unit.constant_text("the unit")
                    .and_then(|unit| truncate(&unit.to_lowercase(), when)),
            );
        }
        ("date_part", [part, when]) => {
            return Some(part.constant_text("the part").and_then(|part| {
                let unknown = || {
                    Error::argument(format!("there is no part {part:?} (see docs/expressions.md)"))
                };
                function(&part.to_lowercase(), std::slice::from_ref(when)).ok_or_else(unknown)?
            }));
        }
        ("year", [_]) => DatePart::Year,
        ("quarter", [_]) => DatePart::Quarter,
        ("month", [_]) => DatePart::Month,
        ("week", [_]) => DatePart::Week,
        ("day", [_]) => DatePart::Day,
        ("dayofweek" | "dow", [_]) => DatePart::DayOfWeekSunday0,
        ("dayofyear" | "doy", [_]) => DatePart::DayOfYear,
        ("hour", [_]) => DatePart::Hour,
        ("minute", [_]) => DatePart::Minute,
        ("second", [_]) => DatePart::Second,
        _ => return None,
    };
    let extract = move |when| {
        Expr::call(vec![when], move |arguments, count| {
            math::as_int64(&date_part(&arguments[0].rows(count)?, part)?)
        })
    };
    Some(moment(&arguments[0]).and_then(extract))
}

fn truncate(unit: &str, when: &Expr) -> Result<Expr> {
    let same: fn(NaiveDate) -> Option<NaiveDate> = Some;
    let (seconds, first_day): (i64, fn(NaiveDate) -> Option<NaiveDate>) = match unit {
        "second" => (1, same),
        "minute" => (60, same),
        "hour" => (3600, same),
        "day" => (86_400, same),
        "week" => (86_400, |day| {
            day.checked_sub_days(Days::new(day.weekday().num_days_from_monday().into()))
        }),
        "month" => (86_400, |day| day.with_day(1)),
        "quarter" => (86_400, |day| day.with_day(1)?.with_month0(day.month0() / 3 * 3)),
        "year" => (86_400, |day| day.with_ordinal(1)),
        _ => return Err(Error::argument(format!("there is no unit {unit:?}"))),
    };
    let truncate = move |micros: i64| {
        let cut = DateTime::from_timestamp_micros(
            micros.checked_sub(micros.rem_euclid(seconds * 1_000_000))?,
        )?;
        Some(first_day(cut.date_naive())?.and_time(cut.time()).and_utc().timestamp_micros())
    };
    Expr::call(vec![moment(when)?.widen(&TIMESTAMP)?], move |arguments, count| {
        let moments = arguments[0].rows(count)?;
        let checked =
            |micros| truncate(micros).ok_or_else(|| Error::data("a timestamp is out of range"));
        Ok(Arc::new(
            moments
                .as_primitive::<TimestampMicrosecondType>()
                .try_unary::<_, TimestampMicrosecondType, _>(checked)?,
        ))
    })
}
