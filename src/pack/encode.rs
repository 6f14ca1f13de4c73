//! The workers' share: rows to documents of ids, sorted into the splits.

use std::sync::{Arc, Mutex};

use super::Job;
use crate::dataset::{Position, Rows};
use crate::error::Result;
use crate::runtime::random::Holdout;
use crate::runtime::{Cancel, Skip, lock};
use crate::shards::Tally;
use crate::tokenize::{Delimiters, Encoder, Id, Recipe, Texts, cache_bytes};

/// Larger vectors are not worth keeping for the rare document that needs them.
const MOST_RECYCLED_IDS: usize = 2 * super::BATCH_BYTES;

pub(super) struct Encoded<T> {
    pub splits: Vec<Documents<T>>,
    pub stored: u64,
}

/// What one batch holds for one split.
pub(super) struct Documents<T> {
    /// Reading from here gives these documents again.
    pub start: Position,
    pub ids: Vec<T>,
    pub ends: Vec<usize>,
    pub tally: Tally,
    pub skipped: Vec<Skip>,
}

pub(super) struct Encoding<T> {
    recipe: Arc<dyn Recipe>,
    cache_bytes: usize,
    delimiters: Delimiters,
    holdout: Holdout,
    /// For each split, the first row that an earlier run has not dealt with.
    cursors: Vec<Position>,
    cancel: Cancel,
    spare: Mutex<Vec<Vec<T>>>,
}

impl<T: Id> Encoding<T> {
    pub fn new(job: &Job, cursors: Vec<Position>) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            recipe: job.tokenizer.recipe(&job.style.special_tokens)?,
            cache_bytes: cache_bytes(&job.context),
            delimiters: Delimiters { bos: job.style.bos, eos: job.style.eos },
            holdout: Holdout { seed: job.context.seed, share: job.style.holdout },
            cursors,
            cancel: job.context.monitor.cancel.clone(),
            spare: Mutex::default(),
        }))
    }

    pub fn worker(self: &Arc<Self>) -> impl FnMut(Rows) -> Result<Encoded<T>> + use<T> {
        let (shared, mut encoder) =
            (self.clone(), T::encoder(self.recipe.clone(), self.cache_bytes));
        move |rows| shared.encode(&rows, &mut *encoder)
    }

    pub fn recycle(&self, Documents { mut ids, .. }: Documents<T>) {
        ids.clear();
        lock(&self.spare).extend((ids.capacity() <= MOST_RECYCLED_IDS).then_some(ids));
    }

    fn encode(&self, rows: &Rows, encoder: &mut dyn Encoder<T>) -> Result<Encoded<T>> {
        let new_split = |cursor: &Position| {
            let ids = lock(&self.spare).pop().unwrap_or_default();
            Documents {
                start: rows.start.max(*cursor),
                ids,
                ends: Vec::new(),
                tally: Tally::default(),
                skipped: Vec::new(),
            }
        };
        let mut splits: Vec<_> = self.cursors.iter().map(new_split).collect();
        // The training split answers for rows that went wrong.
        let is_new = |row: u64| Position { row, ..rows.start } >= self.cursors[0];
        splits[0].skipped = rows
            .skipped
            .iter()
            .filter(|(row, _)| is_new(*row))
            .map(|(_, skip)| skip.clone())
            .collect();
        splits[0].tally.repaired_rows =
            rows.repaired.iter().filter(|row| is_new(**row)).count() as u64;

        let texts = Texts::new(rows.batch.column(0))?;
        for row in 0..rows.batch.num_rows() {
            let split = usize::from(splits.len() > 1 && self.holdout.takes(rows.row_id(row)));
            let Documents { ids, ends, tally, .. } = &mut splits[split];
            let start = ids.len();
            match texts.get(row) {
                _ if rows.position(row) < self.cursors[split] => {}
                None => tally.null_documents += 1,
                Some(text)
                    if !text.is_empty()
                        && self
                            .delimiters
                            .around(ids, |ids| encoder.encode(text, ids, &self.cancel))? =>
                {
                    ends.push(ids.len());
                    tally.add_document(ids.len() - start, text.len());
                }
                // Also text that gives no ids, such as spaces alone.
                Some(_) => {
                    ids.truncate(start);
                    tally.empty_documents += 1;
                }
            }
        }
        Ok(Encoded { splits, stored: rows.stored })
    }
}
