//! What Python's `json` module writes and JSON forbids: `NaN`, `Infinity` and lone surrogates.

use std::borrow::Cow;

const WORDS: [&str; 3] = ["NaN", "Infinity", "-Infinity"];

/// Valid JSON, in which a marked string stands in for each of those words.
pub(crate) struct Mended {
    pub text: String,
    pub marks: Marks,
    /// Each lone surrogate is now U+FFFD.
    pub had_surrogate: bool,
}

/// Tells the stand-ins from real strings. The default is for a text that has none.
#[derive(Default)]
pub(crate) struct Marks {
    /// It holds a hash of the text, so no string in that text can start with it.
    prefix: Option<String>,
}

impl Mended {
    pub fn new(text: &str) -> Self {
        let mut mended =
            Self { text: String::new(), marks: Marks::default(), had_surrogate: false };
        let mut rest = text;
        let mut in_string = false;
        while let Some(first) = rest.chars().next() {
            let word = WORDS.into_iter().find(|word| !in_string && rest.starts_with(word));
            let len = match (escaped_unit(rest), word) {
                (Some(0xD800..0xDC00), _)
                    if matches!(escaped_unit(&rest[6..]), Some(0xDC00..0xE000)) =>
                {
                    12
                }
                (Some(0xD800..0xE000), _) => {
                    rest = &rest[6..];
                    mended.had_surrogate = true;
                    mended.text.push('\u{FFFD}');
                    continue;
                }
                (_, Some(word)) => {
                    rest = &rest[word.len()..];
                    let prefix = mended.marks.prefix.get_or_insert_with(|| {
                        format!("{:032x}", xxhash_rust::xxh3::xxh3_128(text.as_bytes()))
                    });
                    mended.text.extend(["\"", prefix, word, "\""]);
                    continue;
                }
                _ if rest.starts_with("\\\\") || rest.starts_with("\\\"") => 2,
                _ => first.len_utf8(),
            };
            in_string ^= first == '"';
            mended.text += &rest[..len];
            rest = &rest[len..];
        }
        mended
    }
}

fn escaped_unit(text: &str) -> Option<u16> {
    u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok()
}

impl Marks {
    pub fn is_empty(&self) -> bool {
        self.prefix.is_none()
    }

    /// The word that a parsed string stands for.
    pub fn word_of<'a>(&self, string: &'a str) -> Option<&'a str> {
        string.strip_prefix(self.prefix.as_deref()?)
    }

    /// A part of the mended text, with its words back in place.
    pub fn restore<'a>(&self, json: &'a str) -> Cow<'a, str> {
        match self.prefix.as_deref().filter(|prefix| json.contains(prefix)) {
            None => json.into(),
            Some(prefix) => {
                let restore =
                    |json: String, word| json.replace(&format!("\"{prefix}{word}\""), word);
                WORDS.into_iter().fold(json.to_owned(), restore).into()
            }
        }
    }
}
