//! Seeded randomness. Stored orders and splits depend on it, so it never changes.

const GOLDEN: u64 = 0x9E37_79B9_7F4A_7C15;

/// SplitMix64's finaliser.
fn mix(mut x: u64) -> u64 {
    x = (x ^ (x >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    x = (x ^ (x >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    x ^ (x >> 31)
}

/// A uniform hash of a position. For one seed, no two positions share a value.
pub(crate) fn hash(seed: u64, position: u64) -> u64 {
    mix(mix(seed.wrapping_add(GOLDEN)).wrapping_add(position.wrapping_mul(GOLDEN)))
}

/// A number below `limit`, in proportion to `hash`.
#[inline(always)]
pub(crate) fn scaled(hash: u64, limit: u64) -> u64 {
    ((u128::from(hash) * u128::from(limit)) >> 64) as u64
}

/// A keyed bijection of `0..len` that takes no memory: a Feistel network, walked until it lands in range.
#[derive(Clone, Copy)]
pub(crate) struct Permutation {
    len: u64,
    key: u64,
    half_bits: u32,
}

impl Permutation {
    const ROUNDS: u64 = 6;

    pub fn new(len: u64, seed: u64) -> Self {
        // Narrower halves would mix a few rows unevenly.
        Self {
            len,
            key: hash(seed, len),
            half_bits: (u64::BITS - len.saturating_sub(1).leading_zeros()).div_ceil(2).max(5),
        }
    }

    pub fn apply(self, index: u64) -> u64 {
        self.walk(index, |(left, right)| {
            (0..Self::ROUNDS).fold((left, right), |(left, right), round| {
                (right, left ^ self.round(round, right))
            })
        })
    }

    pub fn invert(self, value: u64) -> u64 {
        self.walk(value, |(left, right)| {
            (0..Self::ROUNDS)
                .rev()
                .fold((left, right), |(left, right), round| (right ^ self.round(round, left), left))
        })
    }

    fn round(self, round: u64, half: u64) -> u64 {
        mix(self.key.wrapping_add((half << 3 | round).wrapping_mul(GOLDEN)))
            >> (64 - self.half_bits)
    }

    fn walk(self, mut value: u64, step: impl Fn((u64, u64)) -> (u64, u64)) -> u64 {
        loop {
            let (left, right) =
                step((value >> self.half_bits, value & ((1 << self.half_bits) - 1)));
            value = left << self.half_bits | right;
            if value < self.len {
                return value;
            }
        }
    }
}

/// The numbers below `len` in a uniform order.
pub(crate) fn shuffled(len: usize, seed: u64) -> Vec<usize> {
    let mut order: Vec<usize> = (0..len).collect();
    for last in (1..len).rev() {
        order.swap(last, scaled(hash(seed, last as u64), last as u64 + 1) as usize);
    }
    order
}

/// Chooses the rows that are set apart for validation.
#[derive(Clone, Copy)]
pub(crate) struct Holdout {
    pub seed: u64,
    pub share: f64,
}

impl Holdout {
    pub fn takes(self, row_id: u64) -> bool {
        // Its own stream, so that it is independent of a shuffle with the same seed.
        let draw = hash(self.seed ^ u64::from_be_bytes(*b"holdout\0"), row_id) >> 11;
        (draw as f64) < self.share * (1u64 << 53) as f64
    }
}

/// A stream of random numbers for property tests.
#[cfg(test)]
pub(crate) struct Random {
    seed: u64,
    drawn: u64,
}

#[cfg(test)]
impl Random {
    pub fn new(seed: u64) -> Self {
        Self { seed, drawn: 0 }
    }

    pub fn below(&mut self, limit: u64) -> u64 {
        self.drawn += 1;
        hash(self.seed, self.drawn) % limit
    }

    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len() as u64) as usize]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_permutation_has_each_value_once() {
        for len in [1, 2, 5, 1024, 1025, 5000] {
            let permutation = Permutation::new(len, 7);
            let mut values: Vec<u64> = (0..len).map(|index| permutation.apply(index)).collect();
            assert!((0..len).eq(values.iter().map(|&value| permutation.invert(value))));
            values.sort_unstable();
            assert!((0..len).eq(values));
        }
    }

    #[test]
    fn values_are_pinned() {
        // The first output of SplitMix64 from seed 0.
        assert_eq!(mix(GOLDEN), 0xE220_A839_7B1D_CDAF);
        let holdout = Holdout { seed: 0, share: 0.1 };
        let taken: Vec<u64> = (0..60).filter(|&row| holdout.takes(row)).collect();
        assert_eq!(taken, [6, 8, 13, 30]);
    }
}
