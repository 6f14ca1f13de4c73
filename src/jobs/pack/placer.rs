//! Lays one split's documents into shards, and knows at each shard's end how to come back there.

use std::collections::VecDeque;
use std::sync::Arc;

use super::committer::Committer;
use super::journal::{Checkpoint, Entry, Mark, Progress};
use crate::dataset::Position;
use crate::error::Result;
use crate::jobs::encode::{Slot, Window};
use crate::runtime::{Buffer, Cancel, Skip};
use crate::shards::{Sequence, Shard, ShardWriter, Split, Style, Tail, Tally};

pub(super) struct Placer<'a> {
    /// The tokens of all documents so far.
    taken: u64,
    /// Tokens before this were packed by an earlier run.
    resume_at: u64,
    window: Option<Window>,
    sink: Sink<'a>,
}

pub(super) struct Placed {
    /// Those of an earlier run. The committer has the new ones.
    pub shards: Vec<Shard>,
    pub skipped: Vec<Skip>,
    pub dropped_tokens: u64,
}

/// Tokens that fill up a row or a chunk. None of them is trained.
struct Padding {
    ids: Vec<u8>,
    mask: Vec<u8>,
    width: usize,
}

/// The side that writes and records.
struct Sink<'a> {
    style: &'a Style,
    split: Split,
    writer: ShardWriter,
    committer: &'a Committer,
    shards: Vec<Shard>,
    /// The starts of the batches that are not yet wholly placed.
    marks: VecDeque<Mark>,
    /// The documents' tokens that are placed, up to the start of the current window.
    placed: u64,
    /// What the current window has given so far, padding included.
    window_tokens: u64,
    /// How much of that an earlier run wrote.
    discard: u64,
    skipped: Vec<Skip>,
    recorded_skips: usize,
}

impl<'a> Placer<'a> {
    pub fn new(
        style: &'a Style,
        split: Split,
        writer: ShardWriter,
        committer: &'a Committer,
        progress: Progress,
    ) -> Self {
        let Progress { checkpoint: Checkpoint { mark, placed, window_tokens }, shards, skipped } =
            progress;
        let taken = mark.tokens;
        let recorded_skips = skipped.len();
        let marks = VecDeque::from([mark]);
        let sink = Sink {
            style,
            split,
            writer,
            committer,
            shards,
            marks,
            placed,
            window_tokens: 0,
            discard: window_tokens,
            skipped,
            recorded_skips,
        };
        let width = style.dtype.bytes() as usize;
        let window = style.seq_len.map(|len| Window::new(len as usize, width));
        Self { taken, resume_at: placed, window, sink }
    }

    /// Where reading starts.
    pub fn first_mark(&self) -> &Mark {
        &self.sink.marks[0]
    }

    /// Notes that reading from `cursor` gives the documents that come next.
    pub fn mark(&mut self, cursor: Position, tally: &Tally) {
        let skips = self.sink.skipped.len();
        self.sink.mark(Mark { cursor, tokens: self.taken, tally: tally.clone(), skips });
    }

    /// See [`ShardWriter::lend`].
    pub fn lend(&mut self, batch: Option<&Arc<Buffer>>) -> Result<()> {
        self.sink.writer.lend(batch)
    }

    pub fn note_skips(&mut self, skipped: &[Skip]) {
        self.sink.skipped.extend_from_slice(skipped);
    }

    /// Takes a document, or for `best_fit` a piece that is no longer than a row.
    #[inline]
    pub fn push(&mut self, piece: Sequence, starts_document: bool, cancel: &Cancel) -> Result<()> {
        let len = piece.len();
        let done = self.resume_at.saturating_sub(self.taken).min(len as u64) as usize;
        self.taken += len as u64;
        if done == len {
            return Ok(());
        }
        let Some(window) = &mut self.window else {
            return self.sink.concatenate(piece.slice(done..len), done == 0, cancel);
        };
        while !window.has_room(len) {
            self.sink.place(window, cancel)?;
        }
        window.push(piece, starts_document);
        Ok(())
    }

    pub fn finish(self, cancel: &Cancel) -> Result<Placed> {
        const PADDING_AT_ONCE: usize = 1 << 16;
        let Self { mut window, mut sink, .. } = self;
        while let Some(window) = window.as_mut().filter(|window| !window.is_empty()) {
            sink.place(window, cancel)?;
        }
        if sink.style.tail == Some(Tail::Pad) && sink.writer.tokens() > 0 {
            let padding = Padding::new(sink.style, PADDING_AT_ONCE);
            while let missing @ 1.. = sink.style.shard_tokens - sink.writer.tokens() {
                cancel.check()?;
                sink.writer.write(padding.first(PADDING_AT_ONCE.min(missing as usize)), 0, true)?;
            }
        }
        let dropped_tokens =
            if sink.style.tail == Some(Tail::Drop) { sink.writer.discard() } else { 0 };
        sink.close()?;
        Ok(Placed { shards: sink.shards, skipped: sink.skipped, dropped_tokens })
    }
}

impl Padding {
    fn new(style: &Style, len: usize) -> Self {
        let id = style.padding.expect("a style that pads has a padding id");
        let width = style.dtype.bytes() as usize;
        let mask = vec![0; if style.extras.has_mask { len } else { 0 }];
        Self { ids: id.to_le_bytes()[..width].repeat(len), mask, width }
    }

    fn first(&self, len: usize) -> Sequence<'_> {
        Sequence { ids: &self.ids, mask: &self.mask, width: self.width }.slice(0..len)
    }
}

impl Sink<'_> {
    fn mark(&mut self, mark: Mark) {
        self.marks.pop_back_if(|last| last.tokens == mark.tokens);
        self.marks.push_back(mark);
        self.forget_marks();
    }

    fn forget_marks(&mut self) {
        while self.marks.get(1).is_some_and(|next| next.tokens <= self.placed) {
            self.marks.pop_front();
        }
    }

    fn concatenate(
        &mut self,
        mut rest: Sequence,
        mut starts_document: bool,
        cancel: &Cancel,
    ) -> Result<()> {
        let keeps_whole = self.style.layout.has_boundaries();
        let capacity = self.style.shard_tokens;
        if keeps_whole && self.writer.tokens() + rest.len() as u64 > capacity {
            self.close()?;
        }
        while let len @ 1.. = rest.len() {
            let room =
                if keeps_whole { len } else { len.min((capacity - self.writer.tokens()) as usize) };
            self.writer.write(rest.slice(0..room), starts_document.into(), false)?;
            rest = rest.slice(room..len);
            starts_document = false;
            self.placed += room as u64;
            if self.writer.tokens() >= capacity {
                cancel.check()?;
                self.close()?;
            }
        }
        Ok(())
    }

    /// Writes the rows of one window.
    fn place(&mut self, window: &mut Window, cancel: &Cancel) -> Result<()> {
        let padding = Padding::new(self.style, window.row_len());
        self.placed += window.drain(|slot| {
            let (sequence, documents, is_padding) = match slot {
                Slot::Piece { piece, starts_document } => (piece, starts_document.into(), false),
                Slot::Padding(len) => (padding.first(len), 0, true),
            };
            self.window_tokens += sequence.len() as u64;
            if self.window_tokens > self.discard {
                self.writer.write(sequence, documents, is_padding)?;
            }
            if self.writer.tokens() >= self.style.shard_tokens {
                self.close()?;
            }
            cancel.check()
        })?;
        self.window_tokens = 0;
        self.discard = 0;
        Ok(())
    }

    fn close(&mut self) -> Result<()> {
        let Some(closed) = self.writer.close()? else { return Ok(()) };
        self.forget_marks();
        let checkpoint = Checkpoint {
            mark: self.marks[0].clone(),
            placed: self.placed,
            window_tokens: self.window_tokens,
        };
        let skipped = self.skipped[self.recorded_skips..checkpoint.mark.skips].to_vec();
        self.recorded_skips = checkpoint.mark.skips;
        self.committer.commit(
            closed.files,
            Entry { split: self.split as usize, shard: closed.shard, checkpoint, skipped },
        )
    }
}
