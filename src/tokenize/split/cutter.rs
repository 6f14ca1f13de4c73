//! Cuts a text into words with the widest kernel that the processor has.

use super::block::{BLOCK, Block, Kernel, Scalar};
use super::cuts::{Cuts, STRETCH, cut_by_rules, load};
#[cfg(target_arch = "aarch64")]
use super::neon;
use super::pattern::Pattern;
use super::rules::{Joins, Rule, Window};
#[cfg(target_arch = "x86_64")]
use super::{avx2, avx512};
use crate::runtime::Isa;

#[derive(Clone)]
pub(in crate::tokenize) enum Rules {
    /// Cuts between the matches of a split pattern. The text is UTF-8.
    Pattern(Pattern),
    /// Cuts that no piece of a vocabulary spans.
    Joins(Box<Joins>),
}

#[derive(Clone)]
pub(in crate::tokenize) struct Cutter {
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
pub(super) unsafe fn cut<K: Kernel, R: Rule>(
    rule: &R,
    text: &[u8],
    start: usize,
    cuts: &mut Cuts,
) -> usize {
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
        before = here;
        here = after;
    }
    cuts[count] = (end - start) as u16;
    count + usize::from(end == text.len())
}
