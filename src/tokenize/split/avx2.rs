//! The AVX2 splitting kernel.

use std::arch::x86_64::*;

use super::block::{BLOCK, Block, Kernel, block_from_ranges};
use super::cuts::{Cuts, cut_by_rules};
use super::rules::Rules;

#[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
pub(super) fn cut(rules: &Rules, text: &[u8], start: usize, cuts: &mut Cuts) -> usize {
    // SAFETY: this function is compiled for, and only called with, the kernel's instructions.
    unsafe { cut_by_rules::<Avx2>(rules, text, start, cuts) }
}

/// For each byte, the places of its set bits.
static SET_BITS: [[u16; 8]; 256] = {
    let mut table = [[0; 8]; 256];
    let mut byte = 0;
    while byte < 256 {
        let mut rest = byte as u8;
        let mut count = 0;
        while rest != 0 {
            table[byte][count] = rest.trailing_zeros() as u16;
            rest &= rest - 1;
            count += 1;
        }
        byte += 1;
    }
    table
};

struct Avx2;

impl Kernel for Avx2 {
    #[inline(always)]
    unsafe fn classify(bytes: &[u8; BLOCK]) -> Block {
        // SAFETY: the caller vouches for the instructions, and the loads cover `bytes` exactly.
        unsafe {
            let front = _mm256_loadu_si256(bytes.as_ptr().cast());
            let back = _mm256_loadu_si256(bytes[32..].as_ptr().cast());
            macro_rules! within {
                ($low:expr, $high:expr) => {
                    opaque(half_within(front, $low, $high) | half_within(back, $low, $high) << 32)
                };
            }
            block_from_ranges!(within)
        }
    }

    /// By a table, since a loop over the bits would end where the processor cannot foresee.
    #[inline(always)]
    unsafe fn positions(bits: u64, base: u16, out: &mut [u16; BLOCK]) {
        let mut count = 0;
        for (first, byte) in (0..8).map(|place| (base + 8 * place, (bits >> (8 * place)) as u8)) {
            // SAFETY: the caller vouches for the instructions. Each byte before this one added at most 8 to `count`.
            unsafe {
                let places = bytemuck::cast(SET_BITS[byte as usize]);
                let places = _mm_add_epi16(places, _mm_set1_epi16(first as i16));
                _mm_storeu_si128(out.as_mut_ptr().add(count).cast(), places);
            }
            count += byte.count_ones() as usize;
        }
    }
}

/// Keeps a mask an integer. The compiler would otherwise do the rules' shifts on vectors, a byte at a time.
#[inline(always)]
fn opaque(mut mask: u64) -> u64 {
    // SAFETY: it is no instruction at all.
    unsafe {
        std::arch::asm!("/* {0} */", inout(reg) mask, options(pure, nomem, nostack, preserves_flags))
    };
    mask
}

#[inline]
#[target_feature(enable = "avx2")]
fn half_within(bytes: __m256i, low: u8, high: u8) -> u64 {
    let shifted = _mm256_sub_epi8(bytes, _mm256_set1_epi8(low as i8));
    let clamped = _mm256_min_epu8(shifted, _mm256_set1_epi8((high - low) as i8));
    u64::from(_mm256_movemask_epi8(_mm256_cmpeq_epi8(shifted, clamped)) as u32)
}
