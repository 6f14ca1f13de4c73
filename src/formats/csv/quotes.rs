//! What a file's quotes mean: that `"12"` is text, nothing at all, or that a text had a stray one.

use arrow_schema::DataType;

use super::split::Cell;
use crate::schema::spelled;

/// How the rows seen so far are quoted.
pub(super) struct Quoting {
    /// For each column, whether some value lacks the quotes that would mark it as text.
    has_unmarked: Vec<bool>,
    has_bare: bool,
    has_bare_typed: bool,
    /// Whether the writer also quotes what reads the same without.
    has_needless: bool,
}

/// How much a quoted field of several lines looks like rows between two stray quotes.
#[derive(PartialEq)]
pub(super) enum Likeness {
    /// Each line is as wide as the table.
    ByWidth,
    /// Each also has a number, date or boolean in the same column.
    ByTypes { lines: usize },
}

impl Quoting {
    pub fn new(columns: usize, has_needless: bool) -> Self {
        Self {
            has_unmarked: vec![false; columns],
            has_bare: false,
            has_bare_typed: false,
            has_needless,
        }
    }

    pub fn add(&mut self, row: &[Cell]) {
        for (cell, has_unmarked) in row.iter().zip(&mut self.has_unmarked) {
            if cell.text.trim_ascii().is_empty() {
                continue;
            }
            *has_unmarked = *has_unmarked || !cell.is_quoted || !spelled::looks_typed(&cell.text);
            if cell.is_quoted {
                self.has_needless = self.has_needless || is_needless(cell);
            } else {
                self.has_bare = true;
                self.has_bare_typed = self.has_bare_typed || spelled::looks_typed(&cell.text);
            }
        }
    }

    /// Whether a column that is spelled as `seeming` is text, by its quotes.
    pub fn marks_text(&self, column: usize, seeming: &DataType) -> bool {
        if self.has_unmarked[column] || seeming.is_null() {
            return false;
        }
        // Other writers quote every field, or every field but the numbers.
        !self.has_needless || (self.has_bare_typed && seeming.is_numeric())
    }

    /// Some writers quote every field below the header, and some every field that holds a space.
    pub fn is_doubtful(&self, seeming: &DataType) -> bool {
        !self.has_bare || matches!(seeming, DataType::Timestamp(..))
    }
}

pub(super) fn is_needless(cell: &Cell) -> bool {
    cell.is_quoted && !spelled::needs_quotes(&cell.text)
}

/// `None` for a record of one line, and for one whose lines could not be rows of `width` fields.
pub(super) fn likeness_to_rows(record: &[u8], delimiter: u8, width: usize) -> Option<Likeness> {
    memchr::memchr(b'\n', record)?;
    let lines = || record.split(|byte| *byte == b'\n');
    let is_row = |line: &[u8]| {
        !line.trim_ascii().is_empty() && memchr::memchr_iter(delimiter, line).count() + 1 == width
    };
    // A writer that doubles quotes knows how to quote.
    if !lines().all(is_row) || memchr::memmem::find(record, b"\"\"").is_some() {
        return None;
    }
    let mut is_typed = vec![true; width];
    for line in lines() {
        for (cell, is_typed) in line.split(|byte| *byte == delimiter).zip(&mut is_typed) {
            *is_typed &= str::from_utf8(cell).is_ok_and(spelled::looks_typed);
        }
    }
    Some(match is_typed.contains(&true) {
        true => Likeness::ByTypes { lines: lines().count() },
        false => Likeness::ByWidth,
    })
}
