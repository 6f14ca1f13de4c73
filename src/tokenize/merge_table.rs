//! BPE's merges by their pairs, under a perfect hash.
//!
//! About half of all lookups fail, so a branch on that would be mispredicted, and this has none.
//! Entries are as narrow as the vocabulary allows, since the word cache competes for L2.

use std::cmp::Reverse;

use crate::runtime::random;

/// So many pairs share a pilot, on average.
const BUCKET: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Merge {
    pub left: u32,
    pub right: u32,
    pub rank: u32,
    pub merged: u32,
}

pub(super) struct MergeTable {
    /// An entry has its pair in its lowest bits, and its rank and result in its highest. An empty one is all ones.
    entries: Vec<u8>,
    entry_bytes: usize,
    symbol_bits: u32,
    rank_bits: u32,
    /// It stands for all symbols that no merge names.
    stranger: u32,
    hash: PerfectHash,
}

impl MergeTable {
    /// Of two merges of one pair, the later counts. The two highest numbers are no symbols of theirs.
    pub fn new(merges: &[Merge]) -> Self {
        let highest = |of: fn(&Merge) -> u32| merges.iter().map(of).max().unwrap_or(0);
        let stranger = highest(|merge| merge.left.max(merge.right).max(merge.merged)) + 1;
        let symbol_bits = (stranger + 1).ilog2() + 1;
        let rank_bits = highest(|merge| merge.rank).max(1).ilog2() + 1;
        let entry_bytes = (3 * symbol_bits + rank_bits).div_ceil(8).max(8) as usize;
        let pair = |merge: &Merge| u64::from(merge.left) << symbol_bits | u64::from(merge.right);
        let hash = PerfectHash::new(&Vec::from_iter(merges.iter().map(pair)));
        let mut entries = vec![u8::MAX; hash.places * entry_bytes];
        for merge in merges {
            let value = u128::from(merge.rank) << symbol_bits | u128::from(merge.merged);
            let entry = value << (8 * entry_bytes as u32 - symbol_bits - rank_bits)
                | u128::from(pair(merge));
            let place = hash.place(pair(merge)) * entry_bytes;
            entries[place..][..entry_bytes].copy_from_slice(&entry.to_le_bytes()[..entry_bytes]);
        }
        Self { entries, entry_bytes, symbol_bits, rank_bits, stranger, hash }
    }

    /// The pair at a place, with its rank and result.
    #[inline(always)]
    fn entry(&self, place: usize) -> (u64, [u32; 2]) {
        let entry = &self.entries[place * self.entry_bytes..][..self.entry_bytes];
        let pair = u64::from_le_bytes(*entry.first_chunk().expect("an entry has eight bytes"));
        let value = u64::from_le_bytes(*entry.last_chunk().expect("an entry has eight bytes"));
        let rank = value >> (64 - self.rank_bits);
        let merged = value << self.rank_bits >> (64 - self.symbol_bits);
        (pair & u64::MAX >> (64 - 2 * self.symbol_bits), [rank as u32, merged as u32])
    }

    /// Whether the two merge. If so, the rank and the result; if not, those of another pair.
    #[inline(always)]
    pub fn find(&self, left: u32, right: u32) -> (bool, [u32; 2]) {
        let known = |symbol: u32| u64::from(symbol.min(self.stranger));
        let pair = known(left) << self.symbol_bits | known(right);
        let (stored, value) = self.entry(self.hash.place(pair));
        (stored == pair, value)
    }

    #[inline(always)]
    pub fn get(&self, left: u32, right: u32) -> Option<[u32; 2]> {
        let (is_found, value) = self.find(left, right);
        is_found.then_some(value)
    }

    /// In no order.
    pub fn iter(&self) -> impl Iterator<Item = Merge> {
        let all = (0..self.hash.places).map(|place| {
            let (pair, [rank, merged]) = self.entry(place);
            let left = (pair >> self.symbol_bits) as u32;
            let right = (pair & ((1 << self.symbol_bits) - 1)) as u32;
            Merge { left, right, rank, merged }
        });
        all.filter(|merge| merge.left < self.stranger)
    }
}

/// Gives each of a set of keys a place of its own. A key's hash chooses a bucket, whose pilot was
/// found by trying which one sends all its keys to free places.
struct PerfectHash {
    seed: u64,
    pilots: Vec<u16>,
    places: usize,
}

impl PerfectHash {
    fn new(keys: &[u64]) -> Self {
        let mut hash = Self {
            seed: 0xD6E8_FEB8_6659_FD93,
            pilots: vec![0; keys.len() / BUCKET + 1],
            places: keys.len() * 9 / 8 + 1,
        };
        // The first seed nearly always does.
        while hash.find_pilots(keys).is_none() {
            hash.seed = random::hash(0, hash.seed);
        }
        hash
    }

    fn find_pilots(&mut self, keys: &[u64]) -> Option<()> {
        let mut hashes = Vec::from_iter(keys.iter().map(|&key| self.hash(key)));
        hashes.sort_unstable();
        hashes.dedup();
        let mut buckets =
            Vec::from_iter(hashes.chunk_by(|&a, &b| self.bucket(a) == self.bucket(b)));
        // The largest are the hardest to place.
        buckets.sort_by_key(|bucket| Reverse(bucket.len()));
        let mut is_taken = vec![false; self.places];
        for bucket in buckets {
            let pilot = (0..=u16::MAX).find(|&pilot| {
                let places = bucket.iter().map(|&hash| self.steered(hash, pilot));
                let free = places
                    .clone()
                    .take_while(|&place| !std::mem::replace(&mut is_taken[place], true))
                    .count();
                if free < bucket.len() {
                    places.take(free).for_each(|place| is_taken[place] = false);
                }
                free == bucket.len()
            })?;
            let number = self.bucket(bucket[0]);
            self.pilots[number] = pilot;
        }
        Some(())
    }

    /// No two keys have the same.
    #[inline(always)]
    fn hash(&self, key: u64) -> u64 {
        (key ^ key << 29).wrapping_mul(self.seed | 1)
    }

    #[inline(always)]
    fn bucket(&self, hash: u64) -> usize {
        random::scaled(hash, self.pilots.len() as u64) as usize
    }

    #[inline(always)]
    fn steered(&self, hash: u64, pilot: u16) -> usize {
        let steered = hash.wrapping_mul(0x9E37_79B9_0000_7C15 | u64::from(pilot) << 16);
        random::scaled(steered, self.places as u64) as usize
    }

    /// A key outside the set gets any place.
    #[inline(always)]
    fn place(&self, key: u64) -> usize {
        let hash = self.hash(key);
        self.steered(hash, self.pilots[self.bucket(hash)])
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;
    use crate::runtime::random::Random;

    #[test]
    fn answers_like_a_map_at_every_width() {
        let mut random = Random::new(8);
        for round in 0..400 {
            let count = if round == 0 { 300_000 } else { random.below(1 << (round % 11)) };
            let symbols = u64::from(u32::MAX - 1) >> (round % 30);
            let ranks = 1 << random.below(25);
            let mut symbol = || {
                let any = random.below(symbols);
                random.pick(&[any, any, any, 0, symbols - 1, symbols - 2]) as u32
            };
            let mut merges = Vec::from_iter((0..count).map(|_| Merge {
                left: symbol(),
                right: symbol(),
                rank: 0,
                merged: symbol(),
            }));
            let others = Vec::from_iter((0..6).map(|_| symbol()).chain([symbols as u32, u32::MAX]));
            merges.iter_mut().for_each(|merge| merge.rank = random.below(ranks) as u32);
            let map: HashMap<_, _> =
                merges.iter().map(|merge| ((merge.left, merge.right), *merge)).collect();
            let table = MergeTable::new(&merges);
            let other_pairs =
                others.iter().flat_map(|&left| others.iter().map(move |&right| (left, right)));
            for pair in map.keys().copied().chain(other_pairs) {
                let expected = map.get(&pair).map(|merge| [merge.rank, merge.merged]);
                assert_eq!(table.get(pair.0, pair.1), expected, "{pair:?}");
            }
            assert_eq!(table.iter().count(), map.len());
            assert!(table.iter().all(|merge| map[&(merge.left, merge.right)] == merge));
        }
    }
}
