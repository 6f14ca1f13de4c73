//! What the kernels share: a stretch's cuts, and the walk that finds them.

use super::block::{BLOCK, Block, Kernel};
use super::pattern::{Digits, Grammar, Pattern};
use super::rules::{Rule, Rules, Window};

/// The most bytes that one call of `Cutter::cut` covers.
pub(in crate::tokenize) const STRETCH: usize = 32 * BLOCK;

/// Offsets within a stretch. Kernels write whole vectors, so there is room to spare.
pub(in crate::tokenize) type Cuts = [u16; STRETCH + 2 * BLOCK];

/// # Safety
/// The CPU must have `K`'s instructions.
#[inline(always)]
pub(super) unsafe fn cut_by_rules<K: Kernel>(
    rules: &Rules,
    text: &[u8],
    start: usize,
    cuts: &mut Cuts,
) -> usize {
    // With the pattern a constant, most of its rule folds away. These two stand for the usual ones.
    const GPT2: Pattern = Pattern { grammar: Grammar::Gpt2, digits: Digits::None };
    const LATER: Pattern = Pattern { grammar: Grammar::Qwen35, digits: Digits::None };
    // SAFETY: passed on from the caller.
    unsafe {
        match rules {
            Rules::Pattern(GPT2) => cut::<K, _>(&GPT2, text, start, cuts),
            Rules::Pattern(Pattern {
                grammar: Grammar::Cl100k { .. } | Grammar::O200k { .. } | Grammar::Qwen35,
                digits: Digits::None,
            }) => cut::<K, _>(&LATER, text, start, cuts),
            Rules::Pattern(pattern) => cut::<K, _>(pattern, text, start, cuts),
            Rules::Bert(bert) => cut::<K, _>(bert, text, start, cuts),
            Rules::Joins(joins) => cut::<K, _>(&**joins, text, start, cuts),
        }
    }
}

/// # Safety
/// The CPU must have `K`'s instructions.
#[inline(always)]
unsafe fn cut<K: Kernel, R: Rule>(rule: &R, text: &[u8], start: usize, cuts: &mut Cuts) -> usize {
    let end = text.len().min(start + STRETCH);
    let mut before = match start {
        0 => Block::default(),
        // SAFETY: passed on from the caller.
        _ => unsafe { load::<K, R>(rule, text, start - BLOCK) },
    };
    // SAFETY: passed on from the caller.
    let mut here = unsafe { load::<K, R>(rule, text, start) };
    // In a loop of their own, so that no block's loads wait for where the last one's cuts go.
    let mut all_starts = [0; STRETCH / BLOCK];
    for (at, starts) in (start..end).step_by(BLOCK).zip(&mut all_starts) {
        // SAFETY: passed on from the caller.
        let after = unsafe { load::<K, R>(rule, text, at + BLOCK) };
        *starts = rule.starts(&Window { before, here, after }) & here.text & !u64::from(at == 0);
        before = here;
        here = after;
    }
    let mut count = 0;
    for (at, &starts) in (0..end - start).step_by(BLOCK).zip(&all_starts) {
        let room = cuts[count..].first_chunk_mut().expect("a block adds at most 64 cuts");
        // SAFETY: passed on from the caller.
        unsafe { K::positions(starts, at as u16, room) };
        count += starts.count_ones() as usize;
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
    if block.high == 0 {
        block
    } else {
        block.with(rule.classify_wide(block.high & !block.inner, text, at))
    }
}
