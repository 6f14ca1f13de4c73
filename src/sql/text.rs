//! LIKE, and functions on strings. Positions count characters, from 1.

use std::borrow::Cow;
use std::sync::Arc;

use arrow_array::builder::{ListBuilder, StringBuilder};
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray, Int64Array, StringViewArray};
use arrow_buffer::NullBuffer;
use arrow_schema::DataType;
use arrow_string::like;

use super::node::{Comparison, Expr};
use super::span::span;
use super::value::Value;
use super::{math, url};
use crate::error::{Error, Result};

fn string(expr: Expr) -> Result<Expr> {
    match expr.operand()? {
        text if matches!(text.data_type, DataType::Utf8View | DataType::Null) => {
            text.widen(&DataType::Utf8View)
        }
        other => {
            Err(Error::argument(format!("expected a string, not {} (CAST it)", other.type_name())))
        }
    }
}

fn constant(text: &str) -> Expr {
    Expr::literal(Arc::new(StringViewArray::from(vec![text])))
}

pub(super) fn function(name: &str, arguments: &[Expr]) -> Option<Result<Expr>> {
    let count = |texts, count: fn(&[&str]) -> usize| {
        per_row(
            arguments,
            texts,
            move |text, _| count(text) as i64,
            |all| Arc::new(Int64Array::from(all)),
        )
    };
    Some(match (name, arguments.len()) {
        ("length" | "len" | "char_length", 1) => count(1, |text| text[0].chars().count()),
        ("octet_length", 1) if arguments[0].data_type.is_binary() => {
            Expr::call(arguments.to_vec(), |arguments, count| {
                math::as_int64(&arrow_string::length::length(&arguments[0].rows(count)?)?)
            })
        }
        ("strlen" | "octet_length", 1) => count(1, |text| text[0].len()),
        ("strpos" | "instr", 2) => {
            count(2, |text| text[0].find(text[1]).map_or(0, |at| text[0][..at].chars().count() + 1))
        }
        ("lower", 1) => lowered(arguments),
        ("upper", 1) => to_text(arguments, 1, |text, _| text[0].chars().map(upper).collect()),
        ("trim" | "ltrim" | "rtrim", texts @ (1 | 2)) => {
            let starts = name != "rtrim";
            let ends = name != "ltrim";
            to_text(arguments, texts, move |text, _| {
                let is_cut = |c: char| text.get(1).map_or(is_space(c), |set| set.contains(c));
                text[0]
                    .trim_start_matches(|c| starts && is_cut(c))
                    .trim_end_matches(|c| ends && is_cut(c))
                    .into()
            })
        }
        ("substring" | "substr", 2 | 3) => {
            to_text(arguments, 1, |text, at| substring(text[0], at[0], at.get(1).copied()).into())
        }
        ("left", 2) => to_text(arguments, 1, |text, at| text[0][..offset(text[0], at[0])].into()),
        ("right", 2) => to_text(arguments, 1, |text, at| {
            if at[0] == 0 { "" } else { &text[0][offset(text[0], at[0].saturating_neg())..] }.into()
        }),
        ("replace", 3) => to_text(arguments, 3, |text, _| {
            if text[1].is_empty() {
                text[0].into()
            } else {
                text[0].replace(text[1], text[2]).into()
            }
        }),
        ("split_part", 3) => to_text(arguments, 2, |text, at| {
            split_part(text[0], text[1], at[0]).unwrap_or_default().into()
        }),
        ("concat", 1..) => concat(arguments.to_vec(), true),
        ("contains", 2) => test(arguments, like::contains),
        ("starts_with" | "prefix", 2) => test(arguments, like::starts_with),
        ("ends_with" | "suffix", 2) => test(arguments, like::ends_with),
        ("string_split" | "str_split" | "string_to_array" | "split", 2) => split(arguments),
        ("url_host", 1) => url_host(arguments),
        _ => return None,
    })
}

/// One character always gives one.
fn lower(c: char) -> char {
    c.to_lowercase().next().unwrap_or(c)
}

fn upper(c: char) -> char {
    let mut all = c.to_uppercase();
    if c == 'ß' { 'ẞ' } else { all.next().filter(|_| all.next().is_none()).unwrap_or(c) }
}

fn is_space(c: char) -> bool {
    unicode_general_category::get_general_category(c)
        == unicode_general_category::GeneralCategory::SpaceSeparator
}

/// The byte after this many characters, or before them from the end if negative.
fn offset(text: &str, characters: i64) -> usize {
    let mut starts = text.char_indices().map(|(at, _)| at);
    match characters {
        0.. => starts.nth(characters as usize).unwrap_or(text.len()),
        _ => starts.nth_back(characters.unsigned_abs() as usize - 1).unwrap_or(0),
    }
}

fn substring(text: &str, from: i64, len: Option<i64>) -> &str {
    let start = if from < 0 { from.saturating_add(text.chars().count() as i64) } else { from - 1 };
    let end = len.map_or(i64::MAX, |len| start.saturating_add(len));
    &text[offset(text, start.min(end).max(0))..offset(text, start.max(end).max(0))]
}

/// `text[first:last]`.
pub(super) fn slice(text: Expr, first: Expr, last: Expr) -> Result<Expr> {
    to_text(&[text, first, last], 1, |text, at| {
        let text = text[0];
        let span = span(text.chars().count() as i64, at[0], at[1]);
        text[offset(text, span.start)..offset(text, span.end)].into()
    })
}

/// An empty separator gives the characters.
fn parts<'a>(text: &'a str, separator: &str) -> Vec<&'a str> {
    match separator {
        "" => text.split_inclusive(|_| true).collect(),
        _ => text.split(separator).collect(),
    }
}

/// A null separator splits nothing.
fn split(arguments: &[Expr]) -> Result<Expr> {
    Expr::call(typed(arguments, 2)?, |arguments, count| {
        let texts = arguments[0].rows(count)?;
        let texts = texts.as_string_view();
        let separators = arguments[1].rows(count)?;
        let bytes: usize = texts.iter().flatten().map(str::len).sum();
        // Neither the parts nor their bytes can outnumber this.
        if i32::try_from(bytes + count).is_err() {
            return Err(Error::data(format!(
                "{bytes} bytes of text are too many to split at once (lower batch_bytes)"
            )));
        }
        let mut lists =
            ListBuilder::with_capacity(StringBuilder::with_capacity(count, bytes), count);
        for (text, separator) in texts.iter().zip(separators.as_string_view()) {
            match (text, separator) {
                (Some(text), Some(separator)) => {
                    lists.append_value(parts(text, separator).into_iter().map(Some))
                }
                (Some(_), None) => lists.append_value([text]),
                (None, _) => lists.append_null(),
            }
        }
        Ok(Arc::new(lists.finish()))
    })
}

fn url_host(arguments: &[Expr]) -> Result<Expr> {
    Expr::call(typed(arguments, 1)?, |arguments, count| {
        let urls = arguments[0].rows(count)?;
        let hosts = urls.as_string_view().iter().map(|text| url::host(text?));
        Ok(Arc::new(hosts.collect::<StringViewArray>()))
    })
}

fn split_part<'a>(text: &'a str, separator: &str, number: i64) -> Option<&'a str> {
    let parts = parts(text, separator);
    let index = if number < 0 { number.saturating_add(parts.len() as i64) } else { number - 1 };
    parts.get(usize::try_from(index).ok()?).copied()
}

/// The first `texts` arguments are strings, and the others integers.
fn typed(arguments: &[Expr], texts: usize) -> Result<Vec<Expr>> {
    arguments
        .iter()
        .cloned()
        .enumerate()
        .map(|(i, argument)| if i < texts { string(argument) } else { math::integer(argument) })
        .collect()
}

/// The arguments of a call, as columns.
struct Columns {
    texts: Vec<StringViewArray>,
    numbers: Vec<Int64Array>,
    count: usize,
}

impl Columns {
    fn new(arguments: &[Value], texts: usize, count: usize) -> Result<Self> {
        let strings =
            arguments[..texts].iter().map(|value| Ok(value.rows(count)?.as_string_view().clone()));
        let numbers = arguments[texts..].iter().map(|value| math::integers(value, count));
        Ok(Self {
            texts: strings.collect::<Result<_>>()?,
            numbers: numbers.collect::<Result<_>>()?,
            count,
        })
    }

    /// Null where any argument is.
    fn map<'a, T>(
        &'a self,
        apply: impl Fn(&[&'a str], &[i64]) -> T,
    ) -> impl Iterator<Item = Option<T>> {
        let nulls = self
            .texts
            .iter()
            .map(|own| own.nulls())
            .chain(self.numbers.iter().map(|own| own.nulls()));
        let nulls =
            nulls.fold(None, |all: Option<NullBuffer>, next| NullBuffer::union(all.as_ref(), next));
        let mut texts = Vec::new();
        let mut numbers = Vec::new();
        (0..self.count).map(move |row| {
            nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)).then(|| {
                texts.splice(.., self.texts.iter().map(|own| own.value(row)));
                numbers.splice(.., self.numbers.iter().map(|own| own.value(row)));
                apply(&texts, &numbers)
            })
        })
    }
}

pub(super) fn per_row<T: 'static>(
    arguments: &[Expr],
    texts: usize,
    apply: impl Fn(&[&str], &[i64]) -> T + Send + Sync + 'static,
    finish: fn(Vec<Option<T>>) -> ArrayRef,
) -> Result<Expr> {
    Expr::call(typed(arguments, texts)?, move |arguments, count| {
        Ok(finish(Columns::new(arguments, texts, count)?.map(&apply).collect()))
    })
}

pub(super) fn to_text(
    arguments: &[Expr],
    texts: usize,
    apply: impl for<'a> Fn(&[&'a str], &[i64]) -> Cow<'a, str> + Send + Sync + 'static,
) -> Result<Expr> {
    Expr::call(typed(arguments, texts)?, move |arguments, count| {
        Ok(Arc::new(
            Columns::new(arguments, texts, count)?.map(&apply).collect::<StringViewArray>(),
        ))
    })
}

type Test = fn(
    &dyn arrow_array::Datum,
    &dyn arrow_array::Datum,
) -> Result<BooleanArray, arrow_schema::ArrowError>;

fn lowered(arguments: &[Expr]) -> Result<Expr> {
    to_text(arguments, 1, |text, _| text[0].chars().map(lower).collect())
}

fn test(arguments: &[Expr], test: Test) -> Result<Expr> {
    Expr::call(typed(arguments, 2)?, move |arguments, _| {
        Ok(Arc::new(test(&arguments[0], &arguments[1])?))
    })
}

/// `concat` passes over nulls, and `||` does not.
pub(super) fn concat(arguments: Vec<Expr>, skips_nulls: bool) -> Result<Expr> {
    let spell = |argument: Expr| match argument.cast(&DataType::Utf8View, false)? {
        text if skips_nulls => Expr::coalesce(vec![text, constant("")]),
        text => Ok(text),
    };
    let texts = arguments.into_iter().map(spell).collect::<Result<Vec<_>>>()?;
    to_text(&texts, texts.len(), |all, _| all.concat().into())
}

/// Arrow's escape is always the backslash. SQL has none unless told.
fn with_backslashes(pattern: &str, escape: Option<char>) -> String {
    let mut converted = String::new();
    let mut rest = pattern.chars();
    while let Some(first) = rest.next() {
        let is_escape = Some(first) == escape;
        let plain = if is_escape { rest.next().unwrap_or(first) } else { first };
        if plain == '\\' || (is_escape && "%_".contains(plain)) {
            converted.push('\\');
        }
        converted.push(plain);
    }
    converted
}

pub(super) fn like(
    mut text: Expr,
    mut pattern: Expr,
    escape: Option<Expr>,
    ignores_case: bool,
) -> Result<Expr> {
    let escape = escape
        .map(|escape| escape.constant_text("ESCAPE"))
        .transpose()?
        .and_then(|text| text.chars().next());
    pattern =
        to_text(&[pattern], 1, move |pattern, _| with_backslashes(pattern[0], escape).into())?;
    if ignores_case {
        text = lowered(&[text])?;
        pattern = lowered(&[pattern])?;
    }
    let matched = test(&[text.clone(), pattern.clone()], like::like)?;
    let spelled = pattern.constant_text("").unwrap_or_default();
    let prefix = &spelled[..spelled.find(['%', '_', '\\']).unwrap_or(spelled.len())];
    let Some(after) = prefix
        .chars()
        .last()
        .and_then(|last| char::from_u32(last as u32 + 1))
        .filter(|_| text.as_field().is_some())
    else {
        return Ok(matched);
    };
    // The range that the prefix implies lets statistics prune.
    let end = format!("{}{after}", &prefix[..offset(prefix, -1)]);
    let from = constant(prefix).compare(Comparison::LessOrEqual, text.clone())?;
    let below = text.compare(Comparison::Less, constant(&end))?;
    Expr::logic(true, vec![from, below, matched])
}
