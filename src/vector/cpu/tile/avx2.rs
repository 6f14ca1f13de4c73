//! 12 sums in registers, for a quarter of the panel at a time.

use std::arch::x86_64::*;

use super::{Products, ROWS, Step};

#[inline(never)]
#[target_feature(enable = "avx2")]
pub(super) fn multiply(rows: [&[[i8; 4]]; ROWS], steps: &[Step], out: &mut Products) {
    assert!(rows.iter().all(|row| row.len() == steps.len()));
    let ones = _mm256_set1_epi16(1);
    for quarter in 0..4 {
        let mut sums = [[_mm256_setzero_si256(); 2]; ROWS];
        for (number, step) in steps.iter().enumerate() {
            let centroids: [__m256i; 2] = bytemuck::cast(step.0.as_chunks::<16>().0[quarter]);
            for (row, sums) in rows.iter().zip(&mut sums) {
                let four = _mm256_set1_epi32(bytemuck::cast(row[number]));
                for (sum, centroids) in sums.iter_mut().zip(centroids) {
                    *sum = _mm256_add_epi32(
                        *sum,
                        _mm256_madd_epi16(_mm256_maddubs_epi16(centroids, four), ones),
                    );
                }
            }
        }
        for (out, sums) in out.0.iter_mut().zip(sums) {
            out.as_chunks_mut::<16>().0[quarter] = bytemuck::cast(sums);
        }
    }
}
