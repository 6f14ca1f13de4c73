//! The character n-grams of many words at once, in loops that vectors can run and that rarely branch.
//!
//! [`Ngrams::of_chars`] gives the same rows for one word, and is easier to read.

use super::ngrams::{FNV_START, Ngrams, continues_char, with_byte};

#[derive(Default)]
pub(super) struct CharBatch {
    /// Each word in `<` and `>`, and a zero after it. No word holds a zero.
    text: Vec<u8>,
    words: usize,
    /// The same after a first zero, with each character's bytes in one number.
    chars: Vec<u32>,
    /// Of the n-gram that starts at each character, as it grows.
    hashes: Vec<u32>,
    /// Zero once that n-gram has passed its word's end.
    is_inside: Vec<u32>,
    /// For each length of n-gram, the bucket at each start.
    buckets: Vec<u32>,
    rows: Vec<u32>,
    /// Where each word's rows start, and the last one's end.
    bounds: Vec<usize>,
}

impl CharBatch {
    pub fn clear(&mut self) {
        self.text.clear();
        self.words = 0;
    }

    #[inline(always)]
    pub fn push(&mut self, word: &[u8]) {
        self.text.push(b'<');
        self.text.extend_from_slice(word);
        self.text.extend_from_slice(b">\0");
        self.words += 1;
    }

    /// After this, [`Self::rows_of`] answers.
    #[inline(always)]
    pub fn work_out(&mut self, ngrams: &Ngrams) {
        let starts = self.decode(*ngrams.char_lengths.end());
        self.find_buckets(starts, ngrams);
        let none = ngrams.no_bucket();
        let count = match &ngrams.pruned {
            Some(pruned) => self.collect(starts, |bucket| pruned.is_kept(bucket)),
            None => self.collect(starts, |bucket| bucket != none),
        };
        ngrams.to_rows(&mut self.rows[..count]);
    }

    /// For the word that was pushed as this number.
    #[inline(always)]
    pub fn rows_of(&self, word: usize) -> &[u32] {
        &self.rows[self.bounds[word]..self.bounds[word + 1]]
    }

    /// Gives the number of characters. So many zeros follow them.
    #[inline(always)]
    fn decode(&mut self, zeros: usize) -> usize {
        let chars = at_least(&mut self.chars, 1 + self.text.len() + zeros);
        let mut count = 0;
        let mut packed = 0;
        for &byte in &self.text {
            let is_first = !continues_char(byte);
            packed = std::hint::select_unpredictable(is_first, 0, packed << 8) | u32::from(byte);
            count += usize::from(is_first);
            chars[count] = packed;
        }
        chars[count + 1..][..zeros].fill(0);
        count
    }

    #[inline(always)]
    fn find_buckets(&mut self, starts: usize, ngrams: &Ngrams) {
        let none = ngrams.no_bucket();
        let divisor = ngrams.buckets;
        let hashes = at_least(&mut self.hashes, starts);
        let is_inside = at_least(&mut self.is_inside, starts);
        hashes.fill(FNV_START);
        is_inside.fill(u32::MAX);
        self.buckets.clear();
        for len in 1..*ngrams.char_lengths.end() + 1 {
            let lasts = &self.chars[len..][..starts];
            for ((hash, is_inside), &last) in hashes.iter_mut().zip(&mut *is_inside).zip(lasts) {
                *hash = with_char(*hash, last);
                *is_inside = last.min(*is_inside);
            }
            if len < *ngrams.char_lengths.start() {
                continue;
            }
            let bucket_of = |(&hash, &is_inside): (&u32, &u32)| {
                let bucket = divisor.narrow_remainder(hash);
                if is_inside == 0 { none } else { bucket }
            };
            self.buckets.extend(hashes.iter().zip(&*is_inside).map(bucket_of));
            if len == 1 {
                // A mark alone is no n-gram.
                for (bucket, around) in self.buckets.iter_mut().zip(self.chars.windows(3)) {
                    *bucket = if around[0].min(around[2]) == 0 { none } else { *bucket };
                }
            }
        }
    }

    /// Puts the wanted buckets in fastText's order, by start and then by length. Gives their number.
    #[inline(always)]
    fn collect(&mut self, starts: usize, is_wanted: impl Fn(u32) -> bool) -> usize {
        let buckets = &self.buckets[..];
        let rows = at_least(&mut self.rows, buckets.len());
        let bounds = at_least(&mut self.bounds, self.words + 1);
        let chars = &self.chars[1..][..starts];
        let mut count = 0;
        let mut word = 0;
        for first in (0..starts).step_by(64) {
            let stretch = first..starts.min(first + 64);
            // Of a pruned model's starts, few have a row or end a word. These loops store nothing.
            let mut busy = bits_of(&chars[stretch.clone()], |char| char == 0);
            for of_length in buckets.chunks(starts) {
                busy |= bits_of(&of_length[stretch.clone()], &is_wanted);
            }
            while busy != 0 {
                let start = first + busy.trailing_zeros() as usize;
                busy &= busy - 1;
                // Everything is written, and only what is wanted is counted.
                let mut place = start;
                while let Some(&bucket) = buckets.get(place) {
                    rows[count] = bucket;
                    count += usize::from(is_wanted(bucket));
                    place += starts;
                }
                bounds[word + 1] = count;
                word += usize::from(chars[start] == 0);
            }
        }
        count
    }
}

/// For up to 64 values.
#[inline(always)]
fn bits_of(values: &[u32], is_set: impl Fn(u32) -> bool) -> u64 {
    values.iter().rfold(0, |bits, &value| 2 * bits + u64::from(is_set(value)))
}

#[inline(always)]
fn with_char(mut hash: u32, packed: u32) -> u32 {
    for shift in [24, 16, 8] {
        let longer = with_byte(hash, (packed >> shift) as u8);
        hash = if packed >> shift == 0 { hash } else { longer };
    }
    with_byte(hash, packed as u8)
}

/// The start of a buffer that only grows, and so is not cleared for each batch.
#[inline(always)]
fn at_least<T: Copy + Default>(buffer: &mut Vec<T>, len: usize) -> &mut [T] {
    if buffer.len() < len {
        buffer.resize(len, T::default());
    }
    &mut buffer[..len]
}
