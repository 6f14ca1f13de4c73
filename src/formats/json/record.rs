//! One record's text, mended where Python's `json` module writes what JSON forbids.

use crate::error::{Error, Result};
use crate::schema::python_json::{Marks, Mended};

/// Gives the text to `add`, which must undo its work if it fails. True if a lone surrogate was replaced.
pub(super) fn parse(
    record: &[u8],
    mut add: impl FnMut(&str, &Marks) -> serde_json::Result<()>,
) -> Result<bool> {
    let text = simdutf8::basic::from_utf8(record)
        .map_err(|_| Error::data("not UTF-8 (convert the file)"))?;
    // Files that were joined with `cat` have marks in the middle.
    let text = text.trim_start_matches('\u{FEFF}');
    let Err(mut error) = add(text, &Marks::default()) else { return Ok(false) };
    let mended = Mended::new(text);
    if mended.text != text {
        match add(&mended.text, &mended.marks) {
            Ok(()) => return Ok(mended.had_surrogate),
            Err(again) => error = again,
        }
    }
    // A line that is no JSON had no say in the columns, so its types are not the cause.
    let error = serde_json::from_str::<serde::de::IgnoredAny>(&mended.text).err().unwrap_or(error);
    if !error.is_data() && text.contains("}\r{") {
        return Err(Error::data("its lines end in CR alone (convert them to LF)"));
    }
    let message = error.to_string();
    let problem = message.rsplit_once(" at line ").map_or(&*message, |(problem, _)| problem);
    Err(Error::data(match error.is_data() {
        true => problem.to_owned(),
        false => format!("not valid JSON: {problem} at column {}", error.column()),
    }))
}

/// What a file's records are.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Rows {
    Objects,
    /// Each is the one column, [`Rows::LIST_COLUMN`], of its row.
    Lists,
}

impl Rows {
    pub const LIST_COLUMN: &str = "value";

    pub fn check(self, record: &str) -> serde_json::Result<()> {
        let (bracket, problem) = match self {
            Self::Objects => ('{', "each row must be a JSON object"),
            Self::Lists => ('[', "each row must be a JSON array, as the first is"),
        };
        match record.trim_ascii_start().starts_with(bracket) {
            true => Ok(()),
            false => Err(serde::de::Error::custom(problem)),
        }
    }
}
