//! How a CSV file is written, as its first lines tell.

use std::collections::HashSet;

use super::header::{self, Numbers};
use super::sample::{Row, Sample, is_even};
use super::split::Syntax;
use crate::formats::options::ReadOptions;

const DELIMITERS: [u8; 4] = *b"\t;,|";

pub(super) struct Dialect {
    pub syntax: Syntax,
    /// The lines above the header.
    pub skipped_lines: u64,
    pub has_header: bool,
    pub names: Vec<String>,
    /// Whether each line ends with a delimiter, which starts no column.
    pub has_last_delimiter: bool,
    /// Whether the first row has quotes that it could do without.
    pub has_needless_quotes: bool,
    /// What was guessed, or is in doubt.
    pub warnings: Vec<String>,
}

/// One way to read the file.
struct Candidate<'a> {
    sample: Sample<'a>,
    /// The rows above the header.
    title_len: usize,
}

impl Dialect {
    /// `usual` is the delimiter that the format's name suggests. `None` if `head` holds no whole row.
    pub fn of(head: &[u8], is_whole: bool, usual: u8, options: &ReadOptions) -> Option<Self> {
        // Spreadsheets write such a line to name the delimiter.
        let hint = match head {
            [b's', b'e', b'p', b'=', delimiter, b'\r' | b'\n', ..] => Some(*delimiter),
            _ => None,
        };
        let skipped_lines = options.skip_lines.unwrap_or(hint.is_some().into());
        let has_header = options.header != Some(false);
        let may_guess = has_header && options.skip_lines.is_none();
        let delimiters = match options.delimiter.or(hint) {
            Some(only) => vec![only],
            None => [usual].into_iter().chain(DELIMITERS).collect(),
        };
        let candidate = |delimiter| {
            let syntax = Syntax {
                delimiter,
                has_quotes: options.quoted != Some(false),
                escape: options.escape.filter(|escape| *escape != b'"'),
                is_spaced: is_spaced(head, delimiter),
                is_fenced: false,
            };
            Candidate::new(Sample::new(head, is_whole, syntax, skipped_lines), may_guess)
        };
        let mut candidates: Vec<Candidate> = delimiters.into_iter().map(candidate).collect();
        if candidates.iter().any(Candidate::starts_with_table) {
            candidates.retain(|candidate| candidate.title_len == 0);
        }
        // Of equals, the first wins.
        let best = candidates.into_iter().rev().max_by_key(Candidate::rank)?;
        let (title, table) = best.sample.rows.split_at(best.title_len);
        let mut dialect = Self {
            syntax: best.sample.syntax,
            skipped_lines,
            has_header,
            names: Vec::new(),
            has_last_delimiter: false,
            has_needless_quotes: false,
            warnings: Vec::new(),
        };
        let Some(first) = table.first() else {
            dialect.skipped_lines = title.last().map_or(skipped_lines, |row| row.line + 1);
            return is_whole.then_some(dialect);
        };
        dialect.skipped_lines = first.line;
        dialect.syntax.is_spaced =
            first.width() != 1 && is_spaced(&head[first.offset..], dialect.syntax.delimiter);
        dialect.has_needless_quotes = first.has_needless_quotes;
        dialect.note_title(title);
        if may_guess {
            dialect.doubt_header(table, options.header.is_some());
        }
        dialect.doubt_spaces(table);
        let ends_empty = |row: &Row| row.width() > 1 && row.cells[row.width() - 1].is_empty();
        dialect.has_last_delimiter = dialect.has_header && table.iter().all(ends_empty);
        let width = first.width() - usize::from(dialect.has_last_delimiter);
        dialect.names = names(&first.cells[..width], dialect.has_header);
        Some(dialect)
    }

    fn note_title(&mut self, title: &[Row]) {
        let Some(text) = title.iter().flat_map(Row::filled).next() else { return };
        let fence = if self.syntax.is_fenced { ", as is the Markdown fence" } else { "" };
        self.warnings.push(format!(
            "{text:?} is taken for a title, and passed over{fence} (skip_lines=0 makes it the header)"
        ));
    }

    /// With `is_told`, the caller said that there is a header.
    fn doubt_header(&mut self, table: &[Row], is_told: bool) {
        let warning = match header::numbers(table).filter(|_| !is_told) {
            Some(Numbers::Data) => {
                self.has_header = false;
                "its first row holds only numbers, and is taken for data (header=true makes it the header)".into()
            }
            Some(Numbers::MaybeNames) => {
                "its first row holds only numbers, and is taken for the header (header=false makes it data)".into()
            }
            _ if header::may_be_title(table) => format!(
                "{:?} is taken for the header (if it is a title, set skip_lines={})",
                table[0].filled().next().unwrap_or_default(), table[1].line
            ),
            _ if header::may_go_on(table) => format!(
                "line {} is taken for data, but looks like a second row of names or units (set skip_lines, or leave it out with filter)",
                table[1].line + 1
            ),
            _ => return,
        };
        self.warnings.push(warning);
    }

    fn doubt_spaces(&mut self, table: &[Row]) {
        let delimiter = self.syntax.delimiter;
        let body = &table[1..];
        if self.syntax.is_spaced || table[0].width() < 2 || body.is_empty() {
            return;
        }
        let cause = if is_spaced(table[0].bytes, delimiter) {
            "its header has a space after each delimiter, and its first row has not"
        } else if body.iter().all(|row| is_spaced(row.bytes, delimiter)) {
            "its rows have a space after each delimiter, and its header has none"
        } else {
            return;
        };
        self.warnings.push(format!("{cause}, so the spaces are kept (remove them with trim)"));
    }
}

impl<'a> Candidate<'a> {
    fn new(mut sample: Sample<'a>, may_guess: bool) -> Self {
        if !may_guess {
            return Self { sample, title_len: 0 };
        }
        let fence_len = header::fence_len(&sample.rows);
        sample.syntax.is_fenced = fence_len.is_some();
        let syntax = sample.syntax;
        let below = sample.rows.split_off(fence_len.unwrap_or(0));
        sample.rows.extend(below.into_iter().filter(|row| !syntax.closes_fence(row.bytes)));
        let title_len =
            fence_len.unwrap_or_else(|| header::title_len(&sample.rows, syntax.delimiter));
        Self { sample, title_len }
    }

    /// Then its first row is no title, by whatever delimiter.
    fn starts_with_table(&self) -> bool {
        let has_rows = |first: &Row, second: &Row| {
            first.filled().count() > 1 && first.width() == second.width()
        };
        self.title_len == 0
            && matches!(&self.sample.rows[..], [first, second, ..] if has_rows(first, second))
    }

    /// Best is a table of several columns whose rows are all as wide as its header.
    fn rank(&self) -> (bool, bool, bool) {
        let table = &self.sample.rows[self.title_len..];
        let has_columns = table.first().is_some_and(|row| row.width() > 1);
        let is_even = has_columns && is_even(table);
        // Without a title, one column is the plainer reading.
        let is_at_top = self.title_len == 0 || self.sample.syntax.is_fenced;
        let is_table =
            (has_columns && is_at_top) || (is_even && self.sample.syntax.delimiter != b'|');
        (is_table, is_even, is_at_top)
    }
}

/// Whether the first line that has delimiters has a space after each, and the next line after its first.
fn is_spaced(text: &[u8], delimiter: u8) -> bool {
    let lines = text.split(|byte| b"\r\n".contains(byte)).filter(|line| line.contains(&delimiter));
    let mut spaces = lines.map(|line| {
        let pairs = line.windows(2).filter(|pair| pair[0] == delimiter);
        Vec::from_iter(pairs.map(|pair| pair[1] == b' '))
    });
    let first = spaces.next().unwrap_or_default();
    let second = spaces.next().unwrap_or_default();
    !first.is_empty() && !first.contains(&false) && second.first() != Some(&false)
}

fn names(cells: &[String], has_header: bool) -> Vec<String> {
    let mut seen = HashSet::new();
    let mut names = Vec::new();
    for (cell, number) in cells.iter().zip(1..) {
        let own =
            if has_header && !cell.is_empty() { cell.clone() } else { format!("column{number}") };
        let mut name = own.clone();
        let mut repeat = 1;
        while seen.contains(&name) {
            repeat += 1;
            name = format!("{own}_{repeat}");
        }
        seen.insert(name.clone());
        names.push(name);
    }
    names
}
