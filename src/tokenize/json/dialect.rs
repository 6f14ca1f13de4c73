//! What Oniguruma takes for a word character, spelled for fancy-regex.

/// `\w`, without the two joiners.
const WORD_IN_CLASS: &str = r"[^\W\x{200C}\x{200D}]";
/// Outside a class, Oniguruma looks Latin-1 up in a table that counts these too.
const LATIN_NUMBERS: &str = "²³¹¼½¾";

/// `pattern` with `\w`, `\W`, `\b` and `\B` spelled out.
pub(super) fn with_oniguruma_words(pattern: &str) -> String {
    let mut spelled = String::new();
    let mut class_depth = 0usize;
    let mut rest = pattern;
    while !rest.is_empty() {
        let (token, after) = rest.split_at(token_len(rest));
        if token.starts_with('[') {
            class_depth += 1;
        } else if token == "]" {
            class_depth = class_depth.saturating_sub(1);
        }
        spelled += spelling(token, class_depth > 0).as_deref().unwrap_or(token);
        rest = after;
    }
    spelled
}

/// Of an escape, the opening of a class, or one character. A `]` that comes first in a class is a member.
fn token_len(pattern: &str) -> usize {
    match ["[^]", "[]"].into_iter().find(|opening| pattern.starts_with(opening)) {
        Some(opening) => opening.len(),
        None if pattern.starts_with('\\') => pattern.ceil_char_boundary(2),
        None => pattern.ceil_char_boundary(1),
    }
}

fn spelling(token: &str, is_in_class: bool) -> Option<String> {
    let members = format!("{WORD_IN_CLASS}{}", if is_in_class { "" } else { LATIN_NUMBERS });
    let word = format!("[{members}]");
    match token {
        r"\w" => Some(word),
        r"\W" => Some(format!("[^{members}]")),
        r"\b" if !is_in_class => Some(format!("(?:(?<={word})(?!{word})|(?<!{word})(?={word}))")),
        r"\B" if !is_in_class => Some(format!("(?:(?<={word})(?={word})|(?<!{word})(?!{word}))")),
        _ => None,
    }
}
