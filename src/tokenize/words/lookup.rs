//! The hot loop: cut a stretch of text, look all its words up, and copy their ids out.

use std::ops::Range;

#[cfg(target_arch = "x86_64")]
use super::avx512;
use super::cache::Cache;
use super::group::{GROUP, Group, Run, WIDTH};
use super::key::Key;
use super::table::Table;
use crate::error::Result;
use crate::runtime::{Cancel, Isa};
use crate::tokenize::model::Id;
use crate::tokenize::split::{Cuts, Cutter, STRETCH};

/// What a model does with words.
pub(in crate::tokenize) trait WordModel<T> {
    /// Whether it has an [`Self::accept`] of its own.
    #[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
    const SEES_HITS: bool = false;

    /// Sees each word that the cache answers inline, and may turn the answer down.
    #[inline(always)]
    fn accept(&mut self, _ids: &[T]) -> bool {
        true
    }

    /// Appends the ids of any other word.
    fn resolve(
        &mut self,
        word: &[u8],
        cache: &mut Cache<T>,
        out: &mut Vec<T>,
        cancel: &Cancel,
    ) -> Result<()>;
}

/// A stretch is seen with so many bytes on either side, where its first key starts and its last one ends.
const MARGIN: usize = size_of::<Key>();
const WINDOW: usize = STRETCH + 2 * MARGIN;

/// One thread's cache and scratch space.
pub(in crate::tokenize) struct Words<T> {
    cutter: Cutter,
    cache: Cache<T>,
    cuts: Box<Cuts>,
    edges: Box<[u16; 1 + GROUP + WIDTH]>,
    /// For a stretch at the end of its text.
    padded: Box<[u8; WINDOW]>,
    lookups: Lookups,
}

impl<T: Id> Words<T> {
    pub fn new(cutter: Cutter, cache_bytes: usize) -> Self {
        Self {
            lookups: Lookups::new(cutter.isa),
            cutter,
            cache: Cache::new(cache_bytes),
            cuts: Box::new([0; _]),
            edges: Box::new([0; _]),
            padded: Box::new([0; _]),
        }
    }

    pub fn encode<M: WordModel<T>>(
        &mut self,
        text: &[u8],
        model: &mut M,
        out: &mut Vec<T>,
        cancel: &Cancel,
    ) -> Result<()> {
        let Self { cutter, cache, cuts, edges, padded, lookups } = self;
        let mut word_start = 0_usize;
        for base in (0..text.len()).step_by(STRETCH) {
            cancel.check()?;
            let count = cutter.cut(text, base, cuts);
            let origin = base.saturating_sub(MARGIN);
            let rest = &text[origin..];
            let window = rest.first_chunk().unwrap_or_else(|| {
                padded[..rest.len()].copy_from_slice(rest);
                &**padded
            });
            for cuts in cuts[..count].chunks(GROUP) {
                // A word that starts before the window is too long for a key either way.
                edges[0] = word_start.saturating_sub(origin) as u16;
                for (edge, cut) in edges[1..].iter_mut().zip(cuts) {
                    *edge = cut + (base - origin) as u16;
                }
                let last = edges[cuts.len()];
                edges[1 + cuts.len()..][..WIDTH].fill(last);
                // SAFETY: cuts rise, and the first lies behind the start of its word.
                let run = unsafe { Run::new(window, &edges[..1 + cuts.len() + WIDTH]) };
                lookups.start::<T, M>(run, cache.table());

                let mut done = 0;
                loop {
                    done = lookups.copy_hits(done..cuts.len(), cache.table(), model, out);
                    let Some(&cut) = cuts.get(done) else { break };
                    let start = if done == 0 { word_start } else { base + cuts[done - 1] as usize };
                    model.resolve(&text[start..base + cut as usize], cache, out, cancel)?;
                    done += 1;
                }
                word_start = origin + last as usize;
            }
        }
        Ok(())
    }
}

/// A group, and the loops that the processor has for it.
struct Lookups {
    isa: Isa,
    group: Box<Group>,
    #[cfg(target_arch = "x86_64")]
    found: Box<avx512::Found>,
}

impl Lookups {
    fn new(isa: Isa) -> Self {
        Self {
            isa,
            group: Group::new(),
            #[cfg(target_arch = "x86_64")]
            found: avx512::Found::new(),
        }
    }

    /// Out of line, the loops have the registers to themselves.
    #[inline(never)]
    fn start<T, M: WordModel<T>>(&mut self, run: Run, table: Table) {
        let group = &mut *self.group;
        match self.isa {
            #[cfg(target_arch = "x86_64")]
            // SAFETY: an `Isa` exists only where it was detected.
            Isa::Avx512 => unsafe {
                avx512::make_keys(group, run, table);
                if !M::SEES_HITS {
                    avx512::look_up(group, run.words(), table, &mut self.found);
                }
            },
            isa => isa.run(
                #[inline(always)]
                move || group.make_keys(run, table),
            ),
        }
    }

    #[inline(always)]
    fn copy_hits<T: Id, M: WordModel<T>>(
        &self,
        words: Range<usize>,
        table: Table,
        model: &mut M,
        out: &mut Vec<T>,
    ) -> usize {
        match self.isa {
            #[cfg(target_arch = "x86_64")]
            // SAFETY: an `Isa` exists only where it was detected.
            Isa::Avx512 if !M::SEES_HITS => unsafe { avx512::copy(&self.found, words, out) },
            _ => self.group.copy_hits(words, table, out, |ids| model.accept(ids)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::random::Random;
    use crate::tokenize::split::{Joins, Rules};
    use crate::tokenize::words::cache::tests::random_entries;

    /// Gives a word up to ten ids that depend on all its bytes, and counts the words that it is asked for.
    struct Hasher<const SEES_HITS: bool>(usize);

    fn ids_of<T: Id>(word: &[u8]) -> impl Iterator<Item = T> {
        let hash = xxhash_rust::xxh3::xxh3_64(word);
        (0..hash % 10).map(move |place| T::narrow((hash >> (3 * place)) as u32))
    }

    impl<T: Id, const SEES_HITS: bool> WordModel<T> for Hasher<SEES_HITS> {
        const SEES_HITS: bool = SEES_HITS;

        fn resolve(
            &mut self,
            word: &[u8],
            cache: &mut Cache<T>,
            out: &mut Vec<T>,
            _: &Cancel,
        ) -> Result<()> {
            self.0 += 1;
            cache.append_or_make(word, out, |_, out| {
                out.extend(ids_of::<T>(word));
                Ok(())
            })
        }
    }

    fn gives_each_word_its_ids<T: Id + std::fmt::Debug, const SEES_HITS: bool>() {
        // Letters join, and so do signs: each run of either is a word.
        let rules = Rules::Joins(Box::new(Joins::of([&b"ab"[..], b"\0."].into_iter())));
        let mut asked_again = Vec::new();
        for isa in Isa::available() {
            let mut random = Random::new(9);
            let mut words = Words::new(Cutter { rules: rules.clone(), isa }, 1 << 20);
            let mut model = Hasher::<SEES_HITS>(0);
            let mut encode = |text: &[u8]| {
                let mut ids = vec![T::narrow(7)];
                words.encode(text, &mut model, &mut ids, &Cancel::new()).unwrap();
                (ids.split_off(1), std::mem::take(&mut model.0))
            };
            for _ in 0..200 {
                let longest = random.pick(&[1, 4, 18, 18, 3000]);
                let len =
                    random.pick(&[0, 60, STRETCH - 20, 3 * STRETCH]) + random.below(60) as usize;
                let (mut text, mut expected) = (Vec::new(), Vec::new());
                for letters in [b"ab", b"\0."].into_iter().cycle() {
                    if text.len() >= len {
                        break;
                    }
                    let word =
                        Vec::from_iter((0..=random.below(longest)).map(|_| random.pick(letters)));
                    expected.extend(ids_of::<T>(&word));
                    text.extend(word);
                }
                assert_eq!(encode(&text).0, expected, "{isa:?}");
            }
            // A word that is kept inline must hit, at any place in a stretch.
            let is_inline = |word: &String| ids_of::<T>(word.as_bytes()).count() < 4;
            let inline = |letter: &str| (1..16).map(|len| letter.repeat(len)).rfind(is_inline);
            let pair = inline("a").unwrap() + &inline(".").unwrap();
            encode(pair.as_bytes());
            asked_again.push(encode(pair.repeat(STRETCH).as_bytes()).1);
        }
        assert!(asked_again.iter().all(|&count| count == 0), "{asked_again:?}");
    }

    /// Stores any ids, as plain or not, and has each word looked up before that.
    fn hits_only_with_plain_ids<T: Id + std::fmt::Debug>(isa: Isa) {
        let mut cache = Cache::<T>::new(600_000);
        let mut lookups = Lookups::new(isa);
        let mut hits = 0;
        for (word, ids, is_plain) in random_entries::<T>() {
            let text = [&word[..], &[b'x'; MARGIN]].concat();
            let mut edges = [word.len() as u16; 2 + WIDTH];
            edges[0] = 0;
            // SAFETY: the edges do not fall.
            lookups.start::<T, Hasher<false>>(unsafe { Run::new(&text, &edges) }, cache.table());
            let mut out = Vec::<T>::new();
            if lookups.copy_hits(0..1, cache.table(), &mut Hasher::<false>(0), &mut out) == 1 {
                assert!(out == ids && is_plain, "{isa:?}");
                hits += 1;
            }
            if cache.get(&word).is_none() {
                cache.put(&word, &ids, is_plain);
            }
        }
        assert!(hits > 10_000, "{hits}");
    }

    #[test]
    fn a_hit_has_the_words_own_plain_ids() {
        for isa in Isa::available() {
            hits_only_with_plain_ids::<u16>(isa);
            hits_only_with_plain_ids::<u32>(isa);
        }
    }

    #[test]
    fn every_instruction_set_gives_each_word_its_ids() {
        gives_each_word_its_ids::<u16, false>();
        gives_each_word_its_ids::<u32, false>();
        gives_each_word_its_ids::<u16, true>();
    }
}
