//! One lane's documents as endless rows of tokens, made a group of rows at a time.

use std::sync::Arc;

use bytes::Bytes;

use super::data::RowShape;
use super::hints::Mark;
use super::lane::{Decoders, Lane};
use super::piece::{Piece, TokenRow};
use super::source::Source;
use crate::error::{Error, Result};
use crate::jobs::encode::{Cutter, Slot, Window};
use crate::runtime::random::{hash, shuffled};
use crate::runtime::{Cancel, lock};
use crate::shards::{Overflow, Sequence, Stretch, Tally};

/// `best_fit` packs documents for so many rows together. It is part of the order, and so never changes.
const FITTED_ROWS: usize = 256;
/// `concat` makes rows of about so many ids at once. They stay in a core's cache.
const JOINED_IDS: usize = 1 << 15;
/// Making so many ids again takes long enough to look like a hang.
const FAR_IDS: u64 = 1 << 30;

pub(super) struct TextLane {
    source: Arc<Source>,
    shape: RowShape,
    epoch: u64,
    number: u64,
    /// The documents of one pass, with its number.
    documents: Option<(u64, Lane)>,
    /// Where `rows` start, and where the next group does.
    start: Mark,
    next: Mark,
    rows: Vec<TokenRow>,
    /// Whether the pass has given anything to train on, or may have before `start`.
    has_tokens: bool,
    /// Its rows are not for batches.
    is_counting: bool,
}

/// Sequences laid end to end.
#[derive(Default)]
struct Group {
    ids: Vec<u8>,
    mask: Vec<u8>,
    starts: Vec<u32>,
    /// For each row that is padded: its number, and its ids before the padding.
    padded: Vec<(usize, u32)>,
    len: usize,
}

impl TextLane {
    pub fn new(source: Arc<Source>, epoch: u64, number: u64, start: Mark) -> Self {
        let shape = source.data.row_shape().expect("it is made for text").clone();
        let has_tokens = start.document > 0 || start.token > 0;
        let rows = Vec::new();
        Self {
            source,
            shape,
            epoch,
            number,
            documents: None,
            start,
            next: start,
            rows,
            has_tokens,
            is_counting: false,
        }
    }

    /// Where the last row that was asked for can be found again.
    pub fn mark(&self) -> Mark {
        self.start
    }

    /// No row is asked for after a later one.
    pub fn row(&mut self, row: u64, decoders: &Decoders) -> Result<TokenRow> {
        let ids_before = row.saturating_sub(self.next.row).saturating_mul(self.shape.len as u64);
        if ids_before > FAR_IDS {
            self.source.monitor.warn(&format!(
                "lane {} first makes {ids_before} tokens again, to reach its place in the state (restore the states of all ranks to start at once)",
                self.number
            ));
        }
        while self.next.row <= row {
            self.make_group(decoders)?;
        }
        let own = self.rows[(row - self.start.row) as usize].clone();
        Ok(TokenRow { row_id: row * self.source.lanes() + self.number, ..own })
    }

    /// The rows that hold its documents once. It counts none of them as lost.
    pub fn count_first_pass(mut self, decoders: &Decoders, done: impl Fn(u64)) -> Result<u64> {
        self.is_counting = true;
        while self.next.pass == 0 {
            self.make_group(decoders)?;
            let end =
                if self.next.pass == 0 { self.next.document } else { self.documents_a_pass() };
            done(end - self.start.document);
        }
        Ok(self.next.row)
    }

    /// With fewer documents than lanes, some lanes share one.
    fn own_lane(&self) -> u64 {
        self.number % self.source.len()
    }

    fn documents_a_pass(&self) -> u64 {
        let run = self.source.run_of(self.own_lane());
        run.end - run.start
    }

    fn make_group(&mut self, decoders: &Decoders) -> Result<()> {
        Cancel::check_watched()?;
        self.start = self.next;
        self.rows = match self.shape.best_fit {
            Some((overflow, padding)) => self.fitted(overflow, padding, decoders)?,
            None => self.joined(decoders)?,
        };
        self.next.row += self.rows.len() as u64;
        Ok(())
    }

    /// The group ends early with the row in which a pass does.
    fn joined(&mut self, decoders: &Decoders) -> Result<Vec<TokenRow>> {
        let RowShape { len, width, .. } = self.shape;
        let mut wanted = JOINED_IDS.div_ceil(len) * len;
        let mut group = Group { ids: Vec::with_capacity(wanted * width), ..Group::default() };
        let mut cutter = Cutter::new(None, Overflow::Split);
        let mut empty = 0;
        while group.len < wanted {
            let (piece, row) = self.next_document(decoders)?;
            let token = self.next.token as usize;
            let document = piece.document(row, width);
            match document {
                None => empty += 1,
                Some(document) if token == 0 => cutter.cut(document, |_, _| Ok(()))?,
                Some(_) => {}
            }
            if let Some(document) = document.filter(|document| !document.is_untrained()) {
                let end = document.len().min(token.saturating_add(wanted - group.len));
                if token >= end {
                    return Err(damaged());
                }
                group.push(document.slice(token..end));
                self.has_tokens = true;
                if end < document.len() {
                    self.next.token = end as u64;
                    break;
                }
            }
            if self.finish_document()? {
                wanted = group.len.next_multiple_of(len);
            }
        }
        self.count_lost(cutter, empty);
        Ok(group.into_rows(&self.shape))
    }

    fn fitted(
        &mut self,
        overflow: Overflow,
        padding: u32,
        decoders: &Decoders,
    ) -> Result<Vec<TokenRow>> {
        let RowShape { len, width, .. } = self.shape;
        let mut window = Window::new(len, width);
        let mut cutter = Cutter::new(Some(len as u64), overflow);
        let mut tokens = 0;
        let mut empty = 0;
        while tokens < FITTED_ROWS * len {
            let (piece, row) = self.next_document(decoders)?;
            match piece.document(row, width) {
                None => empty += 1,
                Some(document) => cutter.cut(document, |piece, is_first| {
                    tokens += piece.len();
                    self.has_tokens = true;
                    window.push(piece, is_first);
                    Ok(())
                })?,
            }
            if self.finish_document()? {
                break;
            }
        }
        self.count_lost(cutter, empty);
        let mut group = Group::default();
        while !window.is_empty() {
            window.drain(|slot| {
                match slot {
                    Slot::Piece { piece, .. } => group.push(piece),
                    Slot::Padding(count) => group.pad(count, padding, &self.shape),
                }
                Ok(())
            })?;
        }
        let rows = group.into_rows(&self.shape);
        // As they are, the rows with the longest documents come first.
        let Some(seed) = self.source.seed_of(self.pass_epoch(self.start.pass)) else {
            return Ok(rows);
        };
        let order = shuffled(rows.len(), hash(hash(!seed, self.number), self.start.document));
        Ok(order.into_iter().map(|row| rows[row].clone()).collect())
    }

    /// What seeds the order of a pass.
    fn pass_epoch(&self, pass: u64) -> u64 {
        if pass == 0 { self.epoch } else { hash(self.epoch, pass) }
    }

    fn next_document(&mut self, decoders: &Decoders) -> Result<(Arc<Piece>, usize)> {
        let Mark { pass, document, .. } = self.next;
        if document >= self.documents_a_pass() {
            return Err(damaged());
        }
        if self.documents.as_ref().is_none_or(|(own, _)| *own != pass) {
            let plan =
                self.source.lane(&self.source.layout(self.pass_epoch(pass)), self.own_lane());
            self.documents = Some((pass, Lane::new(self.source.clone(), plan)));
        }
        let (_, lane) = self.documents.as_mut().expect("it was just set");
        lane.at(document, decoders).map(|(piece, row)| (piece.clone(), row))
    }

    /// Tells whether that was the last of the pass.
    fn finish_document(&mut self) -> Result<bool> {
        self.next = Mark { document: self.next.document + 1, token: 0, ..self.next };
        let count = self.documents_a_pass();
        if self.next.document < count {
            return Ok(false);
        }
        if !std::mem::take(&mut self.has_tokens) {
            return Err(Error::data(format!(
                "none of the {count} documents of lane {} has tokens to train on that fit a row (check column and seq_len, or lower lanes)",
                self.number
            )));
        }
        self.next = Mark { pass: self.next.pass.wrapping_add(1), document: 0, ..self.next };
        Ok(true)
    }

    fn count_lost(&self, cutter: Cutter, empty: u64) {
        if self.is_counting {
            return;
        }
        let mut tally = cutter.tally(&Tally::default());
        tally.add_count("empty_documents", empty);
        tally.counts.remove("trained_tokens");
        let mut lost = lock(&self.shape.lost);
        let is_first_overlong =
            |name: &str| tally.counts.contains_key(name) && !lost.contains_key(name);
        let warns = is_first_overlong("overlong_documents");
        for (name, count) in tally.counts {
            *lost.entry(name).or_default() += count;
        }
        drop(lost);
        if warns {
            self.source.monitor.warn(&format!(
                "documents of more than {} tokens are left out (raise seq_len, or set overflow)",
                self.shape.len
            ));
        }
    }
}

fn damaged() -> Error {
    Error::data("the state is damaged: one of its hints points past the text")
}

impl Group {
    fn push(&mut self, piece: Sequence) {
        self.starts.push(self.len as u32);
        self.ids.extend_from_slice(piece.ids);
        self.mask.extend_from_slice(piece.mask);
        self.len += piece.len();
    }

    /// Padding is a sequence of its own, as in a pack.
    fn pad(&mut self, count: usize, id: u32, shape: &RowShape) {
        self.padded.push((self.len / shape.len, (shape.len - count) as u32));
        let ids = id.to_le_bytes()[..shape.width].repeat(count);
        let mask = vec![0; if self.mask.is_empty() { 0 } else { count }];
        self.push(Sequence { ids: &ids, mask: &mask, width: shape.width });
    }

    fn into_rows(self, shape: &RowShape) -> Vec<TokenRow> {
        let Self { ids, mask, starts, padded, len } = self;
        let all =
            Stretch { ids: ids.into(), width: shape.width as u8, mask: Bytes::from(mask), starts };
        let row = |start| TokenRow {
            tokens: all.slice(start..start + shape.len),
            row_id: 0,
            length: shape.len as u32,
        };
        let mut rows: Vec<TokenRow> = (0..len).step_by(shape.len).map(row).collect();
        for (row, length) in padded {
            rows[row].length = length;
        }
        rows
    }
}
