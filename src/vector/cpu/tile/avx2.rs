//! 12 sums in registers, for a quarter of the panel at a time.
//!
//! They are kept in 16 bits for a stretch of steps, which spares a second multiplication. They may wrap
//! on the way: the codings keep each one's last value in range.

use std::arch::x86_64::*;

use super::shape::{Coding, Codings, Products, ROWS, STRETCH, Step};

/// Two products of 255 and 63 fit in 16 bits, and so does the product of the two reaches.
pub(super) const CODINGS: Codings = Codings {
    rows: Coding { levels: 127, offset: 128, reach: Some(218.0) },
    centroids: Coding { levels: 63, offset: 0, reach: Some(150.0) },
};

/// For each stretch: the sums that cancel the rows' offset.
#[target_feature(enable = "avx2")]
pub(super) fn starts(steps: &[Step]) -> Vec<Step> {
    let offsets = _mm256_set1_epi8(CODINGS.rows.offset as i8);
    let start = |stretch: &[Step]| {
        let mut sums = [_mm256_setzero_si256(); 8];
        for step in stretch {
            for (sum, centroids) in sums.iter_mut().zip(bytemuck::cast::<_, [__m256i; 8]>(step.0)) {
                *sum = _mm256_sub_epi16(*sum, _mm256_maddubs_epi16(offsets, centroids));
            }
        }
        Step(bytemuck::cast(sums))
    };
    steps.chunks(STRETCH).map(start).collect()
}

#[inline(never)]
#[target_feature(enable = "avx2")]
pub(super) fn multiply(
    rows: [&[[i8; 4]]; ROWS],
    steps: &[Step],
    starts: &[Step],
    out: &mut Products,
) {
    assert!(rows.iter().all(|row| row.len() == steps.len()));
    let ones = _mm256_set1_epi16(1);
    for (stretch, (steps, start)) in steps.chunks(STRETCH).zip(starts).enumerate() {
        let mut own = [&[][..]; ROWS];
        for (own, row) in own.iter_mut().zip(rows) {
            *own = &row[stretch * STRETCH..][..steps.len()];
        }
        for quarter in 0..4 {
            let part = |step: &Step| -> [__m256i; 2] {
                bytemuck::cast(step.0.as_chunks::<16>().0[quarter])
            };
            let mut sums = [part(start); ROWS];
            for (number, step) in steps.iter().enumerate() {
                let centroids = part(step);
                for (row, sums) in own.iter().zip(&mut sums) {
                    let four = _mm256_set1_epi32(bytemuck::cast(row[number]));
                    for (sum, centroids) in sums.iter_mut().zip(centroids) {
                        *sum = _mm256_add_epi16(*sum, _mm256_maddubs_epi16(four, centroids));
                    }
                }
            }
            for (out, sums) in out.0.iter_mut().zip(sums) {
                let out = &mut out.as_chunks_mut::<16>().0[quarter];
                let mut wide = [_mm256_madd_epi16(sums[0], ones), _mm256_madd_epi16(sums[1], ones)];
                if stretch > 0 {
                    let before: [__m256i; 2] = bytemuck::cast(*out);
                    wide = [
                        _mm256_add_epi32(wide[0], before[0]),
                        _mm256_add_epi32(wide[1], before[1]),
                    ];
                }
                *out = bytemuck::cast(wide);
            }
        }
    }
}
