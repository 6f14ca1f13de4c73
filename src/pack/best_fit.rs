//! Best-fit decreasing: fills rows with whole pieces, a window of rows at a time.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;

use crate::error::Result;

const WINDOW_ROWS: usize = 4096;

/// Pieces that wait for their rows. None is longer than a row.
pub(super) struct Window<T> {
    row_len: usize,
    ids: Vec<T>,
    pieces: Vec<Piece>,
}

struct Piece {
    ids: Range<usize>,
    starts_document: bool,
}

pub(super) enum Slot<'a, T> {
    Piece { ids: &'a [T], starts_document: bool },
    Padding(usize),
}

impl<T: Copy> Window<T> {
    pub fn new(row_len: usize) -> Self {
        Self { row_len, ids: Vec::new(), pieces: Vec::new() }
    }

    pub fn row_len(&self) -> usize {
        self.row_len
    }

    pub fn is_empty(&self) -> bool {
        self.pieces.is_empty()
    }

    pub fn has_room(&self, len: usize) -> bool {
        self.ids.len() + len <= WINDOW_ROWS * self.row_len
    }

    pub fn push(&mut self, ids: &[T], starts_document: bool) {
        self.pieces
            .push(Piece { ids: self.ids.len()..self.ids.len() + ids.len(), starts_document });
        self.ids.extend_from_slice(ids);
    }

    /// Hands out the rows of as many of the first pieces as fit a window. Returns their tokens.
    pub fn drain(&mut self, mut emit: impl FnMut(Slot<T>) -> Result<()>) -> Result<u64> {
        let (count, rows) = self.longest_prefix();
        for row in rows {
            let mut free = self.row_len;
            for piece in row.into_iter().map(|piece| &self.pieces[piece]) {
                free -= piece.ids.len();
                emit(Slot::Piece {
                    ids: &self.ids[piece.ids.clone()],
                    starts_document: piece.starts_document,
                })?;
            }
            if free > 0 {
                emit(Slot::Padding(free))?;
            }
        }
        let tokens = self.pieces[count - 1].ids.end;
        self.ids.drain(..tokens);
        self.pieces.drain(..count);
        self.pieces
            .iter_mut()
            .for_each(|piece| piece.ids = piece.ids.start - tokens..piece.ids.end - tokens);
        Ok(tokens as u64)
    }

    fn longest_prefix(&self) -> (usize, Vec<Vec<usize>>) {
        let mut order: Vec<usize> = (0..self.pieces.len()).collect();
        order.sort_by_key(|&piece| Reverse(self.pieces[piece].ids.len()));
        let fit = |count: usize| self.fit(order.iter().copied().filter(|&piece| piece < count));
        // Mostly all of them fit, or nearly all: so search from the end, in growing steps.
        let (mut too_many, mut step) = (self.pieces.len() + 1, 1);
        let mut best = loop {
            let count = too_many.saturating_sub(step).max(1);
            match fit(count) {
                Some(rows) => break (count, rows),
                None => (too_many, step) = (count, step * 16),
            }
        };
        while best.0 + 1 < too_many {
            let count = best.0.midpoint(too_many);
            match fit(count) {
                Some(rows) => best = (count, rows),
                None => too_many = count,
            }
        }
        best
    }

    /// Puts each piece into the fullest row that has room for it. `None` if a window is too small.
    fn fit(&self, pieces: impl Iterator<Item = usize>) -> Option<Vec<Vec<usize>>> {
        let (mut rows, mut by_room) = (Vec::<Vec<usize>>::new(), BTreeSet::new());
        for piece in pieces {
            let len = self.pieces[piece].ids.len();
            let (room, row) =
                by_room.range((len, 0)..).next().copied().unwrap_or((self.row_len, rows.len()));
            if row == rows.len() {
                rows.push((row < WINDOW_ROWS).then(Vec::new)?);
            }
            by_room.remove(&(room, row));
            by_room.extend((room > len).then_some((room - len, row)));
            rows[row].push(piece);
        }
        Some(rows)
    }
}
