//! Cutting text into words, 64 bytes at a time.
//!
//! A cut is *safe* if both sides, tokenized alone, give the ids of the whole. The rules here find
//! only safe cuts, and nearly all of them. [`Pattern`] finds the rest, for words new to the cache.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod block;
mod class;
#[cfg(target_arch = "aarch64")]
mod neon;
mod pattern;
mod rules;
#[cfg(test)]
mod tests;

use block::{BLOCK, Block, Kernel, Scalar};
pub(super) use pattern::{Digits, Grammar, Pattern};
pub(super) use rules::Joins;
use rules::{Rule, Window};

use crate::runtime::Isa;

/// The most bytes that one call of [`Cutter::cut`] covers.
pub(super) const STRETCH: usize = 32 * BLOCK;

/// Offsets within a stretch. Kernels write whole vectors, so there is room to spare.
pub(super) type Cuts = [u16; STRETCH + 2 * BLOCK];

#[derive(Clone)]
pub(super) enum Rules {
    /// Cuts between the matches of a split pattern. The text is UTF-8.
    Pattern(Pattern),
    /// Cuts that no piece of a vocabulary spans.
    Joins(Box<Joins>),
}

#[derive(Clone)]
pub(super) struct Cutter {
    pub rules: Rules,
    pub isa: Isa,
}

impl Cutter {
    /// Writes where words end within the stretch that begins at `start`, a multiple of
    /// [`STRETCH`], and returns their number. The end of the text ends a word.
    pub fn cut(&self, text: &[u8], start: usize, cuts: &mut Cuts) -> usize {
        match self.isa {
            // SAFETY: the scalar kernel runs anywhere.
            Isa::Scalar => unsafe { cut_by_rules::<Scalar>(&self.rules, text, start, cuts) },
            #[cfg(target_arch = "x86_64")]
            // SAFETY: an `Isa` exists only where it was detected.
            Isa::Avx2 => unsafe { avx2::cut(&self.rules, text, start, cuts) },
            #[cfg(target_arch = "x86_64")]
            // SAFETY: as above.
            Isa::Avx512 => unsafe { avx512::cut(&self.rules, text, start, cuts) },
            #[cfg(target_arch = "aarch64")]
            // SAFETY: every aarch64 CPU has NEON.
            Isa::Neon => unsafe { cut_by_rules::<neon::Neon>(&self.rules, text, start, cuts) },
        }
    }
}

/// # Safety
/// The CPU must have `K`'s instructions.
#[inline(always)]
unsafe fn cut_by_rules<K: Kernel>(
    rules: &Rules,
    text: &[u8],
    start: usize,
    cuts: &mut Cuts,
) -> usize {
    // SAFETY: passed on from the caller.
    unsafe {
        match rules {
            Rules::Pattern(pattern) => cut::<K, _>(pattern, text, start, cuts),
            Rules::Joins(joins) => cut::<K, _>(&**joins, text, start, cuts),
        }
    }
}

/// # Safety
/// The CPU must have `K`'s instructions.
#[inline(always)]
unsafe fn cut<K: Kernel, R: Rule>(rule: &R, text: &[u8], start: usize, cuts: &mut Cuts) -> usize {
    let end = text.len().min(start + STRETCH);
    // SAFETY: passed on from the caller.
    let (mut before, mut here) = unsafe {
        let before =
            if start == 0 { Block::default() } else { load::<K, R>(rule, text, start - BLOCK) };
        (before, load::<K, R>(rule, text, start))
    };
    let mut count = 0;
    for at in (start..end).step_by(BLOCK) {
        // SAFETY: passed on from the caller.
        let after = unsafe { load::<K, R>(rule, text, at + BLOCK) };
        let starts = rule.starts(&Window { before, here, after }) & here.text & !u64::from(at == 0);
        let room = cuts[count..].first_chunk_mut().expect("a block adds at most 64 cuts");
        // SAFETY: passed on from the caller.
        unsafe { K::positions(starts, (at - start) as u16, room) };
        count += starts.count_ones() as usize;
        (before, here) = (here, after);
    }
    cuts[count] = (end - start) as u16;
    count + usize::from(end == text.len())
}

/// # Safety
/// The CPU must have `K`'s instructions.
#[inline(always)]
unsafe fn load<K: Kernel, R: Rule>(rule: &R, text: &[u8], at: usize) -> Block {
    let rest = text.get(at..).unwrap_or_default();
    let block = match rest.first_chunk() {
        // SAFETY: passed on from the caller.
        Some(bytes) => unsafe { K::classify(bytes) },
        None if rest.is_empty() => return Block::default(),
        None => {
            let mut padded = [0; BLOCK];
            padded[..rest.len()].copy_from_slice(rest);
            // SAFETY: passed on from the caller.
            Block { text: (1 << rest.len()) - 1, ..unsafe { K::classify(&padded) } }
        }
    };
    if block.high == 0 { block } else { rule.refine(block, text, at) }
}
