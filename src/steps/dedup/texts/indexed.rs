//! The first two stages on an index, whole or as one of their tasks.

use std::convert::identity;
use std::ops::Range;

use serde_json::json;

use super::blob::damaged;
use super::bucket_file;
use super::buckets::{BUCKET_BITS, BUCKETS, Buckets};
use super::groups::Ranks;
use super::index::{self, Index, MATCHED, MatchedNote, Origin, Part, SIGNED, SignedNote};
use super::pairs::Pairs;
use super::records::{Pair, Record, top_of};
use super::search::{OwnKeys, TextSearch};
use super::sign::{Extras, Source};
use super::tally::PairSample;
use super::text_store::NewTextStore;
use crate::dataset::Dataset;
use crate::error::{Error, ErrorKind, Result};
use crate::options::Task;
use crate::runtime::{Context, Faults};
use crate::storage::NewFile;

pub(super) struct Indexed<'a> {
    search: &'a TextSearch,
    index: &'a Index,
    input: &'a Dataset,
    origin: Origin,
    /// It may replace the index's files.
    context: Context,
    /// Whether the caller allows that for the files of another run.
    overwrite: bool,
}

impl<'a> Indexed<'a> {
    pub fn new(
        search: &'a TextSearch,
        index: &'a Index,
        input: &'a Dataset,
        context: &Context,
    ) -> Result<Self> {
        let origin = Origin {
            scheme: search.scheme.clone(),
            input: input.fingerprint(),
            column: Source::new(input, 0..0, search.column.as_deref(), context)?
                .column_name()
                .into(),
            prefer: search.preference.name().map(Into::into),
            has_texts: search.threshold.is_some(),
        };
        let replacing = Context { overwrite: true, ..context.clone() };
        Ok(Self { search, index, input, origin, context: replacing, overwrite: context.overwrite })
    }

    /// The parts of the first stage, which must be whole and of this input.
    pub fn signed_parts(&self) -> Result<Vec<Part<SignedNote>>> {
        let parts: Vec<Part<SignedNote>> = self.index.parts(&SIGNED, &self.context)?;
        parts.iter().try_for_each(|part| self.check_origin(&part.note.origin))?;
        Ok(parts)
    }

    /// As [`Self::signed_parts`], but `None` if the input is to be signed anew.
    pub fn reusable_parts(&self) -> Result<Option<Vec<Part<SignedNote>>>> {
        if self.index.tasks(&SIGNED)?.is_empty() {
            return Ok(None);
        }
        match self.signed_parts() {
            Err(error) if self.overwrite && is_about_content(&error) => Ok(None),
            parts => parts.map(Some),
        }
    }

    fn check_origin(&self, own: &Origin) -> Result<()> {
        let wanted = &self.origin;
        let mut differences = own.scheme.differences(&wanted.scheme);
        // Nothing tells the rows of a pipe or a program from those of another.
        if own.input != wanted.input || self.input.cache_key().is_none() {
            differences.push("another input".into());
        }
        if own.column != wanted.column {
            differences.push(format!("column={}, not {}", own.column, wanted.column));
        }
        if own.prefer != wanted.prefer {
            differences.push(
                own.prefer.as_ref().map_or("no prefer".into(), |own| format!("prefer={own}")),
            );
        }
        if wanted.has_texts && !own.has_texts {
            differences.push("no verify".into());
        }
        if differences.is_empty() {
            return Ok(());
        }
        let message = format!(
            "{} was made with {} (choose another index, or sign again with overwrite)",
            self.index.0,
            differences.join("; ")
        );
        Err(Error::new(ErrorKind::AlreadyExists, message))
    }

    /// The part of a task that has ended before. Fails if the index is another run's.
    pub fn ended_part(&self, task: Option<Task>) -> Result<Option<Part<SignedNote>>> {
        let tasks = self.index.tasks(&SIGNED)?;
        let Some(&checked) = tasks.iter().find(|own| **own == task).or(tasks.first()) else {
            return Ok(None);
        };
        let count = |task: Option<Task>| task.map(|task| task.count);
        let part = self.index.note::<SignedNote>(&SIGNED, checked).and_then(|part| {
            if count(checked) != count(task) {
                let message = format!(
                    "{} was made by another number of tasks (replace it with overwrite)",
                    self.index.0
                );
                return Err(Error::new(ErrorKind::AlreadyExists, message));
            }
            self.check_origin(&part.note.origin).map(|()| part)
        });
        match part {
            Ok(part) => Ok((checked == task).then_some(part)),
            // With overwrite, another task may just have removed it.
            Err(error) if self.overwrite && is_about_content(&error) => Ok(None),
            Err(error) => Err(error),
        }
    }

    pub fn sign(&self, task: Option<Task>) -> Result<(Part<SignedNote>, Faults)> {
        let Self { search, index, context, .. } = self;
        let blocks = self.input.blocks_of(task, context)?;
        // A task notes what the earlier steps did, so that the join need not run them again.
        let witnessed = task.map(|_| self.input.witnessed());
        let input = witnessed.as_ref().unwrap_or(self.input);
        let source = Source::new(input, blocks, search.column.as_deref(), context)?;
        index.clear(&SIGNED, task)?;
        let file = |name| Some(index.file(name, task));
        let new_texts = || NewTextStore::create(file("starts"), file("texts"), context);
        let key_file = NewFile::alone(&index.file("keys", task), context)?;
        let mut extras = Extras {
            ranks: search.new_ranks(file("ranks"), context)?,
            texts: self.origin.has_texts.then(new_texts).transpose()?,
        };
        let mut keys = Buckets::new(context);
        let signed = source.sign(&search.scheme, &mut keys, &mut extras, context)?;
        let checksum = bucket_file::write(&keys.close()?, key_file)?;
        let ranks = extras.ranks.map(|(_, ranks)| ranks.finish()).transpose()?;
        extras.texts.map(|texts| texts.finish(signed.range.start)).transpose()?;
        let seen = witnessed.as_ref().and_then(Dataset::take_seen);
        let note = SignedNote {
            seen: seen.map(|seen| index.write_seen(&seen, task, context)).transpose()?,
            origin: self.origin.clone(),
            range: signed.range,
            rows: signed.rows,
            uncompared_rows: signed.uncompared_rows,
            checksum: format!("{checksum:016x}"),
            ranks_checksum: ranks.map(|ranks| ranks.checksum(context)).transpose()?,
            has_text_checksums: self.origin.has_texts,
        };
        Ok((index.end_part(&SIGNED, task, note, context)?, signed.faults))
    }

    /// The pairs that come of a task's share of the keys.
    pub fn find_pairs(&self, parts: &[Part<SignedNote>], task: Option<Task>) -> Result<Pairs> {
        let context = &self.context;
        let buckets = buckets_of(task);
        let spread = if task.is_some() { by_next_bits } else { identity };
        let mut keys = Buckets::new(context);
        let meter = context.monitor.meter("gather", "files", Some(parts.len() as u64));
        for part in parts {
            context.monitor.cancel.check()?;
            part.read_keys(buckets.clone(), |own| keys.extend(own.iter().copied().map(spread)))?;
            meter.advance(1);
        }
        meter.finish();
        let own = OwnKeys { keys: keys.close()?, end: index::end_of(parts)?, buckets, spread };
        self.search.pairs(own, |_| index::text_stores(parts, 0, context), context)
    }

    /// Gives the number of pairs.
    pub fn match_task(&self, task: Option<Task>) -> Result<u64> {
        let parts = self.signed_parts()?;
        let of = self.identity_of_pairs(&parts);
        if self.index.tasks(&MATCHED)?.contains(&task)
            && let Ok(Part { note, .. }) = self.index.note::<MatchedNote>(&MATCHED, task)
            && note.of == of
        {
            return Ok(note.pairs);
        }
        self.index.clear(&MATCHED, task)?;
        let file = NewFile::alone(&self.index.file("pairs", task), &self.context)?;
        let pairs = self.find_pairs(&parts, task)?.buckets;
        let checksum = format!("{:016x}", bucket_file::write(&pairs, file)?);
        let note = MatchedNote { of, pairs: pairs.len(), checksum };
        self.index.end_part(&MATCHED, task, note, &self.context).map(|part| part.note.pairs)
    }

    fn identity_of_pairs(&self, parts: &[Part<SignedNote>]) -> String {
        let notes = Vec::from_iter(parts.iter().map(|part| &part.note));
        let all = json!([notes, self.search.threshold, self.search.checksum()]);
        index::checksum_of(all.to_string().as_bytes())
    }

    /// The parts of the second stage, which must be whole and of these signed ones.
    pub fn matched_parts(&self, signed: &[Part<SignedNote>]) -> Result<Vec<Part<MatchedNote>>> {
        let parts: Vec<Part<MatchedNote>> = self.index.parts(&MATCHED, &self.context)?;
        let of = self.identity_of_pairs(signed);
        if parts.iter().any(|part| part.note.of != of) {
            return Err(Error::data(format!(
                "{}: its pairs are of other signatures, another threshold or another against (run all tasks of the stage match again)",
                self.index.0
            )));
        }
        Ok(parts)
    }

    /// Those that tasks have found, or else found here.
    pub fn all_pairs(&self, signed: &[Part<SignedNote>]) -> Result<Pairs> {
        let parts = match self.matched_parts(signed) {
            Err(error) if is_about_content(&error) => return self.find_pairs(signed, None),
            parts => parts?,
        };
        let end = index::end_of(signed)?;
        let is_valid = |record| Pair::of(record).row.max(Pair::of(record).partner) < end;
        let mut buckets = Buckets::new(&self.context);
        let mut sample = PairSample::default();
        for part in &parts {
            part.read_records("pairs", &part.note.checksum, 0..BUCKETS, is_valid, |pairs| {
                self.context.monitor.cancel.check()?;
                pairs.iter().for_each(|&record| sample.offer(Pair::of(record), end));
                buckets.extend(pairs.iter().copied())
            })?;
        }
        let buckets = buckets.close()?;
        Ok(Pairs { spilled_bytes: buckets.spilled_bytes, buckets, sample })
    }

    pub fn ranks(&self, parts: &[Part<SignedNote>]) -> Result<Vec<Ranks>> {
        let ranked = parts.iter().filter(|_| self.origin.prefer.is_some());
        let open = |part: &Part<SignedNote>| -> Result<Ranks> {
            let blob = part.open("ranks")?;
            blob.check_len(8 * part.note.range.clone().count() as u64)?;
            if let Some(claimed) = &part.note.ranks_checksum
                && *claimed != blob.checksum(&self.context)?
            {
                return Err(damaged(&blob));
            }
            Ok(Ranks { first_row: part.note.range.start, blob })
        };
        ranked.map(open).collect()
    }
}

/// Rather than about reaching it, which no overwriting would cure.
fn is_about_content(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::InvalidData | ErrorKind::AlreadyExists)
}

fn buckets_of(task: Option<Task>) -> Range<usize> {
    let Some(Task { index, count }) = task else { return 0..BUCKETS };
    let start = |index: u32| index as usize * BUCKETS / count as usize;
    start(index)..start(index + 1)
}

/// A task's keys lie in a few buckets. By their next bits they fill all.
fn by_next_bits(key: Record) -> Record {
    Record::from(top_of(key).rotate_left(BUCKET_BITS)) << 64 | Record::from(key as u64)
}
