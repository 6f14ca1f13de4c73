//! Where it is safe to cut, as bit arithmetic on blocks.

use super::block::{BLOCK, Block};
use super::class::{Class, char_at, is_splitter_digit};
use super::pattern::{Digits, Grammar, Pattern};

#[derive(Clone)]
pub(in crate::tokenize) enum Rules {
    /// Cuts between the matches of a split pattern. The text is UTF-8.
    Pattern(Pattern),
    /// Cuts that no piece of a vocabulary spans.
    Joins(Box<Joins>),
}

/// A block and its neighbours.
pub(super) struct Window {
    pub before: Block,
    pub here: Block,
    pub after: Block,
}

impl Window {
    /// For each byte, whether the one before it is in `mask`.
    #[inline(always)]
    fn previous(&self, mask: impl Fn(&Block) -> u64) -> u64 {
        mask(&self.here) << 1 | mask(&self.before) >> 63
    }

    /// For each byte, whether the one after it is in `mask`.
    #[inline(always)]
    fn next(&self, mask: impl Fn(&Block) -> u64) -> u64 {
        mask(&self.here) >> 1 | mask(&self.after) << 63
    }
}

pub(super) trait Rule {
    /// The bytes of `window.here` that start a word.
    fn starts(&self, window: &Window) -> u64;

    /// Classifies the bytes beyond ASCII of the block at `at`.
    fn refine(&self, block: Block, text: &[u8], at: usize) -> Block;
}

impl Rule for Pattern {
    #[inline(always)]
    fn starts(&self, w: &Window) -> u64 {
        let here = &w.here;
        let solid = |b: &Block| b.text & !(b.white | b.wide_white);
        let after_solid = w.previous(solid);
        let after_letter = w.previous(|b| b.letter);
        let after_digit = w.previous(|b| b.digit);
        let number_edge = here.digit ^ after_digit;

        // Whitespace leaves its last character to what follows, unless a splitter took that away.
        let splits_digits = self.digits != Digits::None;
        let last_white =
            here.white & w.next(|b| solid(b) & !(if splits_digits { b.digit } else { 0 }));

        let by_grammar = if self.grammar == Grammar::Gpt2 {
            let class_changes = (here.letter ^ after_letter) | number_edge | !after_solid;
            // What follows an apostrophe may be a contraction, which the pattern decides.
            let held = w.previous(|b| b.space | b.apostrophe);
            (solid(here) & class_changes & !held) | (here.white & after_solid) | last_white
        } else {
            let word_ends = after_letter & !(here.letter | here.mark | here.apostrophe);
            let blank_starts = here.white & !here.newline & (after_solid | last_white);
            let line_starts = here.letter & w.previous(|b| b.newline);
            word_ends | number_edge | blank_starts | line_starts
        };
        let by_splitter = match self.digits {
            Digits::None => 0,
            Digits::Runs => number_edge,
            Digits::Each => here.digit | after_digit,
        };
        // A cut after wide whitespace is safe only with one before it, which bytes cannot tell.
        let white_after_wide =
            |b: &Block, before: u64| b.white & (b.wide_white << 1 | before >> 63);
        let needs_earlier_cut =
            white_after_wide(here, w.before.wide_white) << 1 | white_after_wide(&w.before, 0) >> 63;
        let by_grammar =
            by_grammar & !(w.previous(|b| b.wide_white) | needs_earlier_cut & solid(here));
        (by_grammar | by_splitter) & !here.inner
    }

    #[inline(never)]
    fn refine(&self, mut block: Block, text: &[u8], at: usize) -> Block {
        let mut unseen = block.high;
        while unseen != 0 {
            let first = unseen.trailing_zeros() as usize;
            // Only at the block's start can this be in the middle of a character.
            let mut start = at + first;
            while text[start] & 0xC0 == 0x80 {
                start -= 1;
            }
            let (c, len) = char_at(text, start);
            let len_here = (start + len - at).min(BLOCK) - first;
            let bytes = ((1 << len_here) - 1) << first;
            unseen &= !bytes;
            block.inner |= if start < at { bytes } else { bytes & (bytes - 1) };
            match Class::of(c) {
                Class::Upper | Class::Lower | Class::Caseless => block.letter |= bytes,
                Class::Number => block.digit |= bytes,
                Class::Mark => block.mark |= bytes,
                Class::Blank | Class::Newline => block.wide_white |= bytes,
                class if self.digits != Digits::None && is_splitter_digit(c, class) => {
                    block.digit |= bytes
                }
                Class::Other => {}
            }
        }
        block
    }
}

const BYTE_CLASSES: usize = 6;

/// Which classes of bytes stand side by side in some piece. All ones or all zeros, as masks.
#[derive(Clone)]
pub(crate) struct Joins([[u64; BYTE_CLASSES]; BYTE_CLASSES]);

impl Joins {
    pub fn of<'a>(pieces: impl Iterator<Item = &'a [u8]>) -> Self {
        let mut joins = [[0; BYTE_CLASSES]; BYTE_CLASSES];
        // Characters stay whole even if no piece has any.
        for pair in pieces.chain([&[0x80, 0x80][..]]).flat_map(|piece| piece.windows(2)) {
            joins[Self::class_of(pair[0])][Self::class_of(pair[1])] = u64::MAX;
        }
        Self(joins)
    }

    fn class_of(byte: u8) -> usize {
        match byte {
            b'a'..=b'z' | b'A'..=b'Z' => 0,
            b'0'..=b'9' => 1,
            b' ' => 2,
            b'\t'..=b'\r' => 3,
            0x80.. => 4,
            _ => 5,
        }
    }

    /// In the order of [`Self::class_of`].
    #[inline(always)]
    fn masks(b: &Block) -> [u64; BYTE_CLASSES] {
        let other = !(b.letter | b.digit | b.white | b.high);
        [b.letter, b.digit, b.space, b.white & !b.space, b.high, other]
    }
}

impl Rule for Joins {
    #[inline(always)]
    fn starts(&self, w: &Window) -> u64 {
        let here = Self::masks(&w.here);
        let mut joined = 0;
        for (class, joins) in self.0.iter().enumerate() {
            let may_follow = here.iter().zip(joins).fold(0, |all, (mask, join)| all | mask & join);
            joined |= w.previous(|b| Self::masks(b)[class]) & may_follow;
        }
        !joined
    }

    #[inline(always)]
    fn refine(&self, block: Block, _: &[u8], _: usize) -> Block {
        block
    }
}
