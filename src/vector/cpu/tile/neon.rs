//! 24 sums in registers, for a quarter of the panel at a time, by SDOT.

use std::arch::aarch64::*;

use super::shape::{Products, ROWS, Step};

#[inline(never)]
#[target_feature(enable = "neon,dotprod")]
pub(super) fn multiply(rows: [&[[i8; 4]]; ROWS], steps: &[Step], out: &mut Products) {
    assert!(rows.iter().all(|row| row.len() == steps.len()));
    for quarter in 0..4 {
        let mut sums = [[vdupq_n_s32(0); 4]; ROWS];
        for (number, step) in steps.iter().enumerate() {
            let centroids: [int8x16_t; 4] = bytemuck::cast(step.0.as_chunks::<16>().0[quarter]);
            for (row, sums) in rows.iter().zip(&mut sums) {
                let four = vdupq_n_s32(bytemuck::cast(row[number]));
                for (sum, centroids) in sums.iter_mut().zip(centroids) {
                    // SAFETY: it touches only these registers, and the function has the feature. Its intrinsic is not stable.
                    unsafe {
                        std::arch::asm!("sdot {0:v}.4s, {1:v}.16b, {2:v}.16b", inout(vreg) *sum, in(vreg) centroids, in(vreg) four, options(pure, nomem, nostack));
                    }
                }
            }
        }
        for (out, sums) in out.0.iter_mut().zip(sums) {
            out.as_chunks_mut::<16>().0[quarter] = bytemuck::cast(sums);
        }
    }
}
