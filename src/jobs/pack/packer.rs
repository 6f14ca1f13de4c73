//! Takes one split's documents through cutting and shuffling to their shards, and counts them.

use super::journal::Mark;
use super::placer::{Placed, Placer};
use super::shuffle::Shuffler;
use crate::error::Result;
use crate::jobs::encode::{Cutter, Documents};
use crate::runtime::Context;
use crate::shards::{Names, Sequence, Style, Tally};
use crate::tokenize::Id;

pub(super) struct Packer<'a> {
    style: &'a Style,
    context: &'a Context,
    tally: Tally,
    shuffler: Option<Shuffler>,
    placer: Placer<'a>,
}

impl<'a> Packer<'a> {
    pub fn new(style: &'a Style, names: &Names, placer: Placer<'a>, context: &'a Context) -> Self {
        let Mark { tally, .. } = placer.first_mark().clone();
        let shuffler = style.extras.shuffle.then(|| Shuffler::new(style, names, context));
        Self { style, context, tally, shuffler, placer }
    }

    /// `progress` is the share of the input that has come with these, if that is known.
    pub fn add<T: Id>(&mut self, documents: &Documents, progress: Option<f64>) -> Result<()> {
        match &mut self.shuffler {
            // Any shard may hold any document, so a resumed run reads all of the input again.
            Some(shuffler) => shuffler.set_progress(progress),
            None => self.placer.mark(documents.start, &self.tally),
        }
        self.placer.note_skips(&documents.skipped);
        self.placer.lend(Some(&documents.ids))?;
        let cancel = &self.context.monitor.cancel;
        let mut cutter = Cutter::new(self.style.seq_len, self.style.extras.overflow);
        for document in documents.iter::<T>() {
            // With `repeat`, one batch can hold any number of them.
            cancel.check()?;
            let ids = bytemuck::cast_slice(document.ids);
            let document = Sequence { ids, mask: document.mask, width: size_of::<T>() };
            cutter.cut(document, |piece, is_first| match &mut self.shuffler {
                Some(shuffler) => shuffler.push(piece, is_first),
                None => self.placer.push(piece, is_first, cancel),
            })?;
        }
        self.placer.lend(None)?;
        self.tally.add(&cutter.tally(&documents.tally));
        for (name, count) in &documents.counts {
            self.tally.add_count(name, *count);
        }
        Ok(())
    }

    pub fn finish(self) -> Result<(Placed, Tally)> {
        let Self { shuffler, mut placer, context, tally, .. } = self;
        let cancel = &context.monitor.cancel;
        if let Some(shuffler) = shuffler {
            shuffler.drain(context, |piece, is_first| placer.push(piece, is_first, cancel))?;
        }
        Ok((placer.finish(cancel)?, tally))
    }
}
