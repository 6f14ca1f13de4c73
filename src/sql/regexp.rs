//! Functions that take a regular expression. It is a constant, compiled once.

use std::sync::Arc;

use arrow_array::BooleanArray;
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use regex::{Regex, RegexBuilder};

use super::math;
use super::node::Expr;
use super::text::{per_row, to_text};
use crate::error::{Error, Result};

pub(super) fn function(name: &str, arguments: &[Expr]) -> Option<Result<Expr>> {
    let [text, pattern, rest @ ..] = arguments else { return None };
    let text = text.clone();
    Some(match (name, rest) {
        ("regexp_matches", [] | [_]) => matches(text, pattern, rest.first()),
        ("regexp_replace", [replacement] | [replacement, _]) => {
            replace(text, pattern, replacement, rest.get(1))
        }
        ("regexp_extract", [options]) if options.data_type.is_string() => {
            extract(text, pattern, None, Some(options))
        }
        ("regexp_extract", [] | [_] | [_, _]) => extract(text, pattern, rest.first(), rest.get(1)),
        _ => return None,
    })
}

fn matches(text: Expr, pattern: &Expr, options: Option<&Expr>) -> Result<Expr> {
    let regex = Options::new(options, "")?.compile(pattern)?;
    per_row(
        &[text],
        1,
        move |text, _| regex.is_match(text[0]),
        |all| Arc::new(BooleanArray::from(all)),
    )
}

fn replace(text: Expr, pattern: &Expr, replacement: &Expr, options: Option<&Expr>) -> Result<Expr> {
    let options = Options::new(options, "g")?;
    let regex = options.compile(pattern)?;
    let template = template(&replacement.constant_text("the replacement")?, &regex)?;
    to_text(&[text], 1, move |text, _| match options.replaces_all {
        true => regex.replace_all(text[0], &template),
        false => regex.replace(text[0], &template),
    })
}

/// SQL names a group as `\1`, and the regex library as `${1}`.
fn template(replacement: &str, regex: &Regex) -> Result<String> {
    let mut template = String::new();
    let mut rest = replacement.chars();
    while let Some(next) = rest.next() {
        match next {
            '$' => template.push_str("$$"),
            '\\' => template.push_str(&after_backslash(rest.next(), regex)?),
            plain => template.push(plain),
        }
    }
    Ok(template)
}

fn after_backslash(escaped: Option<char>, regex: &Regex) -> Result<String> {
    if escaped == Some('\\') {
        return Ok("\\".into());
    }
    let Some(group) = escaped.and_then(|digit| digit.to_digit(10)) else {
        return Err(Error::argument(
            r"a backslash in the replacement takes a digit or a backslash (a line break is e'\n')",
        ));
    };
    if group as usize >= regex.captures_len() {
        return Err(Error::argument(format!(
            r"the replacement has \{group}, but the pattern has no group {group}"
        )));
    }
    Ok(format!("${{{group}}}"))
}

fn extract(
    text: Expr,
    pattern: &Expr,
    group: Option<&Expr>,
    options: Option<&Expr>,
) -> Result<Expr> {
    let options = Options::new(options, "k")?;
    let regex = options.compile(pattern)?;
    let group = group.map_or(Ok(0), group_number)?;
    to_text(&[text], 1, move |text, _| {
        let found = match group {
            0 => regex.find(text[0]),
            _ => regex.captures(text[0]).and_then(|groups| groups.get(group)),
        };
        match found {
            Some(found) => found.as_str().into(),
            None if options.keeps_unmatched && !regex.is_match(text[0]) => text[0].into(),
            None => "".into(),
        }
    })
}

fn group_number(group: &Expr) -> Result<usize> {
    let group = math::integer(group.clone())?;
    let number =
        group.as_literal().and_then(|value| value.as_primitive::<Int64Type>().iter().next()?);
    match number {
        Some(number @ 0..=9) => Ok(number as usize),
        _ => Err(Error::argument("the group must be a constant from 0 to 9")),
    }
}

#[derive(Clone, Copy, Default)]
struct Options {
    ignores_case: bool,
    dot_takes_newline: bool,
    is_literal: bool,
    replaces_all: bool,
    keeps_unmatched: bool,
}

impl Options {
    /// `own_letters` are those that not every function takes.
    fn new(letters: Option<&Expr>, own_letters: &str) -> Result<Self> {
        let mut options = Self::default();
        let Some(letters) = letters else { return Ok(options) };
        for letter in letters.constant_text("the options")?.chars() {
            match letter {
                'c' | 'i' => options.ignores_case = letter == 'i',
                'm' | 'n' | 'p' | 's' => options.dot_takes_newline = letter == 's',
                'l' => options.is_literal = true,
                'g' if own_letters.contains(letter) => options.replaces_all = true,
                'k' if own_letters.contains(letter) => options.keeps_unmatched = true,
                ' ' | '\t' | '\n' => {}
                _ => {
                    return Err(Error::argument(format!(
                        "there is no option {letter:?}; the letters are {own_letters}cilmnps"
                    )));
                }
            }
        }
        Ok(options)
    }

    fn compile(self, pattern: &Expr) -> Result<Regex> {
        let pattern = pattern.constant_text("the pattern")?;
        let pattern = if self.is_literal { regex::escape(&pattern) } else { pattern };
        RegexBuilder::new(&pattern)
            .case_insensitive(self.ignores_case)
            .dot_matches_new_line(self.dot_takes_newline)
            .build()
            .map_err(|error| Error::argument(error.to_string()))
    }
}
