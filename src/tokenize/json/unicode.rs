//! Hides Unicode 17 from the `tokenizers` crate, whose tables are newer than the reference's.

use std::borrow::Cow;

use unicode_general_category::{GeneralCategory, get_general_category};

/// `text` with a stand-in of the same length for each character that the two may class differently.
pub(super) fn as_in_unicode_16(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || text.chars().all(|letter| stand_in(letter).is_none()) {
        return text.into();
    }
    text.chars().map(|letter| stand_in(letter).unwrap_or(letter)).collect()
}

#[inline]
fn stand_in(letter: char) -> Option<char> {
    match letter {
        // It was a lowercase letter.
        '\u{295}' => Some('\u{251}'),
        // Nothing new is here, and DeepSeek's pattern names the range of kana with its gaps.
        ..'\u{800}' | '\u{3040}'..='\u{9FFF}' => None,
        _ if get_general_category(letter) != GeneralCategory::Unassigned => None,
        // These two are never to be assigned.
        ..='\u{FFFF}' => Some('\u{FFFF}'),
        _ => Some('\u{10FFFF}'),
    }
}
