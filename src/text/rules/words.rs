//! A text's words. Most chunks have been met before, so their words come from a cache.

use super::english::Splitter;
use super::layout::{BLOCK, push_places};
use super::short::Short;
use super::word::Word;
use crate::runtime::{Pages, prefetch};

const ENTRIES: usize = 1 << 16;
const ENTRY_WORDS: usize = 5;
/// A cache line: a short chunk in two halves, the number of its words, and those.
type Entry = [u64; 3 + ENTRY_WORDS];

/// The blocks whose chunks are looked up together.
const STRETCH: usize = 8;
/// Few blocks have more starts and ends of chunks.
const USUAL_EDGES: usize = 24;

pub(super) struct WordFinder {
    pub splitter: Splitter,
    cache: Pages,
    /// Where the chunks of a stretch start and end, in turn.
    places: Vec<u32>,
}

impl WordFinder {
    pub fn new() -> Self {
        let cache = Pages::new(ENTRIES * size_of::<Entry>());
        Self { splitter: Splitter::new(), cache, places: Vec::new() }
    }

    /// `edges` are those of the text's layout.
    #[inline(always)]
    pub fn find(&mut self, text: &str, edges: &[u64], words: &mut Vec<Word>) {
        let Self { splitter, cache, places } = self;
        let cache = &mut bytemuck::cast_slice_mut::<u8, Entry>(cache)[..ENTRIES];
        let mut keys = [(Short(0), 0); STRETCH * BLOCK / 2 + 1];
        let mut offset = 0;
        words.clear();
        for stretch in edges.chunks(STRETCH) {
            for &bits in stretch {
                push_places::<USUAL_EDGES>(bits, offset, places);
                offset += BLOCK;
            }
            let chunks = || {
                places
                    .as_chunks()
                    .0
                    .iter()
                    .map(|&[start, end]| (start as usize, (end - start) as usize))
            };
            // Asking for all entries first hides the wait for each.
            for ((start, len), (key, slot)) in chunks().zip(&mut keys) {
                *key = Short::new(&text.as_bytes()[start..], len);
                *slot = key.hash() as usize % ENTRIES;
                prefetch(&cache[*slot]);
            }
            // With the length in a register, no load waits for the last chunk's stores.
            let room = ENTRY_WORDS * places.len() / 2;
            words.reserve(room);
            let mut total = words.len();
            for ((start, len), &(key, slot)) in chunks().zip(&keys) {
                let entry = &mut cache[slot % ENTRIES];
                if (entry[..2] == halves(key)) & (len <= Short::BYTES) {
                    let (count, found) = (entry[2], *entry[3..].first_chunk().expect("it fits"));
                    // SAFETY: there is room for a whole entry's words per chunk, and a `Word` is a `u64`.
                    unsafe {
                        words.as_mut_ptr().add(total).cast::<[u64; ENTRY_WORDS]>().write(found)
                    };
                    total += count as usize;
                } else {
                    // SAFETY: all up to `total` is written, since an entry has at most `ENTRY_WORDS`.
                    unsafe { words.set_len(total) };
                    split_and_remember(splitter, &text[start..], len, entry, words);
                    words.reserve(room);
                    total = words.len();
                }
            }
            // SAFETY: as above.
            unsafe { words.set_len(total) };
            // The last chunk may go on in the next stretch.
            places.drain(..places.len() & !1);
        }
    }
}

fn halves(key: Short) -> [u64; 2] {
    [key.0 as u64, (key.0 >> 64) as u64]
}

/// The chunk is the first `len` bytes of `rest`.
#[inline(never)]
fn split_and_remember(
    splitter: &mut Splitter,
    rest: &str,
    len: usize,
    entry: &mut Entry,
    words: &mut Vec<Word>,
) {
    let classes = splitter.classes;
    let known = words.len();
    let mut start = 0;
    for &end in splitter.ends(&rest[..len]) {
        words.push(Word::new(&rest[start..], end - start, classes));
        start = end;
    }
    let new = &words[known..];
    if len <= Short::BYTES && new.len() <= ENTRY_WORDS {
        entry[..2].copy_from_slice(&halves(Short::new(rest.as_bytes(), len)));
        entry[2] = new.len() as u64;
        for place in 0..ENTRY_WORDS {
            entry[3 + place] = new[place.min(new.len() - 1)].0;
        }
    }
}
