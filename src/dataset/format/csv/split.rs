//! Where CSV records and fields end. A quote counts only at the start of a field.

use std::borrow::Cow;

use crate::dataset::format::lines::{Framing, Record};
use crate::error::{Error, Result};

#[derive(Clone, Copy)]
pub(super) struct Syntax {
    pub delimiter: u8,
    pub has_quotes: bool,
    /// Whether spaces after a delimiter belong to it.
    pub is_spaced: bool,
}

/// Records end at LF, CRLF or CR outside quotes. Empty lines are none, nor are lines of spaces.
pub(super) struct Rows {
    syntax: Syntax,
    /// Records that start before this line are passed over, and so are their quotes.
    skipped_lines: u64,
    line: u64,
    first_line: u64,
    in_quotes: bool,
    /// What the last call's last byte was.
    ended_with: Option<Mark>,
}

#[derive(Clone, Copy, PartialEq)]
enum Mark {
    ClosingQuote,
    Return,
}

impl Rows {
    pub fn new(syntax: Syntax, skipped_lines: u64) -> Self {
        Self { syntax, skipped_lines, line: 0, first_line: 0, in_quotes: false, ended_with: None }
    }

    fn end(&mut self, data: &[u8], span: std::ops::Range<usize>, records: &mut Vec<Record>) {
        let is_content = |byte: &u8| *byte == self.syntax.delimiter || !byte.is_ascii_whitespace();
        if data[span.clone()].iter().any(is_content) && self.first_line >= self.skipped_lines {
            records.push(Record { span, line: self.first_line });
        }
    }
}

impl Framing for Rows {
    fn scan(
        &mut self,
        data: &[u8],
        from: usize,
        is_last: bool,
        records: &mut Vec<Record>,
    ) -> Result<usize> {
        let (mut start, mut last) = (0, self.ended_with.map(|mark| (mark, from)));
        for at in memchr::memchr3_iter(b'"', b'\n', b'\r', &data[from..]).map(|at| from + at) {
            let follows = |mark| last == Some((mark, at));
            if data[at] == b'"' {
                let before = data[start..at]
                    .iter()
                    .rev()
                    .find(|byte| !self.syntax.is_spaced || **byte != b' ');
                let starts_field = before.is_none_or(|byte| *byte == self.syntax.delimiter)
                    || follows(Mark::ClosingQuote);
                last = self.in_quotes.then_some((Mark::ClosingQuote, at + 1));
                self.in_quotes = !self.in_quotes
                    && starts_field
                    && self.syntax.has_quotes
                    && self.line >= self.skipped_lines;
                continue;
            }
            self.line += u64::from(data[at] == b'\r' || !follows(Mark::Return));
            last = (data[at] == b'\r').then_some((Mark::Return, at + 1));
            if !self.in_quotes {
                self.end(data, start..at, records);
                (start, self.first_line) = (at + 1, self.line);
            }
        }
        self.ended_with = last.filter(|(_, end)| *end == data.len()).map(|(mark, _)| mark);
        if is_last && self.in_quotes {
            let cure = "the file is truncated, or needs quoted=false";
            return Err(Error::data(format!(
                "line {}: a quoted field never ends ({cure})",
                self.first_line + 1
            )));
        }
        if is_last {
            self.end(data, start..data.len(), records);
        }
        Ok(if is_last { data.len() } else { start })
    }
}

impl Syntax {
    /// A field is null if it is empty and not quoted.
    pub fn split<'a>(self, record: &'a [u8], fields: &mut Vec<Option<Cow<'a, str>>>) -> Result<()> {
        let text = simdutf8::basic::from_utf8(record)
            .map_err(|_| Error::data("not UTF-8 (save the file as CSV UTF-8)"))?;
        let mut rest = Some(text);
        fields.clear();
        while let Some(text) =
            rest.map(|text| if self.is_spaced { text.trim_start_matches(' ') } else { text })
        {
            let (value, len) = match text.strip_prefix('"').filter(|_| self.has_quotes) {
                Some(inner) => quoted(inner).map(|(value, len)| (Some(value), len + 2))?,
                None => {
                    let len = memchr::memchr(self.delimiter, text.as_bytes()).unwrap_or(text.len());
                    ((len > 0).then(|| text[..len].into()), len)
                }
            };
            if text.as_bytes().get(len).is_some_and(|next| *next != self.delimiter) {
                return Err(stray_quote());
            }
            fields.push(value);
            rest = text.get(len + 1..);
        }
        Ok(())
    }
}

fn stray_quote() -> Error {
    Error::data(
        "text follows a closing quote (double the quotes inside a field, or set quoted=false)",
    )
}

/// The value up to the closing quote, and that quote's place.
fn quoted(text: &str) -> Result<(Cow<'_, str>, usize)> {
    let mut quotes = memchr::memchr_iter(b'"', text.as_bytes()).peekable();
    let mut has_doubled = false;
    while let Some(at) = quotes.next() {
        if quotes.next_if_eq(&(at + 1)).is_none() {
            return Ok((
                if has_doubled {
                    text[..at].replace("\"\"", "\"").into()
                } else {
                    text[..at].into()
                },
                at,
            ));
        }
        has_doubled = true;
    }
    Err(stray_quote())
}
