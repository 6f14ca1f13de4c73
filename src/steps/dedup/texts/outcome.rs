//! A whole search, from the rows to those that go. It takes from an index what is done already.

use std::convert::identity;
use std::sync::Arc;

use arrow_schema::Schema;
use bytes::Bytes;
use roaring::RoaringTreemap;

use super::buckets::{BUCKETS, Buckets};
use super::groups::{Groups, Member, Ranks};
use super::index;
use super::indexed::Indexed;
use super::pairs::Pairs;
use super::search::{OwnKeys, TextSearch};
use super::sign::{Extras, Source};
use super::tally::TextTally;
use crate::dataset::step::Findings;
use crate::dataset::{Dataset, Reading};
use crate::error::Result;
use crate::runtime::{Context, Isa, Report};
use crate::steps::dedup::notes::{Note, Notes};

/// What the first two stages leave.
struct Matched {
    rows: u64,
    uncompared_rows: u64,
    /// One more than the last row.
    end: u64,
    pairs: Pairs,
    ranks: Vec<Ranks>,
}

#[derive(Default)]
struct Counts {
    duplicates: u64,
    known_rows: u64,
    groups: u64,
    largest_group: u64,
    group_sizes: Vec<u64>,
}

impl TextSearch {
    /// With `has_scores` it leaves notes, and drops nothing.
    pub fn find(
        &self,
        input: &Dataset,
        has_scores: bool,
        context: &Context,
    ) -> Result<(Findings, TextTally)> {
        let source =
            Source::new(input, input.blocks_of(None, context)?, self.column.as_deref(), context)?;
        let matched = match &self.index {
            Some(index) => {
                match_on_index(&Indexed::new(self, index, input, context)?, input, context)?
            }
            None => self.match_here(&source, context)?,
        };
        let mut groups =
            Groups::join(&matched.pairs.buckets, matched.end, &matched.ranks, context)?;
        let mut counts = Counts::default();
        let mut dropped = RoaringTreemap::new();
        let mut notes = has_scores.then(|| Notes::new(context)).transpose()?;
        for member in groups.members() {
            context.monitor.cancel.check()?;
            counts.add(&member);
            match &mut notes {
                Some(notes) => self.note(&member).map_or(Ok(()), |note| notes.push(note))?,
                None if member.goes() => dropped.extend([member.row]),
                None => {}
            }
        }
        let notes = notes.map_or(Ok(Bytes::new()), Notes::finish)?;
        let report = self
            .report(source.column_name())?
            .with("input_rows", matched.rows)
            .with("duplicates", counts.duplicates)
            .with("duplicates_of_against", counts.known_rows)
            .with("uncompared_rows", matched.uncompared_rows)
            .with("groups", counts.groups)
            .with("largest_group", counts.largest_group)
            .with("spilled_bytes", matched.pairs.spilled_bytes);
        let tally = TextTally {
            column: source.column_name().into(),
            shingling: self.scheme.minhash().map(|(shingling, ..)| shingling),
            threshold: self.threshold,
            group_sizes: counts.group_sizes,
            pairs: matched.pairs.sample.rows(),
        };
        Ok((Findings { dropped, notes, report }, tally))
    }

    fn match_here(&self, source: &Source, context: &Context) -> Result<Matched> {
        let mut keys = Buckets::new(context);
        let mut extras = Extras { ranks: self.new_ranks(None, context)?, texts: None };
        let signed = source.sign(&self.scheme, &mut keys, &mut extras, context)?;
        let ranks = extras.ranks.map(|(_, ranks)| ranks.finish()).transpose()?;
        let end = signed.range.end;
        let own = OwnKeys { keys: keys.close()?, end, buckets: 0..BUCKETS, spread: identity };
        Ok(Matched {
            rows: signed.rows,
            uncompared_rows: signed.uncompared_rows,
            end,
            pairs: self.pairs(
                own,
                |wanted| Ok(vec![source.store_texts(wanted, context)?]),
                context,
            )?,
            ranks: Vec::from_iter(ranks.map(|blob| Ranks { first_row: signed.range.start, blob })),
        })
    }

    fn note(&self, member: &Member) -> Option<Note> {
        let other = if member.is_known { Note::EARLIER } else { member.best };
        let figure = match self.scheme.minhash() {
            Some(_) => member.group_size.try_into().unwrap_or(u32::MAX),
            None => member.goes().then_some(1f32.to_bits())?,
        };
        Some(Note { row: member.row, other, figure })
    }

    /// Says how it compares.
    pub(super) fn report(&self, column: &str) -> Result<Report> {
        let report = Report::new("dedup").with("column", column);
        Ok(match self.scheme.minhash() {
            None => report.with("method", "exact").with("code_path", "xxh3"),
            Some((_, bands, _)) => report
                .with("method", "minhash")
                .with("bands", bands.count)
                .with("band_size", bands.size)
                .with("verified_threshold", self.threshold)
                .with("code_path", Isa::choose()?.name()),
        })
    }
}

fn match_on_index(indexed: &Indexed, input: &Dataset, context: &Context) -> Result<Matched> {
    let parts = match indexed.reusable_parts()? {
        Some(parts) if parts.iter().all(|part| part.note.seen.is_some()) => {
            let requests = context.for_requests(parts[0].folder.0.is_remote());
            requests.map(&parts, |part| part.recall_into(input))?;
            parts
        }
        Some(parts) => pass_over(input, context).map(|()| parts)?,
        None => vec![indexed.sign(None)?.0],
    };
    Ok(Matched {
        rows: parts.iter().map(|part| part.note.rows).sum(),
        uncompared_rows: parts.iter().map(|part| part.note.uncompared_rows).sum(),
        end: index::end_of(&parts)?,
        pairs: indexed.all_pairs(&parts)?,
        ranks: indexed.ranks(&parts)?,
    })
}

/// A step must read all rows for its selection. Without columns, that costs next to nothing.
fn pass_over(input: &Dataset, context: &Context) -> Result<()> {
    let blocks = input.blocks_of(None, context)?;
    let columns = input.columns(Arc::new(Schema::empty()))?;
    let reading = Reading { blocks, columns, batch_bytes: 1 << 20, row_ids: false };
    input.read(reading, context, || |_| Ok(()))?.collect()
}

impl Counts {
    fn add(&mut self, member: &Member) {
        self.duplicates += u64::from(member.goes());
        self.known_rows += u64::from(member.is_known);
        if member.row == member.best && member.group_size > 1 {
            self.groups += 1;
            self.largest_group = self.largest_group.max(member.group_size);
            let bin = member.group_size.ilog2() as usize;
            self.group_sizes.resize(self.group_sizes.len().max(bin + 1), 0);
            self.group_sizes[bin] += 1;
        }
    }
}
