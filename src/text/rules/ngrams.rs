//! How much of a text lies in repeated runs of n words, its n-grams.
//!
//! Exact counts take a table of n-grams for each n. Most texts are far from any limit, which two
//! quick passes can show: they give ceilings that the exact counts never pass.

use foldhash::{HashMap, HashSet};

use super::tables::{reset_map, reset_set};
use super::word::Word;

/// The n for which there are ceilings.
pub(super) const SHORTEST_TOP: usize = 2;
pub(super) const SHORTEST_REPEAT: usize = 5;
pub(super) type TopCeilings = [usize; 3];
pub(super) type RepeatCeilings = [usize; 6];

const BASE: u64 = 0x9E37_79B9_7F4A_7C15;
const MOST_COUNTERS: usize = 1 << 13;

#[derive(Default)]
pub(super) struct NGrams {
    /// How often each occurs, and where first.
    occurrences: HashMap<u64, (usize, usize)>,
    seen: HashSet<u64>,
    counters: Vec<u32>,
    filter: Vec<u64>,
    /// A bit for each 5-gram that the filter knew.
    repeats: Vec<u64>,
}

impl NGrams {
    /// The characters in all occurrences of the most frequent n-gram, with a space between its
    /// words. Of equally frequent ones the first counts.
    pub fn top(&mut self, words: &[Word], n: usize) -> usize {
        reset_map(&mut self.occurrences, words.len());
        let mut most = 0;
        let mut first_of_most = 0;
        for (start, hash) in hashes(words, n).enumerate() {
            let (count, first) = self.occurrences.entry(hash).or_insert((0, start));
            *count += 1;
            if *count > most || (*count == most && *first < first_of_most) {
                most = *count;
                first_of_most = *first;
            }
        }
        if most == 0 { 0 } else { most * (characters(&words[first_of_most..][..n]) + n - 1) }
    }

    /// The characters in n-grams that came before. The search goes on after the end of each.
    pub fn repeated(&mut self, words: &[Word], n: usize) -> usize {
        reset_set(&mut self.seen, words.len());
        let mut repeated = 0;
        let mut next = 0;
        for (start, hash) in hashes(words, n).enumerate() {
            if start >= next && !self.seen.insert(hash) {
                next = start + n;
                repeated += characters(&words[start..next]);
            }
        }
        repeated
    }

    /// For [`Self::top`]. An n-gram occurs no more often than its last two words, and pairs that
    /// share a counter only raise it.
    #[inline(always)]
    pub fn top_ceilings(&mut self, words: &[Word]) -> TopCeilings {
        let size = (2 * words.len()).next_power_of_two().min(MOST_COUNTERS);
        self.counters.clear();
        self.counters.resize(size, 0);
        let counters = &mut self.counters[..size];
        let mut ceilings = TopCeilings::default();
        // Of the n-grams that end at the word before, from n = 1.
        let mut lengths = [0; 3];
        let mut before = Word::default();
        for &word in words {
            let pair = (before.0.rotate_left(21) ^ word.0).wrapping_mul(BASE);
            let counter = &mut counters[(pair >> 48) as usize & (size - 1)];
            *counter += 1;
            let longer = lengths.map(|length| length + 1 + word.characters());
            for (ceiling, length) in ceilings.iter_mut().zip(longer) {
                *ceiling = (*ceiling).max(*counter as usize * length);
            }
            lengths = [word.characters(), longer[0], longer[1]];
            before = word;
        }
        ceilings
    }

    /// For [`Self::repeated`]. A repeated n-gram lies within a run of repeated 5-grams.
    #[inline(always)]
    pub fn repeat_ceilings(&mut self, words: &[Word]) -> RepeatCeilings {
        self.mark_repeats(words);
        let mut ceilings = RepeatCeilings::default();
        let mut run_start = None;
        let mut carry = 0;
        for (number, &marks) in self.repeats.iter().enumerate() {
            let mut changes = marks ^ (marks << 1 | carry);
            carry = marks >> 63;
            while changes != 0 {
                let at = 64 * number + changes.trailing_zeros() as usize;
                changes &= changes - 1;
                let Some(start) = run_start.take() else {
                    run_start = Some(at);
                    continue;
                };
                let covered = characters(&words[start..at + SHORTEST_REPEAT - 1]);
                for ceiling in ceilings.iter_mut().take(at - start) {
                    *ceiling += covered;
                }
            }
        }
        ceilings
    }

    /// By a Bloom filter, which may mark too many but never too few. The last bit stays clear.
    #[inline(always)]
    fn mark_repeats(&mut self, words: &[Word]) {
        let size = (words.len() / 3).next_power_of_two();
        self.filter.clear();
        self.filter.resize(size, 0);
        let filter = &mut self.filter[..size];
        self.repeats.clear();
        let mut all = hashes(words, SHORTEST_REPEAT);
        let mut some = [0; 64];
        loop {
            // Hashing has a loop of its own, so that its loads wait for no store to the filter.
            let count = some.iter_mut().zip(&mut all).map(|(place, hash)| *place = hash).count();
            let mut marks = 0;
            for (start, &hash) in some[..count].iter().enumerate() {
                let bits = 1 << (hash >> 58) | 1 << ((hash >> 52) & 63) | 1 << ((hash >> 46) & 63);
                let slot = &mut filter[(hash >> 20) as usize & (size - 1)];
                marks |= u64::from(*slot & bits == bits) << start;
                *slot |= bits;
            }
            self.repeats.push(marks);
            if count < some.len() {
                break;
            }
        }
    }
}

/// The hash of each n-gram, each made from the one before.
#[inline(always)]
fn hashes(words: &[Word], n: usize) -> impl Iterator<Item = u64> {
    // A product carries bits upwards only, so the word's hash must be at the bottom.
    let value = |word: &Word| word.0.rotate_left(32);
    let extended = move |hash: u64, word: &Word| hash.wrapping_add(value(word)).wrapping_mul(BASE);
    let first_weight = BASE.wrapping_pow(n as u32);
    let (head, tail) = words.split_at(words.len().min(n - 1));
    let mut partial = head.iter().fold(0, extended);
    words.iter().zip(tail).map(move |(first, last)| {
        let hash = extended(partial, last);
        partial = hash.wrapping_sub(value(first).wrapping_mul(first_weight));
        hash
    })
}

fn characters(words: &[Word]) -> usize {
    words.iter().map(|word| word.characters()).sum()
}
