//! Words that are looked up together, so that they wait for memory together.
//!
//! The loops here are the plain twins of those in `avx512`.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::key::{Key, LONGEST_SHORT};
use super::table::{Table, Value};
use crate::runtime::prefetch;
use crate::tokenize::model::Id;

/// Their cache lines should stay in L1. Half as many were slower, and twice as many no faster.
pub(super) const GROUP: usize = 512;
/// The words in the widest vector.
pub(super) const WIDTH: usize = 4;

/// Words that follow each other, with a key's worth of readable bytes from the start of each.
#[derive(Clone, Copy)]
pub(super) struct Run<'a> {
    text: &'a [u8],
    /// Where each word starts, where the last one ends, and `WIDTH` more that do not fall.
    edges: &'a [u16],
}

impl<'a> Run<'a> {
    /// # Safety
    /// `edges` must not fall.
    #[inline(always)]
    pub unsafe fn new(text: &'a [u8], edges: &'a [u16]) -> Self {
        assert!((WIDTH + 1..=WIDTH + 1 + GROUP).contains(&edges.len()));
        assert!(usize::from(edges[edges.len() - 1]) + LONGEST_SHORT < text.len());
        Self { text, edges }
    }

    #[inline(always)]
    pub fn words(self) -> usize {
        self.edges.len() - 1 - WIDTH
    }

    #[inline(always)]
    pub fn edges(self) -> &'a [u16] {
        self.edges
    }

    /// A word's first bytes, and whatever follows them.
    ///
    /// # Safety
    /// `word` must be below `words() + WIDTH`.
    #[inline(always)]
    pub unsafe fn bytes<B: bytemuck::Pod>(self, word: usize) -> B {
        const { assert!(size_of::<B>() == size_of::<Key>()) };
        // SAFETY: the edge is there, and is at most the last, which `new` has checked.
        unsafe {
            let start = usize::from(*self.edges.get_unchecked(word));
            self.text.as_ptr().add(start).cast::<B>().read_unaligned()
        }
    }
}

#[repr(C, align(64))]
pub(super) struct Group {
    pub keys: [Key; GROUP],
    /// Of each key's line. Once the table has grown, they lead to wrong lines, which is only a miss.
    pub offsets: [u32; GROUP],
}

impl Group {
    pub fn new() -> Box<Self> {
        Box::new(Self { keys: [Key::default(); _], offsets: [0; _] })
    }

    /// Prefetches each word's line too.
    #[inline(always)]
    pub fn make_keys(&mut self, run: Run, table: Table) {
        let ends = &run.edges()[1..=run.words()];
        let mut start = run.edges()[0];
        for (word, ((key, offset), &end)) in
            self.keys.iter_mut().zip(&mut self.offsets).zip(ends).enumerate()
        {
            // SAFETY: it is one of the run's words.
            let own = Key::first_of(unsafe { run.bytes(word) }, (end - start).into());
            let place = table.offset(own);
            (*key, *offset) = (own, place);
            prefetch(table.line_at(place));
            start = end;
        }
    }

    /// Appends the ids of `words` up to one that is missing or not accepted, and returns its number.
    #[inline(always)]
    pub fn copy_hits<T: Id>(
        &self,
        words: Range<usize>,
        table: Table,
        out: &mut Vec<T>,
        mut accept: impl FnMut(&[T]) -> bool,
    ) -> usize {
        out.reserve(words.len() * size_of::<Value>() / size_of::<T>());
        let (start, mut len) = (out.as_mut_ptr(), out.len());
        let mut word = words.start;
        for (key, &offset) in self.keys[words.clone()].iter().zip(&self.offsets[words]) {
            let [newer, older] = table.line_at(offset);
            // Without a branch: which of the two it is cannot be predicted. A wrong choice is only a miss.
            let slot = select_unpredictable(older.key.0[0] == key.0[0], older, newer);
            if slot.key.0[0] != key.0[0] || slot.key.0[1] != key.0[1] || !accept(slot.value.ids()) {
                break;
            }
            // SAFETY: `reserve` made room for a whole value per word, and `len` grows by less.
            unsafe { start.add(len).cast::<Value>().write_unaligned(slot.value) };
            len += slot.value.count();
            word += 1;
        }
        // SAFETY: the writes above initialised everything up to `len`.
        unsafe { out.set_len(len) };
        word
    }
}
