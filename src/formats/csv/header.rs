//! Which of a file's first rows names the columns, if any does.

use super::sample::{Row, is_even, is_typed};
use super::split::FENCE;
use crate::schema::spelled;

const MOST_TITLE_ROWS: usize = 10;
const LONGEST_NAME: usize = 30;

/// What a first row of nothing but numbers is.
#[derive(PartialEq)]
pub(super) enum Numbers {
    /// `0,1,2`, as pandas names columns.
    Places,
    /// Such as years.
    MaybeNames,
    Data,
}

/// How many rows stand above the header. `delimiter` is the one that split them.
pub(super) fn title_len(rows: &[Row], delimiter: u8) -> usize {
    let mut lens = 1..rows.len().min(MOST_TITLE_ROWS + 1);
    lens.find(|&len| is_title(&rows[..len], &rows[len..], delimiter)).unwrap_or(0)
}

/// The rows up to the line that opens a Markdown code block.
pub(super) fn fence_len(rows: &[Row]) -> Option<usize> {
    let is_fence = |row: &Row| {
        let language = row.bytes.trim_ascii_end().strip_prefix(FENCE);
        language.is_some_and(|language| language.iter().all(u8::is_ascii_alphabetic))
    };
    let place = rows.iter().take(MOST_TITLE_ROWS).position(is_fence)?;
    // Under a column's name, such a line is a row.
    let is_introduced = match &rows[..place] {
        [] => true,
        [above @ .., last] => {
            let is_set_off = rows[place].is_apart || last.bytes.ends_with(b":");
            is_set_off && is_prose(last) && above.iter().all(is_prose)
        }
    };
    is_introduced.then_some(place + 1)
}

/// Whether the first row may be a title that is as wide as the table. Nothing can settle that.
pub(super) fn may_be_title(rows: &[Row]) -> bool {
    let [first, second, rest @ ..] = rows else { return false };
    let stands_apart = second.is_apart && rest.first().is_some_and(|row| !row.is_apart);
    if first.filled().count() != 1 {
        return stands_apart;
    }
    let is_name =
        |row: &Row| row.bytes.len() <= LONGEST_NAME && !is_typed(std::slice::from_ref(row), 0);
    let is_usual_name =
        |row: &Row| row.filled().any(|cell| ["text", "content"].contains(&&*cell.to_lowercase()));
    if is_usual_name(first) {
        return false;
    }
    stands_apart
        || is_usual_name(second)
        || (is_name(second) && is_typed(rest, 0))
        || (is_prose(first) && rows[1..].iter().take(3).any(is_name))
}

/// Whether the row under the header holds only text, even above numbers.
pub(super) fn may_go_on(rows: &[Row]) -> bool {
    let [_, second, rest @ ..] = rows else { return false };
    let is_above_types = |column: usize| !second.cells[column].is_empty() && is_typed(rest, column);
    rest.len() > 1
        && !second.filled().any(spelled::looks_typed)
        && (0..second.width()).any(is_above_types)
}

/// `None` unless all rows hold only bare numbers.
pub(super) fn numbers(rows: &[Row]) -> Option<Numbers> {
    let first = rows.first().filter(|first| first.width() > 0 && !first.bytes.contains(&b'"'))?;
    let is_number = |cell: &str| spelled::of_one(cell).is_numeric();
    if first.filled().count() < first.width() || !rows.iter().flat_map(Row::filled).all(is_number) {
        return None;
    }
    let whole: Option<Vec<u32>> = first.filled().map(|cell| cell.parse().ok()).collect();
    Some(match whole {
        Some(names) if names.len() > 1 && names.iter().copied().eq(0..names.len() as u32) => {
            Numbers::Places
        }
        Some(names) if names.is_sorted_by(|a, b| a < b) => Numbers::MaybeNames,
        _ => Numbers::Data,
    })
}

/// A title's rows hold one cell each, or stand apart by an empty line. A table of several columns follows.
fn is_title(title: &[Row], table: &[Row], delimiter: u8) -> bool {
    let [header, body @ ..] = table else { return false };
    let width = header.width();
    if header.filled().count() < 2 || body.first().is_none_or(|row| row.width() != width) {
        return false;
    }
    if title.iter().any(|row| row.cells.is_empty() && row.bytes.contains(&delimiter)) {
        return false;
    }
    if lists_names(&title[0]) {
        return false;
    }
    let has_text_over_types =
        || (0..width).any(|column| is_typed(body, column) && !is_typed(&table[..1], column));
    let is_one_cell = |row: &Row| row.cells.iter().skip(1).all(String::is_empty);
    if !title.iter().all(is_one_cell) {
        let looks_like_data = || (0..width).any(|column| is_typed(table, column));
        let fits = |row: &Row| is_one_cell(row) || row.width() < width;
        return header.is_apart
            && title.iter().all(fits)
            && (has_text_over_types() || !looks_like_data());
    }
    let is_padded = title[0].width() > 1;
    let stands_apart = header.is_apart && !body[0].is_apart;
    is_padded || stands_apart || has_text_over_types() || !may_be_one_column(&title[0], table)
}

/// Whether the delimiters may be the punctuation of sentences or code, under a column's name.
fn may_be_one_column(first: &Row, table: &[Row]) -> bool {
    let header = table[0].bytes;
    let is_code = header.iter().any(|byte| b"={}".contains(byte));
    let is_punctuated = header.windows(2).any(|pair| matches!(pair, [b';' | b',' | b'|', b' ']));
    let is_lowercase = first.bytes.first().is_some_and(u8::is_ascii_lowercase);
    is_code || (!is_prose(first) && (is_lowercase || is_punctuated || !is_even(table)))
}

/// Whether it is the header of a table, by any delimiter: `id,name` or `A;B;C`.
fn lists_names(row: &Row) -> bool {
    let cells = row.bytes.split(|byte| b",;\t|".contains(byte));
    let names: Vec<&[u8]> = cells.map(<[u8]>::trim_ascii).filter(|cell| !cell.is_empty()).collect();
    let is_word = |name: &&[u8]| !name.contains(&b' ') && !name[0].is_ascii_digit();
    let is_lowercase = |name: &&[u8]| name[0].is_ascii_lowercase();
    names.iter().all(is_word)
        && (names.len() > 2 || (names.len() == 2 && names.iter().all(is_lowercase)))
}

fn is_prose(row: &Row) -> bool {
    row.filled().any(|cell| cell.contains([' ', ':', '#']))
}
