//! The common split patterns, matched exactly, one character at a time.

use super::class::{Class, char_at, is_splitter_digit};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Grammar {
    Gpt2,
    /// Llama 3, cl100k and Qwen. Numbers have at most `digits` digits.
    Cl100k {
        digits: usize,
    },
    /// o200k, and Mistral's Tekken, which has no contractions.
    O200k {
        digits: usize,
        contractions: bool,
    },
}

/// A digit splitter that runs before the pattern.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Digits {
    None,
    Each,
    Runs,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Pattern {
    pub grammar: Grammar,
    pub digits: Digits,
}

impl Grammar {
    pub const ALL: [Self; 5] = [
        Self::Gpt2,
        Self::Cl100k { digits: 3 },
        Self::Cl100k { digits: 1 },
        Self::O200k { digits: 3, contractions: true },
        Self::O200k { digits: 1, contractions: false },
    ];

    /// The regular expression, as tokenizer files spell it.
    pub fn regex(self) -> String {
        const CONTRACTION: &str = "'s|'t|'re|'ve|'m|'ll|'d";
        const LEAD: &str = r"[^\r\n\p{L}\p{N}]?";
        const UPPER: &str = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]";
        const LOWER: &str = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]";
        const SYMBOLS: &str = r" ?[^\s\p{L}\p{N}]+";
        const WHITE: &str = r"\s+(?!\S)|\s+";
        let number = |digits| if digits == 1 { r"\p{N}" } else { r"\p{N}{1,3}" };
        match self {
            Self::Gpt2 => format!(r"{CONTRACTION}| ?\p{{L}}+| ?\p{{N}}+|{SYMBOLS}|{WHITE}"),
            Self::Cl100k { digits } => format!(
                r"(?i:{CONTRACTION})|{LEAD}\p{{L}}+|{}|{SYMBOLS}[\r\n]*|\s*[\r\n]+|{WHITE}",
                number(digits)
            ),
            Self::O200k { digits, contractions } => {
                let suffix =
                    if contractions { format!("(?i:{CONTRACTION})?") } else { String::new() };
                let words =
                    format!("{LEAD}{UPPER}*{LOWER}+{suffix}|{LEAD}{UPPER}+{LOWER}*{suffix}");
                format!(r"{words}|{}|{SYMBOLS}[\r\n/]*|\s*[\r\n]+|{WHITE}", number(digits))
            }
        }
    }

    /// The length of the match at the start of `text`, which is not empty.
    fn match_len(self, text: Text) -> usize {
        let (first, second_at) = text.class_at(0).expect("the text is not empty");
        let may_lead = !first.is_letter() && !matches!(first, Class::Number | Class::Newline);
        let (word, digits, symbol_tail): (_, _, &[u8]) = match self {
            Self::Gpt2 => {
                let at = usize::from(text.0[0] == b' ');
                let is_number = |class| class == Class::Number;
                let word = text.contraction(0, false);
                let word = word.or_else(|| text.run(at, Class::is_letter));
                (word.or_else(|| text.run(at, is_number)), 0, b"")
            }
            Self::Cl100k { digits } => {
                let letters = || text.run(if may_lead { second_at } else { 0 }, Class::is_letter);
                (text.contraction(0, true).or_else(letters), digits, b"\r\n")
            }
            Self::O200k { digits, contractions } => {
                let starts = || may_lead.then_some(second_at).into_iter().chain([0]);
                let word = starts().find_map(|at| text.ending_lower(at));
                let word = word.or_else(|| starts().find_map(|at| text.run(at, is_upper_like)));
                let suffix = |end| text.contraction(end, true).filter(|_| contractions);
                (word.map(|end| suffix(end).unwrap_or(end)), digits, b"\r\n/")
            }
        };
        if let Some(end) = word {
            return end;
        }
        if first == Class::Number {
            let digit_after = |at| text.class_at(at).filter(|next| next.0 == Class::Number);
            return (1..digits)
                .fold(second_at, |end, _| digit_after(end).map_or(end, |next| next.1));
        }
        match text.run(usize::from(text.0[0] == b' '), Class::is_symbol) {
            Some(end) => end + text.0[end..].iter().take_while(|b| symbol_tail.contains(b)).count(),
            None => text.white(self != Self::Gpt2),
        }
    }
}

impl Pattern {
    /// The words of UTF-8 text, in order.
    pub fn words(self, text: &[u8]) -> impl Iterator<Item = &[u8]> {
        let mut rest = text;
        let mut segment = &text[..0];
        std::iter::from_fn(move || {
            if segment.is_empty() {
                (segment, rest) = rest.split_at(self.segment_len(rest)?);
            }
            segment.split_off(..self.grammar.match_len(Text(segment)))
        })
    }

    /// How much the digit splitter hands to the pattern at once.
    fn segment_len(self, text: &[u8]) -> Option<usize> {
        if self.digits == Digits::None || text.is_empty() {
            return Some(text.len()).filter(|&len| len > 0);
        }
        let digit_at = |at| {
            let (c, len) = char_at(text, at);
            (is_splitter_digit(c, Class::of(c)), at + len)
        };
        let (is_digit, mut end) = digit_at(0);
        while end < text.len() && !(is_digit && self.digits == Digits::Each) {
            match digit_at(end) {
                (same, next) if same == is_digit => end = next,
                _ => break,
            }
        }
        Some(end)
    }
}

fn is_upper_like(class: Class) -> bool {
    matches!(class, Class::Upper | Class::Caseless | Class::Mark)
}

fn is_lower_like(class: Class) -> bool {
    matches!(class, Class::Lower | Class::Caseless | Class::Mark)
}

/// The parts that the grammars are made of. Each gives the end of its match.
#[derive(Clone, Copy)]
struct Text<'a>(&'a [u8]);

impl Text<'_> {
    #[inline]
    fn class_at(self, at: usize) -> Option<(Class, usize)> {
        (at < self.0.len()).then(|| {
            let (c, len) = char_at(self.0, at);
            (Class::of(c), at + len)
        })
    }

    /// One or more characters of a class.
    #[inline]
    fn run(self, start: usize, is_member: impl Fn(Class) -> bool) -> Option<usize> {
        let mut end = start;
        while let Some((_, next)) = self.class_at(end).filter(|next| is_member(next.0)) {
            end = next;
        }
        (end > start).then_some(end)
    }

    fn contraction(self, at: usize, any_case: bool) -> Option<usize> {
        let rest = self.0[at..].strip_prefix(b"'")?;
        let letter =
            |i: usize| rest.get(i).map(|b| if any_case { b.to_ascii_lowercase() } else { *b });
        match (letter(0)?, letter(1)) {
            (b's' | b't' | b'm' | b'd', _) => Some(at + 2),
            (b'r' | b'v', Some(b'e')) | (b'l', Some(b'l')) => Some(at + 3),
            // U+017F, the long s, folds to `s`.
            (0xC5, Some(0xBF)) if any_case => Some(at + 3),
            _ => None,
        }
    }

    /// `UPPER* LOWER+`, where caseless letters and marks are both.
    fn ending_lower(self, mut at: usize) -> Option<usize> {
        let mut after_last_lower = None;
        while let Some((class, next)) = self.class_at(at).filter(|next| is_upper_like(next.0)) {
            after_last_lower = is_lower_like(class).then_some(next).or(after_last_lower);
            at = next;
        }
        self.run(at, is_lower_like).or(after_last_lower)
    }

    /// `\s+(?!\S)|\s+`, after `\s*[\r\n]+` if `ends_at_newline`.
    fn white(self, ends_at_newline: bool) -> usize {
        let mut last = 0;
        let mut end = 0;
        let mut after_newline = None;
        while let Some((class, next)) = self.class_at(end).filter(|next| next.0.is_white()) {
            last = end;
            end = next;
            if ends_at_newline && class == Class::Newline {
                after_newline = Some(end);
            }
        }
        after_newline.unwrap_or(if end == self.0.len() || last == 0 { end } else { last })
    }
}
