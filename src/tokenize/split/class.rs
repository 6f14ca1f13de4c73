//! The Unicode classes that split patterns tell apart.

use unicode_general_category::{GeneralCategory as Category, get_general_category};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Upper,
    Lower,
    Caseless,
    Mark,
    Number,
    Newline,
    Blank,
    Other,
}

impl Class {
    #[inline]
    pub fn of(c: char) -> Self {
        match c {
            'a'..='z' => Self::Lower,
            'A'..='Z' => Self::Upper,
            '0'..='9' => Self::Number,
            '\r' | '\n' => Self::Newline,
            '\t'..='\x0c' | ' ' | '\u{85}' => Self::Blank,
            '\0'..='\x7f' => Self::Other,
            _ => match get_general_category(c) {
                Category::UppercaseLetter | Category::TitlecaseLetter => Self::Upper,
                Category::LowercaseLetter => Self::Lower,
                Category::ModifierLetter | Category::OtherLetter => Self::Caseless,
                Category::NonspacingMark | Category::SpacingMark | Category::EnclosingMark => {
                    Self::Mark
                }
                Category::DecimalNumber | Category::LetterNumber | Category::OtherNumber => {
                    Self::Number
                }
                Category::SpaceSeparator
                | Category::LineSeparator
                | Category::ParagraphSeparator => Self::Blank,
                _ => Self::Other,
            },
        }
    }

    /// `\p{L}`
    pub fn is_letter(self) -> bool {
        matches!(self, Self::Upper | Self::Lower | Self::Caseless)
    }

    /// `\s`
    pub fn is_white(self) -> bool {
        matches!(self, Self::Newline | Self::Blank)
    }

    /// `[^\s\p{L}\p{N}]`
    pub fn is_symbol(self) -> bool {
        matches!(self, Self::Mark | Self::Other)
    }
}

/// The reference's digit splitter knows numbers newer than the Unicode 16 of its patterns.
#[inline]
pub(super) fn is_splitter_digit(c: char, class: Class) -> bool {
    class == Class::Number
        || matches!(c, '\u{11DE0}'..='\u{11DE9}' | '\u{1246F}' | '\u{12475}'..='\u{1247F}' | '\u{12550}'..='\u{12686}' | '\u{16FF4}'..='\u{16FF6}')
}

/// The character that begins at `at` in UTF-8 text, and its length.
#[inline]
pub(super) fn char_at(text: &[u8], at: usize) -> (char, usize) {
    let first = text[at];
    if first.is_ascii() {
        return (first as char, 1);
    }
    let len = first.leading_ones() as usize;
    let lead = u32::from(first & (0x7F >> len));
    let code = text[at + 1..at + len].iter().fold(lead, |code, &b| code << 6 | u32::from(b & 0x3F));
    (char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER), len)
}
