//! One record's text, mended where Python's `json` module writes what JSON forbids.

use crate::error::{Error, Result};

/// Starts the strings that stand in for `NaN` and `Infinity`.
const NUMBER_MARK: &str = "\0\u{FFFF}";

/// Gives the text to `add`, which must undo its work if it fails. True if a lone surrogate was replaced.
pub(super) fn parse(
    record: &[u8],
    mut add: impl FnMut(&str) -> serde_json::Result<()>,
) -> Result<bool> {
    let text = simdutf8::basic::from_utf8(record)
        .map_err(|_| Error::data("not UTF-8 (convert the file)"))?;
    // Files that were joined with `cat` have marks in the middle.
    let text = text.trim_start_matches('\u{FEFF}');
    let mut error = match add(text) {
        Ok(()) => return Ok(false),
        Err(error) => error,
    };
    let (mended, had_surrogate) = mend(text);
    if mended != text {
        match add(&mended) {
            Ok(()) => return Ok(had_surrogate),
            Err(again) => error = again,
        }
    }
    // A line that is no JSON had no say in the columns, so its types are not the cause.
    let error = serde_json::from_str::<serde::de::IgnoredAny>(&mended).err().unwrap_or(error);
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

/// The number that a string of [`mend`]'s stands for.
pub(super) fn marked_number(text: &str) -> Option<f64> {
    text.strip_prefix(NUMBER_MARK)?.parse().ok()
}

fn mend(text: &str) -> (String, bool) {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let (mut mended, mut rest, mut in_string, mut had_surrogate) =
        (String::new(), text, false, false);
    while let Some(first) = rest.chars().next() {
        let number = ["NaN", "Infinity", "-Infinity"]
            .into_iter()
            .find(|word| !in_string && rest.starts_with(word));
        let len = match (unit(rest), number) {
            (Some(0xD800..0xDC00), _) if matches!(unit(&rest[6..]), Some(0xDC00..0xE000)) => 12,
            (Some(0xD800..0xE000), _) => {
                (rest, had_surrogate) = (&rest[6..], true);
                mended.push('\u{FFFD}');
                continue;
            }
            (_, Some(word)) => {
                rest = &rest[word.len()..];
                mended += &format!("\"\\u0000\u{FFFF}{word}\"");
                continue;
            }
            _ if rest.starts_with("\\\\") || rest.starts_with("\\\"") => 2,
            _ => first.len_utf8(),
        };
        in_string ^= first == '"';
        mended += &rest[..len];
        rest = &rest[len..];
    }
    (mended, had_surrogate)
}
