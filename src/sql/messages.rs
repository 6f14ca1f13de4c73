//! Arrow's errors name types in Arrow's words. This gives them the names that `info` prints.

use std::sync::LazyLock;

use arrow_schema::DataType;
use regex::Regex;

use crate::error::Error;
use crate::schema;

/// In bytes. Arrow's parser of type names recurses, and a message may repeat what a user wrote.
const LONGEST_TYPE: usize = 1024;

/// A word that may open a type, or else something in quotes, which is the user's and stays.
static WORD_OR_QUOTE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?s)\b[A-Z]\w+|\B'.*'|"(?:[^"\\]|\\.)*""#).expect("the pattern is valid")
});

pub(super) fn with_our_type_names(error: Error) -> Error {
    let respelled = Error::new(error.kind(), respell(&error.to_string()));
    match error.misjudged() {
        Some(misjudged) => respelled.caused_by(misjudged.cause.clone()),
        None => respelled,
    }
}

fn respell(message: &str) -> String {
    let mut respelled = String::new();
    let mut done = 0;
    while let Some(found) = WORD_OR_QUOTE.find_at(message, done) {
        respelled.push_str(&message[done..found.start()]);
        let end = found.end() + parentheses_len(&message[found.end()..]);
        match our_name(&message[found.start()..end]) {
            Some(name) => {
                respelled.push_str(&name);
                done = end;
            }
            None => {
                respelled.push_str(found.as_str());
                done = found.end();
            }
        }
    }
    respelled + &message[done..]
}

fn our_name(arrow_name: &str) -> Option<String> {
    match arrow_name {
        "Decimal128" | "Decimal256" => Some("decimal".into()),
        _ => Some(schema::spell(&arrow_name.parse::<DataType>().ok()?)),
    }
}

/// The bytes that the parentheses at the start take, if it starts with any.
fn parentheses_len(text: &str) -> usize {
    let mut depth = 0;
    for (at, byte) in text.bytes().take(LONGEST_TYPE).enumerate() {
        match byte {
            b'(' => depth += 1,
            _ if depth == 0 => break,
            b')' if depth == 1 => return at + 1,
            b')' => depth -= 1,
            _ => {}
        }
    }
    0
}
