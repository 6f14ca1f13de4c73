//! The first records of a file, as one syntax splits them.

use arrow_schema::DataType;

use super::quotes;
use super::split::{Rows, Syntax};
use crate::formats::lines::Framing;
use crate::schema::spelled;

const SAMPLED_RECORDS: usize = 50;

pub(super) struct Sample<'a> {
    pub syntax: Syntax,
    pub rows: Vec<Row<'a>>,
}

pub(super) struct Row<'a> {
    /// Where it starts, counted from 0.
    pub line: u64,
    pub offset: usize,
    pub bytes: &'a [u8],
    /// Trimmed. A record that cannot be split has none.
    pub cells: Vec<String>,
    /// Whether an empty line comes before it.
    pub is_apart: bool,
    pub has_needless_quotes: bool,
}

impl<'a> Sample<'a> {
    pub fn new(head: &'a [u8], is_whole: bool, syntax: Syntax, skipped_lines: u64) -> Self {
        let mut records = Vec::new();
        // What is wrong with the records is for the reading to report.
        let _ = Rows::new(syntax, skipped_lines).scan(head, 0, is_whole, &mut records);
        let mut rows = Vec::<Row>::new();
        let mut cells = Vec::new();
        for record in records.into_iter().take(SAMPLED_RECORDS) {
            let offset = record.span.start;
            let bytes = &head[record.span];
            if syntax.split(bytes, &mut cells).is_err() {
                cells.clear();
            }
            let gap = rows.last().map(|last| &head[last.offset + last.bytes.len()..offset]);
            rows.push(Row {
                line: record.line,
                offset,
                bytes,
                cells: cells.iter().map(|cell| cell.text.trim().into()).collect(),
                is_apart: gap.is_some_and(|gap| gap.len() > 1 && gap != b"\r\n"),
                has_needless_quotes: cells.iter().any(quotes::is_needless),
            });
        }
        Self { syntax, rows }
    }
}

impl Row<'_> {
    pub fn width(&self) -> usize {
        self.cells.len()
    }

    pub fn filled(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(String::as_str).filter(|cell| !cell.is_empty())
    }
}

/// Whether all rows are as wide as the first.
pub(super) fn is_even(rows: &[Row]) -> bool {
    rows.iter().all(|row| row.width() == rows[0].width())
}

/// Whether these rows hold numbers, dates or booleans in this column.
pub(super) fn is_typed(rows: &[Row], column: usize) -> bool {
    let cells = rows.iter().filter_map(|row| row.cells.get(column));
    let filled = cells.map(String::as_str).filter(|cell| !cell.is_empty());
    !matches!(spelled::type_of(filled), DataType::Null | DataType::Utf8)
}
