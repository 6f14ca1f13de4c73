//! The AVX2 splitting kernel.

use std::arch::x86_64::*;

use super::block::{BLOCK, Block, Kernel, block_from_ranges};
use super::{Cuts, Rules};

#[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
pub(super) fn cut(rules: &Rules, text: &[u8], start: usize, cuts: &mut Cuts) -> usize {
    // SAFETY: this function is compiled for, and only called with, the kernel's instructions.
    unsafe { super::cut_by_rules::<Avx2>(rules, text, start, cuts) }
}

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
