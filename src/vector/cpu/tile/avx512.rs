//! 24 sums in registers, by VNNI.

use std::arch::x86_64::*;

use super::shape::{Products, ROWS, Step};

#[inline(never)]
#[target_feature(enable = "avx512f,avx512vnni")]
pub(super) fn multiply(rows: [&[[i8; 4]]; ROWS], steps: &[Step], out: &mut Products) {
    assert!(rows.iter().all(|row| row.len() == steps.len()));
    let mut sums = [[_mm512_setzero_si512(); 4]; ROWS];
    for (number, step) in steps.iter().enumerate() {
        let centroids: [__m512i; 4] = bytemuck::cast(step.0);
        for (row, sums) in rows.iter().zip(&mut sums) {
            let four = _mm512_set1_epi32(bytemuck::cast(row[number]));
            for (sum, centroids) in sums.iter_mut().zip(centroids) {
                *sum = _mm512_dpbusd_epi32(*sum, centroids, four);
            }
        }
    }
    out.0 = bytemuck::cast(sums);
}
