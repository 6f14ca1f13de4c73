//! A word as 16 bytes, and its hash.

use bytemuck::{Pod, Zeroable};

pub(super) const LONGEST_SHORT: usize = 15;
/// One for each half of a key.
pub(super) const MULTIPLIERS: [u64; 2] = [0x9E37_79B9_7F4A_7C15, 0xD6E8_FEB8_6659_FD93];

/// A short word's bytes, with its length in the last one. Zero is an empty slot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Key(pub [u64; 2]);

/// For each length: which bytes of a key's halves are text, and the length in its place.
static SHAPES: [[u64; LONGEST_SHORT + 2]; 3] = {
    let mut shapes = [[0; _]; 3];
    let mut len = 0;
    while len <= LONGEST_SHORT + 1 {
        let mask = (1_u128 << (8 * if len > LONGEST_SHORT { LONGEST_SHORT } else { len })) - 1;
        (shapes[0][len], shapes[1][len]) = (mask as u64, (mask >> 64) as u64);
        shapes[2][len] = (len as u64) << 56;
        len += 1;
    }
    shapes
};

impl Key {
    /// Set where the value is in the arena, so that the hot loop needs only one comparison.
    const SPILLED: u64 = 1 << 63;
    const LONG: u64 = 1 << 62;

    /// Of the first `len` of `bytes`. A word that is not short gets a key that is never stored.
    #[inline(always)]
    pub fn first_of(bytes: u128, len: usize) -> Self {
        let shape = |part: usize| SHAPES[part][len.min(LONGEST_SHORT + 1)];
        Self([bytes as u64 & shape(0), (bytes >> 64) as u64 & shape(1) | shape(2)])
    }

    #[inline]
    pub fn of(word: &[u8]) -> Self {
        match word.len() {
            len @ ..=LONGEST_SHORT => Self::first_of(few_bytes(word), len),
            len => Self([xxhash_rust::xxh3::xxh3_64(word), Self::LONG | len as u64]),
        }
    }

    /// Its highest bits are the good ones.
    #[inline(always)]
    pub fn hash(self) -> u64 {
        let product = |half: usize| self.0[half].wrapping_mul(MULTIPLIERS[half]);
        product(0).wrapping_add(product(1))
    }

    pub fn spilled(self) -> Self {
        Self([self.0[0], self.0[1] | Self::SPILLED])
    }

    pub fn is_spilled(self) -> bool {
        self.0[1] & Self::SPILLED != 0
    }

    pub fn without_flag(self) -> Self {
        Self([self.0[0], self.0[1] & !Self::SPILLED])
    }
}

/// At most 16, by overlapping loads, as a copy of unknown length would be a call.
#[inline]
fn few_bytes(bytes: &[u8]) -> u128 {
    let len = bytes.len();
    let word = |at: usize| {
        u128::from(u32::from_le_bytes(bytes[at..at + 4].try_into().expect("four bytes")))
            << (8 * at)
    };
    let byte = |at: usize| u128::from(bytes[at]) << (8 * at);
    match len {
        8.. => word(0) | word(4) | word(len - 8) | word(len - 4),
        4.. => word(0) | word(len - 4),
        1.. => byte(0) | byte(len / 2) | byte(len - 1),
        0 => 0,
    }
}
