//! The AVX-512 splitting kernel.

use std::arch::x86_64::*;

use super::block::{BLOCK, Block, Kernel, block_from_ranges};
use super::cuts::{Cuts, cut_by_rules};
use super::rules::Rules;

#[target_feature(enable = "avx512f,avx512bw,avx512vl,avx512vbmi,avx512vbmi2,bmi1,bmi2,popcnt")]
pub(super) fn cut(rules: &Rules, text: &[u8], start: usize, cuts: &mut Cuts) -> usize {
    // SAFETY: this function is compiled for, and only called with, the kernel's instructions.
    unsafe { cut_by_rules::<Avx512>(rules, text, start, cuts) }
}

struct Avx512;

const INDICES: [u8; BLOCK] = {
    let mut indices = [0; BLOCK];
    let mut i = 0;
    while i < BLOCK {
        indices[i] = i as u8;
        i += 1;
    }
    indices
};

impl Kernel for Avx512 {
    #[inline(always)]
    unsafe fn classify(bytes: &[u8; BLOCK]) -> Block {
        // SAFETY: the caller vouches for the instructions, and the load covers `bytes` exactly.
        unsafe {
            let vector = _mm512_loadu_si512(bytes.as_ptr().cast());
            macro_rules! within {
                ($low:expr, $high:expr) => {{
                    let shifted = _mm512_sub_epi8(vector, _mm512_set1_epi8($low as i8));
                    _mm512_cmple_epu8_mask(
                        shifted,
                        _mm512_set1_epi8($high.wrapping_sub($low) as i8),
                    )
                }};
            }
            block_from_ranges!(within)
        }
    }

    #[inline(always)]
    unsafe fn positions(bits: u64, base: u16, out: &mut [u16; BLOCK]) {
        // SAFETY: the caller vouches for the instructions. The two stores cover `out` exactly.
        unsafe {
            let indices =
                _mm512_maskz_compress_epi8(bits, _mm512_loadu_si512(INDICES.as_ptr().cast()));
            let base = _mm512_set1_epi16(base as i16);
            let low = _mm512_cvtepu8_epi16(_mm512_castsi512_si256(indices));
            let high = _mm512_cvtepu8_epi16(_mm512_extracti64x4_epi64::<1>(indices));
            _mm512_storeu_si512(out.as_mut_ptr().cast(), _mm512_add_epi16(low, base));
            _mm512_storeu_si512(out[32..].as_mut_ptr().cast(), _mm512_add_epi16(high, base));
        }
    }
}
