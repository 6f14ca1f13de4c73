//! Byte-pair merging: always the pair of lowest rank, the leftmost on ties.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::hint::select_unpredictable;

use super::merge_table::{Merge, MergeTable};
use super::spellings::Spellings;
use crate::error::Result;
use crate::runtime::Cancel;

/// Words of fewer than this many symbols are merged by scanning.
const SHORT: usize = 64;
/// Longer words are merged this many symbols at a time, which keeps the time linear.
const WINDOW: usize = 512;
/// A candidate's key is its rank and position, as the bits of a float: every processor has a vector
/// minimum for those. This keeps it from being subnormal, which a host may take for zero.
const KEY_BIAS: u32 = f32::MIN_POSITIVE.to_bits();
const NO_MERGE: u32 = f32::INFINITY.to_bits();

/// For each pair of symbols: its rank, and the symbol that it becomes.
pub(super) struct Merges(MergeTable);

impl Merges {
    /// A rank and a position share a key.
    pub const MOST: usize = 1 << 24;

    /// Of two merges of one pair, the later counts.
    pub fn new(merges: &[Merge]) -> Self {
        Self(MergeTable::new(merges))
    }

    /// Any two tokens that spell a third merge, and its id is the rank.
    pub fn of_ranks(tokens: &Spellings) -> Self {
        let mut found = Vec::new();
        for (id, token) in tokens.iter() {
            for (left, right) in (1..token.len()).map(|at| token.split_at(at)) {
                if let Some(right) = tokens.id_of(right)
                    && let Some(left) = tokens.id_of(left)
                {
                    found.push(Merge { left, right, rank: id, merged: id });
                }
            }
        }
        Self::new(&found)
    }

    /// The rank of a merge, and the symbol that it makes.
    pub fn get(&self, left: u32, right: u32) -> Option<[u32; 2]> {
        self.0.get(left, right)
    }

    /// In no order.
    pub fn iter(&self) -> impl Iterator<Item = Merge> {
        self.0.iter()
    }

    /// Merges `symbols` in place.
    #[inline]
    pub fn apply(&self, symbols: &mut Vec<u32>, cancel: &Cancel) -> Result<()> {
        match symbols.len() {
            ..=1 => {}
            2..16 => self.by_scanning::<16>(symbols),
            16..32 => self.by_scanning::<32>(symbols),
            32..SHORT => self.by_scanning::<SHORT>(symbols),
            _ => *symbols = self.by_windows(symbols, WINDOW, cancel)?,
        }
        Ok(())
    }

    /// The word has fewer than `N` symbols. The last place, which merges with nothing, is the neighbour of both its ends.
    fn by_scanning<const N: usize>(&self, word: &mut Vec<u32>) {
        let mut symbols = [u32::MAX; N];
        let mut keys = [NO_MERGE; N];
        let mut merged = [0; N];
        let candidate = |at: usize, left, right| {
            let (is_found, [rank, merged]) = self.0.find(left, right);
            let key = KEY_BIAS + rank * SHORT as u32 + at as u32;
            (select_unpredictable(is_found, key, NO_MERGE), merged)
        };
        let mut best = NO_MERGE;
        symbols[0] = word[0];
        for (at, pair) in word.windows(2).enumerate() {
            symbols[at + 1] = pair[1];
            (keys[at], merged[at]) = candidate(at, pair[0], pair[1]);
            best = best.min(keys[at]);
        }
        let mut alive = u64::MAX >> (64 - word.len());
        while best != NO_MERGE {
            let at = best as usize % N;
            let earlier = alive & !(u64::MAX << at);
            let later = alive & (u64::MAX << 1 << at);
            let left = (earlier << 1 | 1).ilog2().wrapping_sub(1) as usize % N;
            let absorbed = later.trailing_zeros() as usize % N;
            let right = (later & (later - 1) | 1 << (N - 1)).trailing_zeros() as usize % N;
            let (before, own, after) = (symbols[left], merged[at], symbols[right]);
            alive &= !(1 << absorbed);
            symbols[at] = own;
            (keys[left], keys[at], keys[absorbed]) = (NO_MERGE, NO_MERGE, NO_MERGE);
            // This need not wait for the two lookups.
            let others = lowest(&keys.map(f32::from_bits)).to_bits();
            (keys[at], merged[at]) = candidate(at, own, after);
            (keys[left], merged[left]) = candidate(left, before, own);
            best = others.min(keys[at]).min(keys[left]);
        }
        let mut kept = 0;
        while alive != 0 {
            word[kept] = symbols[alive.trailing_zeros() as usize];
            kept += 1;
            alive &= alive - 1;
        }
        word.truncate(kept);
    }

    /// A token sequence is the merge of its text exactly if each two neighbours are the merge of
    /// theirs. So windows that overlap by one token, and agree on it, join to the exact result.
    fn by_windows(&self, symbols: &[u32], window: usize, cancel: &Cancel) -> Result<Vec<u32>> {
        let mut tokens = Vec::new();
        let mut widths = Vec::<u32>::new();
        let mut covered = 0;
        let mut overlap = 1;
        let mut reach = window;
        let mut heap = Heap::default();
        let mut last_window = &symbols[..0];
        while covered < symbols.len() {
            cancel.check()?;
            let kept = tokens.len().saturating_sub(overlap);
            let start = covered - widths[kept..].iter().map(|&width| width as usize).sum::<usize>();
            let end = symbols.len().min(covered + reach);
            // Long runs repeat their windows.
            if symbols[start..end] != *last_window {
                last_window = &symbols[start..end];
                heap.merge(&self.0, last_window);
            }
            if kept > 0 && heap.tokens().next() != Some((tokens[kept], widths[kept])) {
                overlap *= 2;
                reach *= 2;
                continue;
            }
            tokens.truncate(kept);
            widths.truncate(kept);
            for (token, width) in heap.tokens() {
                tokens.push(token);
                widths.push(width);
            }
            // The last tokens are the likeliest to change with what follows.
            covered = end;
            overlap = 3;
            reach = window;
        }
        Ok(tokens)
    }

    /// The two symbols whose merge is the last one for `symbols`, if all become one.
    pub fn last_pair(&self, symbols: &[u32]) -> Option<(u32, u32)> {
        let mut heap = Heap::default();
        let last = heap.merge(&self.0, symbols);
        last.filter(|_| heap.tokens().count() == 1)
    }
}

/// `N` is a multiple of 16.
#[inline(always)]
fn lowest<const N: usize>(keys: &[f32; N]) -> f32 {
    let lower = |a: f32, b: f32| if a < b { a } else { b };
    let lower_lanes =
        |a: [f32; 4], b: [f32; 4]| std::array::from_fn(|lane| lower(a[lane], b[lane]));
    let mut lanes = [f32::INFINITY; 4];
    for &[a, b, c, d] in keys.as_chunks::<4>().0.as_chunks().0 {
        lanes = lower_lanes(lower_lanes(lower_lanes(a, b), lower_lanes(c, d)), lanes);
    }
    lower(lower(lanes[0], lanes[2]), lower(lanes[1], lanes[3]))
}

/// Merging with a priority queue, over a linked list.
#[derive(Default)]
struct Heap {
    nodes: Vec<Node>,
    /// Rank, then position.
    queue: BinaryHeap<Reverse<u64>>,
}

#[derive(Clone, Copy)]
struct Node {
    symbol: u32,
    previous: u32,
    next: u32,
    /// The rank and result of merging with the next node.
    merge: Option<[u32; 2]>,
}

impl Heap {
    /// Returns the last pair that it merged.
    fn merge(&mut self, pairs: &MergeTable, symbols: &[u32]) -> Option<(u32, u32)> {
        self.nodes.clear();
        let node = |(at, &symbol): (u32, _)| Node {
            symbol,
            previous: at.wrapping_sub(1),
            next: at + 1,
            merge: None,
        };
        self.nodes.extend((0..).zip(symbols).map(node));
        for at in 0..symbols.len() {
            self.offer(pairs, at);
        }
        let mut last = None;
        while let Some(Reverse(key)) = self.queue.pop() {
            let at = key as u32 as usize;
            let node = self.nodes[at];
            let Some([_, merged]) = node.merge.filter(|merge| merge[0] == (key >> 32) as u32)
            else {
                continue;
            };
            let absorbed = &mut self.nodes[node.next as usize];
            last = Some((node.symbol, absorbed.symbol));
            absorbed.merge = None;
            let next = absorbed.next;
            self.nodes[at] = Node { symbol: merged, next, ..node };
            if let Some(after) = self.nodes.get_mut(next as usize) {
                after.previous = at as u32;
            }
            self.offer(pairs, at);
            if at > 0 {
                self.offer(pairs, node.previous as usize);
            }
        }
        last
    }

    #[inline]
    fn offer(&mut self, pairs: &MergeTable, at: usize) {
        let node = self.nodes[at];
        let merge =
            self.nodes.get(node.next as usize).and_then(|next| pairs.get(node.symbol, next.symbol));
        self.nodes[at].merge = merge;
        if let Some([rank, _]) = merge {
            self.queue.push(Reverse(u64::from(rank) << 32 | at as u64));
        }
    }

    /// Each token, and how many symbols it was made of.
    fn tokens(&self) -> impl Iterator<Item = (u32, u32)> {
        let mut at = 0;
        std::iter::from_fn(move || {
            let node = self.nodes.get(at as usize)?;
            Some((node.symbol, node.next - std::mem::replace(&mut at, node.next)))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::random::Random;

    fn by_definition(merges: &Merges, mut symbols: Vec<u32>) -> Vec<u32> {
        loop {
            let pairs = symbols.windows(2).enumerate();
            let candidates = pairs
                .filter_map(|(at, pair)| merges.0.get(pair[0], pair[1]).map(|m| (m[0], at, m[1])));
            let Some((_, at, merged)) = candidates.min() else { return symbols };
            symbols.splice(at..at + 2, [merged]);
        }
    }

    #[test]
    fn every_method_equals_the_definition() {
        let mut random = Random::new(5);
        let cancel = Cancel::new();
        for _ in 0..300 {
            // Ranks that tie, and that do not grow with the tokens, are the hard cases.
            let merges = Merges::new(&Vec::from_iter((3..33).map(|merged| {
                let mut part = || random.below(u64::from(merged).min(9)) as u32;
                Merge { left: part(), right: part(), rank: random.below(12) as u32, merged }
            })));
            for _ in 0..10 {
                let letters = 1 + random.below(3);
                let longest = random.pick(&[16, 64, 200]);
                let word: Vec<u32> =
                    (0..=random.below(longest)).map(|_| random.below(letters) as u32).collect();
                let expected = by_definition(&merges, word.clone());
                let window = 1 + random.below(12) as usize;
                assert_eq!(merges.by_windows(&word, window, &cancel).unwrap(), expected);
                let mut applied = word;
                merges.apply(&mut applied, &cancel).unwrap();
                assert_eq!(applied, expected);
            }
        }
    }
}
