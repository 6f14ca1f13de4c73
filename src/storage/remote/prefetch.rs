//! Ranges of a remote file that will be read: merged, cut into pieces, and fetched ahead at once.

use std::ops::Range;
use std::sync::Mutex;

use bytes::Bytes;

use super::reactor::Pending;
use super::store::Object;
use crate::error::Result;
use crate::runtime::{Buffers, lock};

/// Reading a gap this long costs less than another request.
const MERGED_GAP: u64 = 128 << 10;
const PIECE_BYTES: u64 = 8 << 20;
const FIRST_BYTES: u64 = 32 << 20;
const PIECES_AHEAD: usize = 3;

pub(in crate::storage) struct Prefetch {
    object: Object,
    version: String,
    buffers: Buffers,
    /// Sorted and disjoint.
    pieces: Vec<Piece>,
}

struct Piece {
    range: Range<u64>,
    /// Whether it starts inside a wanted range, whose reader comes from the piece before.
    is_continuation: bool,
    state: Mutex<State>,
}

#[derive(Default)]
enum State {
    #[default]
    Idle,
    Started(Pending<Bytes>),
    Ready(Bytes),
}

impl Prefetch {
    /// Each range is to be read from its start to its end. Other bytes can be read too, by a request each.
    pub fn start(
        object: &Object,
        version: &str,
        mut wanted: Vec<Range<u64>>,
        buffers: &Buffers,
    ) -> Result<Self> {
        wanted.sort_by_key(|range| range.start);
        let mut pieces: Vec<Piece> = Vec::new();
        for Range { start, end } in wanted {
            let start = pieces.last().map_or(start, |last| start.max(last.range.end));
            match pieces.last_mut() {
                _ if start >= end => {}
                Some(last)
                    if start - last.range.end <= MERGED_GAP
                        && end - last.range.start <= PIECE_BYTES =>
                {
                    last.range.end = end
                }
                _ => pieces.extend((start..end).step_by(PIECE_BYTES as usize).map(|at| Piece {
                    range: at..end.min(at + PIECE_BYTES),
                    is_continuation: at > start,
                    state: Mutex::default(),
                })),
            }
        }
        let prefetch = Self {
            object: object.clone(),
            version: version.into(),
            buffers: buffers.clone(),
            pieces,
        };
        let mut started = 0;
        for piece in &prefetch.pieces {
            if started < FIRST_BYTES {
                prefetch.begin(piece, &mut lock(&piece.state))?;
                started += piece.range.end - piece.range.start;
            }
        }
        Ok(prefetch)
    }

    /// What fetching these ranges holds at first.
    pub fn first_bytes(&self) -> u64 {
        self.pieces
            .iter()
            .map(|piece| piece.range.end - piece.range.start)
            .sum::<u64>()
            .min(FIRST_BYTES)
    }

    fn request(&self, range: &Range<u64>) -> Result<Pending<Bytes>> {
        self.object.fetch(
            range.start,
            &self.version,
            self.buffers.take((range.end - range.start) as usize)?,
        )
    }

    fn begin(&self, piece: &Piece, state: &mut State) -> Result<()> {
        if let State::Idle = state {
            *state = State::Started(self.request(&piece.range)?);
        }
        Ok(())
    }

    /// Whether [`Self::read_some`] gives all of it.
    pub fn is_one_piece(&self, range: &Range<u64>) -> bool {
        match self.pieces.get(self.pieces.partition_point(|piece| piece.range.end <= range.start)) {
            Some(piece) if piece.range.start <= range.start => range.end <= piece.range.end,
            next => next.is_none_or(|piece| range.end <= piece.range.start),
        }
    }

    /// The first bytes of `range`: at least one, and as many as one piece has.
    pub fn read_some(&self, range: Range<u64>) -> Result<Bytes> {
        let index = self.pieces.partition_point(|piece| piece.range.end <= range.start);
        let Some(piece) = self.pieces.get(index).filter(|piece| piece.range.start <= range.start)
        else {
            let next = self.pieces.get(index).map_or(range.end, |piece| piece.range.start);
            return self.request(&(range.start..range.end.min(next)))?.wait();
        };
        let mut state = lock(&piece.state);
        self.begin(piece, &mut state)?;
        if let State::Started(_) = &*state {
            drop(state);
            for next in self.pieces[index + 1..]
                .iter()
                .take(PIECES_AHEAD)
                .take_while(|next| next.is_continuation)
            {
                self.begin(next, &mut lock(&next.state))?;
            }
            // The piece just before may still be needed, since a header's reader looks ahead.
            if index >= 2 && piece.is_continuation && self.pieces[index - 1].is_continuation {
                *lock(&self.pieces[index - 2].state) = State::Idle;
            }
            state = lock(&piece.state);
            self.begin(piece, &mut state)?;
        }
        let bytes = match std::mem::take(&mut *state) {
            State::Started(pending) => pending.wait()?,
            State::Ready(bytes) => bytes,
            State::Idle => unreachable!("it was begun above"),
        };
        *state = State::Ready(bytes.clone());
        let within = |offset: u64| (offset.min(piece.range.end) - piece.range.start) as usize;
        Ok(bytes.slice(within(range.start)..within(range.end)))
    }
}
