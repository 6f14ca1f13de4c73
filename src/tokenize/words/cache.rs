//! A bounded, per-thread map from words to what a model made of them.
//!
//! A word of up to 15 bytes is its own key, and up to 14 bytes of ids share its 32-byte slot. Two
//! slots make a cache line. Longer words and longer values live in an arena.

use bytemuck::{Pod, Zeroable};

use crate::error::Result;
use crate::runtime::{Pages, prefetch};
use crate::tokenize::model::Id;

pub(crate) const LONGEST_CACHED: usize = 255;
const LONGEST_SHORT: usize = 15;
const FIRST_LINES: usize = 1 << 10;

/// The word's bytes, with its length in the last one. Zero is an empty slot.
#[derive(Clone, Copy, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Key([u64; 2]);

/// It makes a key's second half a good multiplier for the first, and leaves the last byte alone.
const SALT: u64 = 0x00E8_FEB8_6659_FD93;

/// For each length: which bytes of a key are text, and what is added to its second half. All longer words
/// get one key that is never stored.
static KEY_SHAPES: [[u64; LONGEST_SHORT + 2]; 3] = {
    let mut shapes = [[0; _], [0; _], [16 << 56; _]];
    let mut len = 0;
    while len <= LONGEST_SHORT {
        let mask = (1_u128 << (8 * len)) - 1;
        (shapes[0][len], shapes[1][len]) = (mask as u64, (mask >> 64) as u64);
        shapes[2][len] = (len as u64) << 56 | SALT;
        len += 1;
    }
    shapes
};

impl Key {
    /// Set where the value is in the arena, so that the hot loop needs only one comparison.
    const SPILLED: u64 = 1 << 63;
    const LONG: u64 = 1 << 62;

    #[inline(always)]
    pub fn short(text: &[u8], start: usize, len: usize) -> Self {
        let bytes = match text.get(start..start + 16) {
            Some(bytes) => u128::from_le_bytes(bytes.try_into().expect("sixteen bytes")),
            None => Self::last_bytes(&text[start..]),
        };
        Self::first_of(bytes, len)
    }

    #[inline(always)]
    pub fn first_of(bytes: u128, len: usize) -> Self {
        let shape = |part: usize| KEY_SHAPES[part][len.min(LONGEST_SHORT + 1)];
        Self([bytes as u64 & shape(0), ((bytes >> 64) as u64 & shape(1)) ^ shape(2)])
    }

    #[inline]
    fn last_bytes(bytes: &[u8]) -> u128 {
        let len = bytes.len();
        let word = |at: usize| {
            u128::from(u32::from_le_bytes(bytes[at..at + 4].try_into().expect("four bytes")))
                << (8 * at)
        };
        let byte = |at: usize| u128::from(bytes[at]) << (8 * at);
        // Overlapping loads, as a copy of unknown length would be a call.
        match len {
            8.. => word(0) | word(4) | word(len - 8) | word(len - 4),
            4.. => word(0) | word(len - 4),
            1.. => byte(0) | byte(len / 2) | byte(len - 1),
            0 => 0,
        }
    }

    #[inline]
    fn of(word: &[u8]) -> Self {
        match word.len() {
            len @ ..=LONGEST_SHORT => Self::short(word, 0, len),
            len => Self([xxhash_rust::xxh3::xxh3_64(word), Self::LONG | len as u64]),
        }
    }

    #[inline(always)]
    pub fn hash(self) -> u64 {
        let product = u128::from(self.0[0]) * u128::from(self.0[1]);
        (product >> 64) as u64 ^ product as u64
    }

    fn is_spilled(self) -> bool {
        self.0[1] & Self::SPILLED != 0
    }

    fn without_flag(self) -> Self {
        Self([self.0[0], self.0[1] & !Self::SPILLED])
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Slot {
    key: Key,
    /// Ids, with their number in the last byte. Or, if spilled: the value's place in the arena,
    /// its length, whether it is plain ids, and the place of a long word's text.
    value: [u32; 4],
}

impl Slot {
    #[inline(always)]
    fn inline_ids<T: Id>(&self) -> &[T] {
        let ids = bytemuck::cast_slice(&self.value);
        &ids[..((self.value[3] >> 24) as usize).min(ids.len())]
    }
}

/// The newer word of the two comes first.
type Line = [Slot; 2];

#[derive(Clone, Copy)]
pub(super) struct Table<'a>(&'a [Line]);

impl<'a> Table<'a> {
    #[inline(always)]
    fn line(self, hash: u64) -> &'a Line {
        // SAFETY: a table's length is a power of two, so the masked offset is that of a line in it.
        unsafe {
            &*self.0.as_ptr().byte_add(hash as usize & (size_of_val(self.0) - size_of::<Line>()))
        }
    }

    #[inline(always)]
    pub fn prefetch(self, hash: u64) {
        prefetch(self.line(hash));
    }
}

pub(crate) struct Cache<T> {
    lines: Pages,
    most_lines: usize,
    stored: usize,
    values: Vec<T>,
    long_words: Vec<u8>,
    most_arena_bytes: usize,
}

impl<T: Id> Cache<T> {
    /// Starts small, and grows to about `bytes`.
    pub fn new(bytes: usize) -> Self {
        let most_lines = 1 << (bytes / 2 / size_of::<Line>()).max(FIRST_LINES).ilog2();
        Self {
            lines: Pages::new(FIRST_LINES * size_of::<Line>()),
            most_lines,
            stored: 0,
            values: Vec::new(),
            long_words: Vec::new(),
            most_arena_bytes: most_lines * size_of::<Line>(),
        }
    }

    #[inline(always)]
    pub(super) fn table(&self) -> Table<'_> {
        Table(bytemuck::cast_slice(&self.lines))
    }

    #[inline(always)]
    fn line_mut(lines: &mut Pages, key: Key) -> &mut Line {
        let lines: &mut [Line] = bytemuck::cast_slice_mut(lines);
        let index = (key.hash() as usize / size_of::<Line>()) & (lines.len() - 1);
        &mut lines[index]
    }

    /// Appends the inline ids of words up to the first without any, and returns how many it did.
    #[inline(always)]
    pub(super) fn copy_hits(
        &self,
        keys: &[(Key, u64)],
        out: &mut Vec<T>,
        mut accept: impl FnMut(&[T]) -> bool,
    ) -> usize {
        out.reserve(keys.len() * size_of::<[u32; 4]>() / size_of::<T>());
        let table = self.table();
        let start = out.as_mut_ptr();
        let mut len = out.len();
        let mut done = 0;
        for &(key, hash) in keys {
            let line = table.line(hash);
            // Without a branch: which of the two it is cannot be predicted. A wrong choice is only a miss.
            let slot =
                std::hint::select_unpredictable(line[1].key.0[0] == key.0[0], &line[1], &line[0]);
            if slot.key.0[0] != key.0[0] || slot.key.0[1] != key.0[1] || !accept(slot.inline_ids())
            {
                break;
            }
            let count = (slot.value[3] >> 24) as usize;
            // SAFETY: `reserve` made room for a whole value per key, and `len` grows by less.
            unsafe { start.add(len).cast::<[u32; 4]>().write_unaligned(slot.value) };
            len += count;
            done += 1;
        }
        // SAFETY: the writes above initialised everything up to `len`.
        unsafe { out.set_len(len) };
        done
    }

    /// What was stored for a word, and whether that is plain ids.
    #[inline]
    pub fn get(&self, word: &[u8]) -> Option<(&[T], bool)> {
        if word.len() > LONGEST_CACHED {
            return None;
        }
        let key = Key::of(word);
        let slot =
            self.table().line(key.hash()).iter().find(|slot| slot.key.without_flag() == key)?;
        if !slot.key.is_spilled() {
            return Some((slot.inline_ids(), true));
        }
        let [start, len, is_plain, word_start] = slot.value.map(|field| field as usize);
        let is_same =
            word.len() <= LONGEST_SHORT || self.long_words[word_start..][..word.len()] == *word;
        is_same.then(|| (&self.values[start..start + len], is_plain != 0))
    }

    /// Stores a value for a word that has none. Only plain ids are ever answered inline.
    pub fn put(&mut self, word: &[u8], value: &[T], is_plain: bool) {
        if word.len() > LONGEST_CACHED {
            return;
        }
        self.make_room();
        let mut slot = Slot { key: Key::of(word), value: [0; 4] };
        let line = Self::line_mut(&mut self.lines, slot.key);
        if is_plain && word.len() <= LONGEST_SHORT && size_of_val(value) < size_of_val(&slot.value)
        {
            bytemuck::cast_slice_mut(&mut slot.value)[..value.len()].copy_from_slice(value);
            slot.value[3] |= (value.len() as u32) << 24;
        } else {
            slot.key.0[1] |= Key::SPILLED;
            let fields =
                [self.values.len(), value.len(), usize::from(is_plain), self.long_words.len()];
            slot.value = fields.map(|field| field as u32);
            self.values.extend_from_slice(value);
            if word.len() > LONGEST_SHORT {
                self.long_words.extend_from_slice(word);
            }
        }
        *line = [slot, line[0]];
        self.stored += 1;
    }

    /// Appends a word's cached ids, or has `make` append them and keeps them for next time.
    #[inline(always)]
    pub fn append_or_make(
        &mut self,
        word: &[u8],
        out: &mut Vec<T>,
        make: impl FnOnce(&mut Self, &mut Vec<T>) -> Result<()>,
    ) -> Result<()> {
        if let Some((ids, _)) = self.get(word) {
            out.extend_from_slice(ids);
            return Ok(());
        }
        let start = out.len();
        make(self, out)?;
        self.put(word, &out[start..], true);
        Ok(())
    }

    fn make_room(&mut self) {
        let lines = self.table().0.len();
        if self.stored * 2 > lines && lines < self.most_lines {
            let larger = Pages::new((lines * 4).min(self.most_lines) * size_of::<Line>());
            let old = std::mem::replace(&mut self.lines, larger);
            for &slot in bytemuck::cast_slice::<_, Slot>(&old).iter().rev() {
                if slot.key != Key::default() {
                    let line = Self::line_mut(&mut self.lines, slot.key.without_flag());
                    *line = [slot, line[0]];
                }
            }
        }
        if size_of_val(&self.values[..]) + self.long_words.len() > self.most_arena_bytes {
            self.values.clear();
            self.long_words.clear();
            let slots = bytemuck::cast_slice_mut::<_, Slot>(&mut self.lines);
            slots
                .iter_mut()
                .filter(|slot| slot.key.is_spilled())
                .for_each(|slot| *slot = Slot::zeroed());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;
    use crate::runtime::random::Random;

    fn answers_like_a_map<T: Id + std::fmt::Debug>() {
        let mut cache = Cache::<T>::new(600_000);
        let mut map = HashMap::new();
        let mut random = Random::new(3);
        let mut hits = 0;
        for _ in 0..200_000 {
            let longest = random.pick(&[4, 20, 300]);
            let word: Vec<u8> =
                (0..=random.below(longest)).map(|_| random.pick(b"\0a\xff")).collect();
            let (ids, is_plain) = map.entry(word.clone()).or_insert_with(|| {
                let ids: Vec<T> = (0..random.below(10))
                    .map(|_| T::narrow(random.below(1 << 32) as u32))
                    .collect();
                (ids, random.below(4) > 0)
            });
            let key = Key::short(&word, 0, word.len());
            let mut out = Vec::new();
            if cache.copy_hits(&[(key, key.hash())], &mut out, |_| true) == 1 {
                assert!(out == *ids && *is_plain);
            }
            match cache.get(&word) {
                Some(found) => {
                    assert_eq!(found, (&ids[..], *is_plain));
                    hits += 1;
                }
                None => cache.put(&word, ids, *is_plain),
            }
        }
        assert!(hits > 60_000, "{hits}");
        assert!(cache.lines.len() + cache.long_words.len() < 600_000);
    }

    #[test]
    fn never_gives_another_words_ids() {
        answers_like_a_map::<u16>();
        answers_like_a_map::<u32>();
    }
}
