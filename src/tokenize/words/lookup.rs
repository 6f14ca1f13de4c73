//! The hot loop: cut a stretch of text, look all its words up, and copy their ids out.

use super::cache::{Cache, Key, Table};
use crate::error::Result;
use crate::runtime::Cancel;
use crate::tokenize::model::Id;
use crate::tokenize::split::{Cuts, Cutter, STRETCH};

/// What a model does with words.
pub(in crate::tokenize) trait WordModel<T> {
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

/// One thread's cache and scratch space.
pub(in crate::tokenize) struct Words<T> {
    cutter: Cutter,
    cache: Cache<T>,
    cuts: Box<Cuts>,
    keys: Box<[(Key, u64); GROUP]>,
}

/// Words whose slots are prefetched together. Their cache lines must stay in L1.
const GROUP: usize = 128;

impl<T: Id> Words<T> {
    pub fn new(cutter: Cutter, cache_bytes: usize) -> Self {
        let keys = Box::new([(Key::default(), 0); GROUP]);
        Self { cutter, cache: Cache::new(cache_bytes), cuts: Box::new([0; _]), keys }
    }

    pub fn encode(
        &mut self,
        text: &[u8],
        model: &mut impl WordModel<T>,
        out: &mut Vec<T>,
        cancel: &Cancel,
    ) -> Result<()> {
        let mut word_start = 0;
        for base in (0..text.len()).step_by(STRETCH) {
            cancel.check()?;
            let count = self.cutter.cut(text, base, &mut self.cuts);
            for cuts in self.cuts[..count].chunks(GROUP) {
                let keys = &mut self.keys[..cuts.len()];
                let group_start = word_start;
                word_start = make_keys(text, word_start, base, cuts, self.cache.table(), keys);

                let mut done = 0;
                loop {
                    done += self.cache.copy_hits(&keys[done..], out, |ids| model.accept(ids));
                    let Some(&cut) = cuts.get(done) else { break };
                    let start =
                        if done == 0 { group_start } else { base + cuts[done - 1] as usize };
                    model.resolve(
                        &text[start..base + cut as usize],
                        &mut self.cache,
                        out,
                        cancel,
                    )?;
                    done += 1;
                }
            }
        }
        Ok(())
    }
}

/// Prefetches each word's line too. Cuts count from `base`. Returns where the last word ends.
///
/// On its own, the loop has the registers to itself.
#[inline(never)]
fn make_keys(
    text: &[u8],
    mut start: usize,
    base: usize,
    cuts: &[u16],
    table: Table,
    keys: &mut [(Key, u64)],
) -> usize {
    let has_slack =
        cuts.last().is_some_and(|&last| base + last as usize + size_of::<u128>() <= text.len());
    for (entry, &cut) in keys.iter_mut().zip(cuts) {
        let end = base + cut as usize;
        let key = if has_slack {
            // SAFETY: cuts rise, so this word starts before the last one ends.
            let bytes = unsafe { text.as_ptr().add(start).cast::<u128>().read_unaligned() };
            Key::first_of(bytes, end - start)
        } else {
            Key::short(text, start, end - start)
        };
        *entry = (key, key.hash());
        table.prefetch(entry.1);
        start = end;
    }
    start
}
