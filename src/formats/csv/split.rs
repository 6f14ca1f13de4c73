//! Where CSV records and fields end. A quote counts only at the start of a field.

use std::borrow::Cow;

use crate::error::{Error, Result};
use crate::formats::lines::{Framing, Record};

/// What opens and closes a code block in Markdown.
pub(super) const FENCE: &[u8] = b"```";

#[derive(Clone, Copy)]
pub(super) struct Syntax {
    pub delimiter: u8,
    pub has_quotes: bool,
    /// Whether spaces after a delimiter belong to it.
    pub is_spaced: bool,
    /// Inside quotes, it makes a quote or itself plain. A doubled quote always is.
    pub escape: Option<u8>,
    /// Whether the table stands in a code block, whose end is no row.
    pub is_fenced: bool,
}

pub(super) struct Cell<'a> {
    pub text: Cow<'a, str>,
    pub is_quoted: bool,
}

impl Cell<'_> {
    pub fn is_null(&self) -> bool {
        self.text.is_empty() && !self.is_quoted
    }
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
        let record = &data[span.clone()];
        if record.iter().any(is_content)
            && self.first_line >= self.skipped_lines
            && !self.syntax.closes_fence(record)
        {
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
        let mut start = 0;
        let mut last = self.ended_with.map(|mark| (mark, from));
        for at in memchr::memchr3_iter(b'"', b'\n', b'\r', &data[from..]).map(|at| from + at) {
            let follows = |mark| last == Some((mark, at));
            if data[at] == b'"' {
                if self.in_quotes && self.syntax.escapes_next(&data[start..at]) {
                    continue;
                }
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
                start = at + 1;
                self.first_line = self.line;
            }
        }
        self.ended_with = last.filter(|(_, end)| *end == data.len()).map(|(mark, _)| mark);
        if is_last && self.in_quotes {
            let cure =
                self.syntax.cure(&data[start..], "the file is truncated, or needs quoted=false");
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
    pub fn split<'a>(self, record: &'a [u8], cells: &mut Vec<Cell<'a>>) -> Result<()> {
        let mut text = simdutf8::basic::from_utf8(record)
            .map_err(|_| Error::data("not UTF-8 (save the file as CSV UTF-8)"))?;
        cells.clear();
        loop {
            if self.is_spaced {
                text = text.trim_start_matches(' ');
            }
            let (cell, rest) = self.first_cell(text).ok_or_else(|| self.stray_quote(record))?;
            cells.push(cell);
            match rest.as_bytes().first() {
                None => return Ok(()),
                Some(next) if *next == self.delimiter => text = &rest[1..],
                Some(_) => return Err(self.stray_quote(record)),
            }
        }
    }

    pub fn closes_fence(self, record: &[u8]) -> bool {
        self.is_fenced && record.trim_ascii_end() == FENCE
    }

    /// The cure for a record that cannot be split: `usual`, unless it holds quotes as Spark writes them.
    pub fn cure(self, record: &[u8], usual: &str) -> String {
        match self.escape.is_none() && memchr::memmem::find(record, b"\\\"").is_some() {
            true => format!("if \\\" stands for a quote, set escape=\\ ; else {usual}"),
            false => usual.into(),
        }
    }

    fn stray_quote(self, record: &[u8]) -> Error {
        let cure = self.cure(record, "double the quotes inside a field, or set quoted=false");
        Error::data(format!("text follows a closing quote ({cure})"))
    }

    /// Whether this text inside quotes ends with an escape that is not itself escaped.
    fn escapes_next(self, text: &[u8]) -> bool {
        let Some(escape) = self.escape else { return false };
        text.iter().rev().take_while(|byte| **byte == escape).count() % 2 == 1
    }

    /// With the text after it. `None` if its quote never ends.
    fn first_cell(self, text: &str) -> Option<(Cell<'_>, &str)> {
        match text.strip_prefix('"').filter(|_| self.has_quotes) {
            Some(inner) => self.quoted_cell(inner),
            None => {
                let len = memchr::memchr(self.delimiter, text.as_bytes()).unwrap_or(text.len());
                Some((Cell { text: text[..len].into(), is_quoted: false }, &text[len..]))
            }
        }
    }

    /// `text` starts after the opening quote.
    fn quoted_cell(self, text: &str) -> Option<(Cell<'_>, &str)> {
        let bytes = text.as_bytes();
        let escape = self.escape.unwrap_or(b'"');
        let mut value = String::new();
        // Up to here, the text is in `value`.
        let mut copied = 0;
        let mut at = 0;
        loop {
            at += memchr::memchr2(b'"', escape, &bytes[at..])?;
            let next = bytes.get(at + 1).copied();
            if next == Some(b'"') || (bytes[at] == escape && next == Some(escape)) {
                value.push_str(&text[copied..at]);
                copied = at + 1;
                at += 2;
            } else if bytes[at] == b'"' {
                break;
            } else {
                at += 1;
            }
        }
        let value =
            if copied == 0 { text[..at].into() } else { (value + &text[copied..at]).into() };
        Some((Cell { text: value, is_quoted: true }, &text[at + 1..]))
    }
}
