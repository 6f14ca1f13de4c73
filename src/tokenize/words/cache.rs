//! A bounded, per-thread map from words to what a model made of them.
//!
//! A word of up to 15 bytes is its own key, and up to 14 bytes of ids share its 32-byte slot. Two
//! slots make a cache line. Longer words and longer values live in an arena.

use bytemuck::Zeroable;

use super::key::{Key, LONGEST_SHORT};
use super::table::{Line, Slot, Table, Value};
use crate::error::Result;
use crate::runtime::Pages;
use crate::tokenize::model::Id;

pub(crate) const LONGEST_CACHED: usize = 255;
const FIRST_LINES: usize = 1 << 10;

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
        let most_lines =
            1 << ((bytes / 2).min(Table::MOST_BYTES) / size_of::<Line>()).max(FIRST_LINES).ilog2();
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
        Table::new(&self.lines)
    }

    #[inline(always)]
    fn line_mut(lines: &mut Pages, key: Key) -> &mut Line {
        let index = Table::new(lines).index(key);
        &mut bytemuck::cast_slice_mut(lines)[index]
    }

    /// What was stored for a word, and whether that is plain ids.
    #[inline]
    pub fn get(&self, word: &[u8]) -> Option<(&[T], bool)> {
        if word.len() > LONGEST_CACHED {
            return None;
        }
        let (key, table) = (Key::of(word), self.table());
        let slot =
            table.lines()[table.index(key)].iter().find(|slot| slot.key.without_flag() == key)?;
        if !slot.key.is_spilled() {
            return Some((slot.value.ids(), true));
        }
        let [start, len, is_plain, word_start] = slot.value.0.map(|field| field as usize);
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
        let key = Key::of(word);
        let slot = match Value::of_ids(value).filter(|_| is_plain && word.len() <= LONGEST_SHORT) {
            Some(value) => Slot { key, value },
            None => {
                let fields =
                    [self.values.len(), value.len(), usize::from(is_plain), self.long_words.len()];
                self.values.extend_from_slice(value);
                if word.len() > LONGEST_SHORT {
                    self.long_words.extend_from_slice(word);
                }
                Slot { key: key.spilled(), value: Value(fields.map(|field| field as u32)) }
            }
        };
        let line = Self::line_mut(&mut self.lines, key);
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
        let lines = self.table().lines().len();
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
pub(super) mod tests {
    use std::collections::HashMap;

    use super::*;
    use crate::runtime::random::Random;

    /// Words that recur, each always with the same ids, and whether those are plain.
    pub fn random_entries<T: Id>() -> impl Iterator<Item = (Vec<u8>, Vec<T>, bool)> {
        let mut map = HashMap::new();
        let mut random = Random::new(3);
        (0..200_000).map(move |_| {
            let longest = random.pick(&[4, 20, 300]);
            let word: Vec<u8> =
                (0..=random.below(longest)).map(|_| random.pick(b"\0a\xff")).collect();
            let (ids, is_plain) = map.entry(word.clone()).or_insert_with(|| {
                let ids: Vec<T> = (0..random.below(10))
                    .map(|_| T::narrow(random.below(1 << 32) as u32))
                    .collect();
                (ids, random.below(4) > 0)
            });
            (word, ids.clone(), *is_plain)
        })
    }

    fn answers_like_a_map<T: Id + std::fmt::Debug>() {
        let mut cache = Cache::<T>::new(600_000);
        let mut hits = 0;
        for (word, ids, is_plain) in random_entries::<T>() {
            match cache.get(&word) {
                Some(found) => {
                    assert_eq!(found, (&ids[..], is_plain));
                    hits += 1;
                }
                None => cache.put(&word, &ids, is_plain),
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
