//! Escaping with AVX-512: put a backslash before every byte, then drop those not needed.

use std::arch::x86_64::*;

use super::steps::{LETTERS, Room, STEP};

#[target_feature(enable = "avx512f,avx512bw,avx512vl,avx512vbmi,avx512vbmi2,bmi2,popcnt")]
pub(super) fn escape(text: &[u8], out: &mut Vec<u8>) {
    let step = |bytes: &[u8; STEP], room: &mut Room| {
        let bytes: __m256i = bytemuck::cast(*bytes);
        let letters: __m256i = bytemuck::cast(LETTERS);
        let equals = |bytes, byte: u8| _mm256_cmpeq_epi8_mask(bytes, _mm256_set1_epi8(byte as i8));
        let control = _mm256_cmplt_epu8_mask(bytes, _mm256_set1_epi8(0x20));
        let escaped = control | equals(bytes, b'"') | equals(bytes, b'\\');
        let bytes = _mm256_mask_permutexvar_epi8(bytes, control, bytes, letters);
        let pairs = _mm512_or_si512(
            _mm512_slli_epi16::<8>(_mm512_cvtepu8_epi16(bytes)),
            _mm512_set1_epi16(b'\\'.into()),
        );
        let kept = _pdep_u64(escaped.into(), 0x5555_5555_5555_5555) | 0xAAAA_AAAA_AAAA_AAAA;
        // SAFETY: the store covers `room` exactly.
        unsafe {
            _mm512_storeu_si512(room.as_mut_ptr().cast(), _mm512_maskz_compress_epi8(kept, pairs))
        };
        (equals(bytes, 0) == 0).then_some(STEP + escaped.count_ones() as usize)
    };
    // SAFETY: a step writes all of its room.
    unsafe { super::steps::by_steps(text, out, step) }
}
