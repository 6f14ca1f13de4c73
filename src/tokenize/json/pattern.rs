//! The regular expressions of a `tokenizer.json`.
//!
//! The `tokenizers` crate compiles none for a `Split`. For a `Replace` it takes no notice of the
//! dialect, and ends its search in silence where the engine gives up.

use std::borrow::Cow;
use std::ops::Range;

use fancy_regex::{Regex, RegexBuilder};
use serde_json::Value;

use super::component::{failed, refused};
use super::dialect::with_oniguruma_words;
use crate::error::Result;

/// Each place that a search passes counts as a step back, and a text can have gigabytes.
const MOST_BACKTRACKING: usize = 1 << 33;

/// The text of the regular expression of a `Split` or a `Replace`, if it has one.
pub(super) fn regex_of(component: &Value) -> Option<&str> {
    let regex = &component["pattern"]["Regex"];
    regex.as_str().or(regex["pattern"].as_str())
}

pub(super) struct Pattern {
    regex: Regex,
    /// As the file has it.
    text: String,
}

impl Pattern {
    /// `None` if the component has no regular expression.
    pub fn of(component: &Value) -> Result<Option<Self>> {
        let Some(text) = regex_of(component) else { return Ok(None) };
        // Files of version 1 name no dialect. In Oniguruma's, `^` and `$` match at each line.
        let is_oniguruma = component["pattern"]["Regex"]["syntax"] != "fancy_regex";
        let spelled = if is_oniguruma { with_oniguruma_words(text) } else { text.into() };
        let regex = RegexBuilder::new(&spelled)
            .oniguruma_mode(is_oniguruma)
            .multi_line(is_oniguruma)
            .backtrack_limit(MOST_BACKTRACKING)
            .build()
            .map_err(|error| refused(format_args!("the pattern {text:?}: {error}")))?;
        Ok(Some(Self { regex, text: text.into() }))
    }

    fn matches(&self, text: &str) -> impl Iterator<Item = Result<Range<usize>>> {
        self.regex.find_iter(text).map(|found| match found {
            Ok(found) => Ok(found.range()),
            Err(error) => Err(failed(format_args!(
                "the tokenizer's pattern {:?} cannot search this text: {error}",
                self.text
            ))),
        })
    }

    pub fn replace<'a>(&self, text: &'a str, content: &str) -> Result<Cow<'a, str>> {
        let mut replaced = String::new();
        let mut done = 0;
        for found in self.matches(text) {
            let found = found?;
            replaced += &text[done..found.start];
            replaced += content;
            done = found.end;
        }
        if done == 0 && replaced.is_empty() {
            return Ok(text.into());
        }
        replaced += &text[done..];
        Ok(replaced.into())
    }

    /// All of `text` in stretches, each with whether it is a match; with `invert`, whether it is none.
    pub fn stretches(&self, text: &str, invert: bool) -> Result<Vec<((usize, usize), bool)>> {
        let mut stretches = Vec::new();
        let mut done = 0;
        for found in self.matches(text) {
            let found = found?;
            if done < found.start {
                stretches.push(((done, found.start), invert));
            }
            stretches.push(((found.start, found.end), !invert));
            done = found.end;
        }
        if done < text.len() {
            stretches.push(((done, text.len()), invert));
        }
        Ok(stretches)
    }
}
