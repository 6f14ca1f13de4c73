//! The hot loop: cut a stretch of text, look all its words up, and copy their ids out.

mod cache;

use cache::Key;
pub(super) use cache::{Cache, LONGEST_CACHED};

use super::Id;
use super::split::{Cuts, Cutter, STRETCH};
use crate::error::Result;
use crate::runtime::Cancel;

/// What a model does with words.
pub(super) trait WordModel<T> {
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
pub(super) struct Words<T> {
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
                let table = self.cache.table();
                for (entry, &cut) in keys.iter_mut().zip(cuts) {
                    let end = base + cut as usize;
                    let key = Key::short(text, word_start, end - word_start);
                    *entry = (key, key.hash());
                    table.prefetch(entry.1);
                    word_start = end;
                }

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
