//! The int8 products of a few rows with a panel of centroids.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(target_arch = "aarch64")]
mod neon;

use crate::runtime::Isa;

pub(super) const ROWS: usize = 6;
pub(super) const PANEL: usize = 64;

/// Four dimensions of each centroid of a panel, each as its value plus the offset.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(super) struct Step(pub [[u8; 4]; PANEL]);

#[repr(C, align(64))]
pub(super) struct Products(pub [[i32; PANEL]; ROWS]);

impl Default for Products {
    fn default() -> Self {
        Self([[0; PANEL]; ROWS])
    }
}

/// The largest value that a centroid is rounded to, and the offset that makes it unsigned.
#[inline(always)]
pub(super) fn coding(isa: Isa) -> (i8, u8) {
    match isa {
        // It adds two products in 16 bits.
        #[cfg(target_arch = "x86_64")]
        Isa::Avx2 => (63, 64),
        // It multiplies signed by signed.
        #[cfg(target_arch = "aarch64")]
        Isa::Neon => (63, 64),
        _ => (127, 128),
    }
}

#[inline(always)]
pub(super) fn multiply(isa: Isa, rows: [&[[i8; 4]]; ROWS], steps: &[Step], out: &mut Products) {
    match isa {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: an `Isa` exists only where it was detected.
        Isa::Avx512 => unsafe { avx512::multiply(rows, steps, out) },
        #[cfg(target_arch = "x86_64")]
        // SAFETY: as above.
        Isa::Avx2 => unsafe { avx2::multiply(rows, steps, out) },
        #[cfg(target_arch = "aarch64")]
        // SAFETY: the feature is there.
        Isa::Neon if std::arch::is_aarch64_feature_detected!("dotprod") => unsafe {
            neon::multiply(rows, steps, out)
        },
        _ => plain(rows, steps, out),
    }
}

fn plain(rows: [&[[i8; 4]]; ROWS], steps: &[Step], out: &mut Products) {
    for (row, out) in rows.into_iter().zip(&mut out.0) {
        out.fill(0);
        for (four, step) in row.iter().zip(steps) {
            for (out, own) in out.iter_mut().zip(&step.0) {
                *out +=
                    four.iter().zip(own).map(|(a, b)| i32::from(*a) * i32::from(*b)).sum::<i32>();
            }
        }
    }
}
