//! Escaping with AVX2: a shuffle from a table spreads eight bytes at a time.

use std::arch::x86_64::*;

use super::steps::{LETTERS, Room, SPREADS, STEP};

#[target_feature(enable = "avx2,popcnt")]
pub(super) fn escape(text: &[u8], out: &mut Vec<u8>) {
    let letters = _mm256_broadcastsi128_si256(bytemuck::pod_read_unaligned(&LETTERS[..16]));
    let step = |bytes: &[u8; STEP], room: &mut Room| {
        let bytes: __m256i = bytemuck::cast(*bytes);
        let equals = |bytes, byte: u8| _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(byte as i8));
        let control = _mm256_cmpeq_epi8(_mm256_min_epu8(bytes, _mm256_set1_epi8(0x1F)), bytes);
        let escaped = _mm256_movemask_epi8(_mm256_or_si256(
            control,
            _mm256_or_si256(equals(bytes, b'"'), equals(bytes, b'\\')),
        ));
        // An index with its top bit set gives zero, which is right for 0x10 to 0x1F.
        let bytes = _mm256_blendv_epi8(
            bytes,
            _mm256_shuffle_epi8(letters, _mm256_adds_epu8(bytes, _mm256_set1_epi8(0x70))),
            control,
        );
        let mut len = 0;
        for (eight, mask) in
            bytemuck::cast::<_, [i64; 4]>(bytes).into_iter().zip(escaped.to_le_bytes())
        {
            let spread = _mm_shuffle_epi8(
                _mm_set_epi64x(b'\\'.into(), eight),
                bytemuck::cast(SPREADS[mask as usize]),
            );
            // SAFETY: `len` is at most 48 here, so sixteen bytes fit in `room`.
            unsafe { _mm_storeu_si128(room.as_mut_ptr().add(len).cast(), spread) };
            len += 8 + mask.count_ones() as usize;
        }
        (_mm256_movemask_epi8(equals(bytes, 0)) == 0).then_some(len)
    };
    // SAFETY: the stores of a step leave no gap up to its length.
    unsafe { super::steps::by_steps(text, out, step) }
}
