//! A bounded, per-thread map from words to their hashes and rows.
//!
//! It works on a batch of words, a stage at a time, so that each stage's reads from memory overlap.

use std::hint::select_unpredictable;

use bytemuck::{Pod, Zeroable};

use crate::runtime::{Pages, prefetch};

/// A word up to this length is its own key. A longer one's text is kept before its rows.
const LONGEST_SHORT: usize = 15;
pub(super) const LONGEST_CACHED: usize = 255;
/// So many rows are always copied, since a copy of unknown length is slower.
const COPIED_ROWS: usize = 16;
/// So many words ahead, a word's line is asked for.
const AHEAD: usize = 32;
const LEAST_BYTES: usize = 64 << 10;

/// A word's bytes or their hash, with its length in the last byte. Zero is an empty slot.
type Key = u128;

/// The key of the first `len` bytes of `rest`.
#[inline(always)]
fn key_of(rest: &[u8], len: usize) -> Key {
    static MASKS: [u128; LONGEST_SHORT + 1] = {
        let mut masks = [0; _];
        let mut len = 0;
        while len < masks.len() {
            masks[len] = (1 << (8 * len)) - 1;
            len += 1;
        }
        masks
    };
    let bytes = match (rest.first_chunk(), MASKS.get(len)) {
        (Some(bytes), Some(mask)) => u128::from_le_bytes(*bytes) & mask,
        _ => long_or_last(&rest[..len]),
    };
    bytes | (len.min(LONGEST_CACHED) as u128) << 120
}

#[inline(never)]
fn long_or_last(word: &[u8]) -> u128 {
    match word.len() {
        ..=LONGEST_SHORT => word.iter().rfold(0, |bytes, &byte| bytes << 8 | u128::from(byte)),
        len if len <= LONGEST_CACHED => xxhash_rust::xxh3::xxh3_64(word).into(),
        // It is never stored.
        _ => 0,
    }
}

/// The number of lines is a power of two.
#[inline(always)]
fn place_of(key: Key, lines: &[Line]) -> usize {
    let low = key as u64 ^ 0x9E37_79B9_7F4A_7C15;
    let high = (key >> 64) as u64 ^ 0x00E8_FEB8_6659_FD93;
    let product = u128::from(low) * u128::from(high);
    ((product >> 64) as usize ^ product as usize) & (lines.len() - 1)
}

/// What is known of a word.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Entry {
    pub hash: u32,
    /// The rows' place in the arena.
    start: u32,
    count: u16,
    len: u16,
    /// Its only row, if any, in a model without character n-grams. That saves going to the arena.
    word_row: u32,
}

impl Entry {
    /// For a word that the cache does not hold.
    pub const NONE: Self = Self { hash: 0, start: 0, count: u16::MAX, len: 0, word_row: 0 };

    pub fn is_none(&self) -> bool {
        self.count == Self::NONE.count
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Slot {
    key: Key,
    entry: Entry,
}

/// A cache line. The newer word comes first.
type Line = [Slot; 2];

pub(super) struct WordCache {
    lines: Pages,
    arena: Pages,
    /// In numbers of four bytes.
    arena_used: usize,
    has_one_row: bool,
}

impl WordCache {
    /// It takes up to `bytes`. With `has_one_row`, no word has more rows than that.
    pub fn new(bytes: usize, has_one_row: bool) -> Self {
        let half = 1 << (bytes.max(LEAST_BYTES) / 2).ilog2();
        Self { lines: Pages::new(half), arena: Pages::new(half), arena_used: 0, has_one_row }
    }

    /// Starts a batch. Gives an entry for each word, and the numbers of those whose entry is not valid.
    #[inline(always)]
    pub fn look_up(
        &mut self,
        text: &[u8],
        words: &[[usize; 2]],
        entries: &mut Vec<Entry>,
        missed: &mut Vec<usize>,
    ) {
        // Only between batches, whose entries point into the arena.
        if 4 * self.arena_used > self.arena.len() - self.arena.len() / 16 {
            self.lines.fill(0);
            self.arena_used = 0;
        }
        let lines: &[Line] = bytemuck::cast_slice(&self.lines);
        let arena: &[u32] = bytemuck::cast_slice(&self.arena);
        let mut waiting = [(0, &lines[0]); AHEAD];
        let start_fetching = |[start, end]: [usize; 2]| {
            let key = key_of(&text[start..], end - start);
            let line = &lines[place_of(key, lines)];
            prefetch(line);
            (key, line)
        };
        for (out, &word) in waiting.iter_mut().zip(words) {
            *out = start_fetching(word);
        }

        entries.resize(words.len(), Entry::NONE);
        missed.resize(words.len(), 0);
        let has_arena_rows = !self.has_one_row;
        for (number, (entry, is_doubtful)) in entries.iter_mut().zip(&mut *missed).enumerate() {
            let (key, line) = waiting[number % AHEAD];
            if let Some(&later) = words.get(number + AHEAD) {
                waiting[number % AHEAD] = start_fetching(later);
            }
            // Without branches, since neither the slot nor a miss can be predicted.
            let slot = select_unpredictable(line[1].key == key, &line[1], &line[0]);
            if has_arena_rows {
                let rows = &arena[slot.entry.start as usize..][..COPIED_ROWS];
                prefetch(&rows[..1]);
                prefetch(&rows[COPIED_ROWS - 1..]);
            }
            *entry = slot.entry;
            *is_doubtful = usize::from((slot.key != key) | (key >> 120 > LONGEST_SHORT as u128));
        }
        // From flags to numbers. Within that loop, each word's loads would wait for the last one's verdict.
        let mut doubts = 0;
        for first in (0..words.len()).step_by(64) {
            let flags = &missed[first..words.len().min(first + 64)];
            let mut bits = flags.iter().rfold(0u64, |bits, &flag| 2 * bits + flag as u64);
            while bits != 0 {
                missed[doubts] = first + bits.trailing_zeros() as usize;
                doubts += 1;
                bits &= bits - 1;
            }
        }
        missed.truncate(doubts);
        // A long word's key is only a hash, so its text decides.
        missed.retain(|&number| {
            let [start, end] = words[number];
            end - start <= LONGEST_SHORT || !self.is_entry_of(entries[number], &text[start..end])
        });
    }

    #[inline(always)]
    fn is_entry_of(&self, entry: Entry, long_word: &[u8]) -> bool {
        usize::from(entry.len) == long_word.len()
            && self.arena[..4 * entry.start as usize].ends_with(long_word)
    }

    /// Stores the first `len` bytes of `rest`, at most [`LONGEST_CACHED`], if there is room.
    #[inline(always)]
    pub fn put(
        &mut self,
        rest: &[u8],
        len: usize,
        hash: u32,
        row: Option<u32>,
        ngrams: &[u32],
    ) -> Entry {
        let text = if len > LONGEST_SHORT { &rest[..len] } else { &[] };
        let count = usize::from(row.is_some()) + ngrams.len();
        let start = self.arena_used + text.len().div_ceil(4);
        if 4 * (start + count + COPIED_ROWS) > self.arena.len() {
            return Entry::NONE;
        }
        self.arena[4 * start - text.len()..4 * start].copy_from_slice(text);
        self.arena_used = start;
        let word_row = row.unwrap_or(0);
        if !self.has_one_row {
            let arena: &mut [u32] = bytemuck::cast_slice_mut(&mut self.arena);
            arena[start] = word_row;
            arena[start + count - ngrams.len()..start + count].copy_from_slice(ngrams);
            self.arena_used += count;
        }

        let entry =
            Entry { hash, start: start as u32, count: count as u16, len: len as u16, word_row };
        let key = key_of(rest, len);
        let lines: &mut [Line] = bytemuck::cast_slice_mut(&mut self.lines);
        let line = &mut lines[place_of(key, lines)];
        *line = [Slot { key, entry }, line[0]];
        entry
    }

    /// Appends the rows of some of the batch's entries.
    #[inline(always)]
    pub fn append_rows(&self, entries: &[Entry], rows: &mut Vec<u32>) {
        let arena: &[u32] = bytemuck::cast_slice(&self.arena);
        let mut len = rows.len();
        let added: usize = entries.iter().map(|entry| entry.count as usize).sum();
        rows.resize(len + added + COPIED_ROWS, 0);
        let out = &mut rows[..];
        for entry in entries {
            let start = entry.start as usize;
            let count = entry.count as usize;
            if self.has_one_row {
                out[len] = entry.word_row;
            } else if count <= COPIED_ROWS {
                out[len..len + COPIED_ROWS].copy_from_slice(&arena[start..start + COPIED_ROWS]);
            } else {
                out[len..len + count].copy_from_slice(&arena[start..start + count]);
            }
            len += count;
        }
        rows.truncate(len);
    }
}
