//! How a CSV file is written, as its first lines tell.

use std::collections::HashSet;

use super::split::{Rows, Syntax};
use crate::dataset::format::lines::Framing;
use crate::dataset::query::Query;
use crate::error::{Error, Result};

const SAMPLED_RECORDS: usize = 50;
const MOST_TITLE_LINES: usize = 10;

pub(super) struct Dialect {
    pub syntax: Syntax,
    /// The lines above the header.
    pub skipped_lines: u64,
    pub has_header: bool,
    pub names: Vec<String>,
    /// Whether each line ends with a delimiter, which starts no column.
    pub has_last_delimiter: bool,
    /// The first line of a title that is passed over.
    pub title: Option<String>,
}

/// The first records, as one delimiter splits them.
struct Sample {
    syntax: Syntax,
    /// Each with its line. One that cannot be split has no fields.
    records: Vec<(u64, Vec<String>)>,
}

impl Dialect {
    /// `usual` is the delimiter that the format's name suggests.
    pub fn of(head: &[u8], is_whole: bool, usual: u8, query: &Query) -> Result<Self> {
        // Spreadsheets write such a line to name the delimiter.
        let hint = match head {
            [b's', b'e', b'p', b'=', delimiter, b'\r' | b'\n', ..] => Some(*delimiter),
            _ => None,
        };
        let (skipped, has_header) =
            (query.skip_lines.unwrap_or(hint.is_some().into()), query.header != Some(false));
        let looks_for_title = has_header && query.skip_lines.is_none();
        let candidates = query
            .delimiter
            .or(hint)
            .map_or_else(|| vec![usual, b'\t', b';', b',', b'|'], |only| vec![only]);
        let samples = candidates.iter().map(|&delimiter| {
            Sample::new(
                head,
                is_whole,
                Syntax {
                    delimiter,
                    has_quotes: query.quoted != Some(false),
                    is_spaced: is_spaced(head, delimiter),
                },
                skipped,
            )
        });
        let ranked = samples.rev().map(|sample| {
            let first = if looks_for_title { sample.title_len() } else { 0 };
            (sample.rank(first), first, sample)
        });
        let (_, first, sample) =
            ranked.max_by_key(|(rank, ..)| *rank).expect("there is a candidate");
        let Some((line, cells)) = sample.records.get(first) else {
            return match is_whole {
                true => Ok(Self {
                    syntax: sample.syntax,
                    skipped_lines: skipped,
                    has_header,
                    names: Vec::new(),
                    has_last_delimiter: false,
                    title: None,
                }),
                false => Err(Error::data("its first row is longer than 1 MiB (is this CSV?)")),
            };
        };
        let title = sample.records[..first]
            .iter()
            .flat_map(|(_, cells)| cells)
            .find(|cell| !cell.is_empty())
            .cloned();
        let ends_empty =
            |(_, cells): &(u64, Vec<String>)| cells.len() > 1 && cells[cells.len() - 1].is_empty();
        let has_last_delimiter = has_header && sample.records[first..].iter().all(ends_empty);
        Ok(Self {
            syntax: sample.syntax,
            skipped_lines: *line,
            has_header,
            has_last_delimiter,
            names: names(&cells[..cells.len() - usize::from(has_last_delimiter)], has_header),
            title,
        })
    }
}

impl Sample {
    fn new(head: &[u8], is_whole: bool, syntax: Syntax, skipped_lines: u64) -> Self {
        let (mut found, mut fields) = (Vec::new(), Vec::new());
        // What is wrong with the records is for the reading to report.
        let _ = Rows::new(syntax, skipped_lines).scan(head, 0, is_whole, &mut found);
        let records = found.into_iter().take(SAMPLED_RECORDS).map(|record| {
            let cells = syntax.split(&head[record.span], &mut fields).map(|()| {
                fields
                    .iter()
                    .map(|field| field.as_deref().unwrap_or_default().trim().into())
                    .collect()
            });
            (record.line, cells.unwrap_or_default())
        });
        Self { syntax, records: records.collect() }
    }

    /// A title's lines hold one cell each, or stand apart by an empty line. A table of several columns follows.
    fn title_len(&self) -> usize {
        let is_title = |len: &usize| {
            let (title, table) = self.records.split_at(*len);
            let ((line, header), width) = (&table[0], table[0].1.len());
            let is_apart = title[len - 1].0 + 1 < *line;
            let fits = |cells: &Vec<String>| {
                cells.iter().skip(1).all(String::is_empty) || (is_apart && cells.len() < width)
            };
            let is_header = header.iter().filter(|cell| !cell.is_empty()).count() > 1;
            // `text,` above data is a header with a delimiter at its end.
            let ends_alike = title[0].1.len() == width && width == 2 && header[1].is_empty();
            is_header
                && !ends_alike
                && title.iter().all(|(_, cells)| fits(cells))
                && table.len() > 1
                && table[1].1.len() == width
        };
        (1..self.records.len().min(MOST_TITLE_LINES + 1)).find(is_title).unwrap_or(0)
    }

    /// Best is a table of several columns whose rows are all as wide as its header.
    fn rank(&self, first: usize) -> (bool, bool, bool) {
        let table = &self.records[first..];
        let width = table.first().map_or(0, |(_, cells)| cells.len());
        let is_even = table.iter().all(|(_, cells)| cells.len() == width);
        // Without a title, one column is the plainer reading.
        (
            (width > 1 && first == 0) || (width > 1 && is_even && self.syntax.delimiter != b'|'),
            is_even && width > 1,
            first == 0,
        )
    }
}

/// Whether the first line that has delimiters has a space after each, and the next line after its first.
fn is_spaced(head: &[u8], delimiter: u8) -> bool {
    let mut lines =
        head.split(|byte| b"\r\n".contains(byte)).filter(|line| line.contains(&delimiter));
    let spaces = |line: &[u8]| {
        Vec::from_iter(
            line.windows(2).filter(|pair| pair[0] == delimiter).map(|pair| pair[1] == b' '),
        )
    };
    let mut next = || lines.next().map(spaces).unwrap_or_default();
    let (first, second) = (next(), next());
    !first.is_empty() && !first.contains(&false) && second.first() != Some(&false)
}

fn names(cells: &[String], has_header: bool) -> Vec<String> {
    let mut seen = HashSet::new();
    let name = |(cell, number): (&String, usize)| {
        let name =
            if has_header && !cell.is_empty() { cell.clone() } else { format!("column{number}") };
        let mut spellings =
            std::iter::once(name.clone()).chain((2..).map(|repeat| format!("{name}_{repeat}")));
        spellings.find(|name| seen.insert(name.clone())).unwrap_or_default()
    };
    cells.iter().zip(1..).map(name).collect()
}
