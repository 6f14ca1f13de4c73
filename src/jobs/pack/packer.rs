//! Lays one split's documents into shards, and knows at each shard's end how to come back there.

use std::collections::VecDeque;

use super::best_fit::{Slot, Window};
use super::encode::Documents;
use super::journal::{Checkpoint, Committer, Entry, Mark, Progress};
use crate::error::Result;
use crate::runtime::{Cancel, Skip};
use crate::shards::{Shard, ShardWriter, Split, Style, Tail, Tally};
use crate::tokenize::Id;

pub(super) struct Packer<'a, T> {
    /// The tokens of all documents so far.
    taken: u64,
    tally: Tally,
    /// Tokens before this were packed by an earlier run.
    resume_at: u64,
    window: Option<Window<T>>,
    sink: Sink<'a>,
}

pub(super) struct Finished {
    pub shards: Vec<Shard>,
    pub tally: Tally,
    pub skipped: Vec<Skip>,
    pub dropped_tokens: u64,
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

impl<'a, T: Id> Packer<'a, T> {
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
        let tally = mark.tally.clone();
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
        Self {
            taken,
            tally,
            resume_at: placed,
            window: style.seq_len.map(|len| Window::new(len as usize)),
            sink,
        }
    }

    pub fn add(&mut self, documents: &Documents, cancel: &Cancel) -> Result<()> {
        self.sink.mark(Mark {
            cursor: documents.start,
            tokens: self.taken,
            tally: self.tally.clone(),
            skips: self.sink.skipped.len(),
        });
        self.tally.add(&documents.tally);
        self.sink.skipped.extend_from_slice(&documents.skipped);
        let ids: &[T] = bytemuck::cast_slice(&documents.ids);
        let mut start = 0;
        for &end in &documents.ends {
            let whole = &ids[start..end];
            start = end;
            let done = self.resume_at.saturating_sub(self.taken).min(whole.len() as u64) as usize;
            self.taken += whole.len() as u64;
            let Some(window) = &mut self.window else {
                self.sink.concatenate(&whole[done..], done == 0, cancel)?;
                continue;
            };
            for (number, piece) in whole[done..].chunks(window.row_len()).enumerate() {
                while !window.has_room(piece.len()) {
                    self.sink.place(window, cancel)?;
                }
                window.push(piece, done == 0 && number == 0);
            }
        }
        Ok(())
    }

    pub fn finish(self, cancel: &Cancel) -> Result<Finished> {
        let Self { mut window, mut sink, tally, .. } = self;
        while let Some(window) = window.as_mut().filter(|window| !window.is_empty()) {
            sink.place(window, cancel)?;
        }
        if sink.style.tail == Some(Tail::Pad) && sink.writer.tokens() > 0 {
            let padding = sink.padding::<T>(1 << 16);
            while let missing @ 1.. = sink.style.shard_tokens - sink.writer.tokens() {
                cancel.check()?;
                sink.writer.write(
                    bytemuck::cast_slice(&padding[..padding.len().min(missing as usize)]),
                    0,
                    true,
                )?;
            }
        }
        let dropped_tokens =
            if sink.style.tail == Some(Tail::Drop) { sink.writer.discard() } else { 0 };
        sink.close()?;
        Ok(Finished { shards: sink.shards, tally, skipped: sink.skipped, dropped_tokens })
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

    fn padding<T: Id>(&self, len: usize) -> Vec<T> {
        vec![T::narrow(self.style.padding.expect("a style that pads has a padding id")); len]
    }

    fn concatenate<T: Id>(
        &mut self,
        mut ids: &[T],
        mut starts_document: bool,
        cancel: &Cancel,
    ) -> Result<()> {
        let keeps_whole = self.style.layout.has_boundaries();
        let capacity = self.style.shard_tokens;
        if keeps_whole && self.writer.tokens() + ids.len() as u64 > capacity {
            self.close()?;
        }
        while !ids.is_empty() {
            let room = if keeps_whole {
                ids.len()
            } else {
                ids.len().min((capacity - self.writer.tokens()) as usize)
            };
            self.writer.write(bytemuck::cast_slice(&ids[..room]), starts_document.into(), false)?;
            ids = &ids[room..];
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
    fn place<T: Id>(&mut self, window: &mut Window<T>, cancel: &Cancel) -> Result<()> {
        let padding = self.padding::<T>(window.row_len());
        self.placed += window.drain(|slot| {
            let (ids, documents, is_padding) = match slot {
                Slot::Piece { ids, starts_document } => (ids, starts_document.into(), false),
                Slot::Padding(len) => (&padding[..len], 0, true),
            };
            self.window_tokens += ids.len() as u64;
            if self.window_tokens > self.discard {
                self.writer.write(bytemuck::cast_slice(ids), documents, is_padding)?;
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
        self.shards.push(closed.shard.clone());
        self.committer.commit(
            closed.files,
            Entry { split: self.split as usize, shard: closed.shard, checkpoint, skipped },
        )
    }
}
