//! Multiplies tiles with the widest kernel that the processor has.

#[cfg(target_arch = "aarch64")]
use super::neon;
use super::shape::{Coding, Codings, Products, ROWS, Step};
#[cfg(target_arch = "x86_64")]
use super::{avx2, avx512};
use crate::runtime::Isa;

#[inline(always)]
pub(in crate::vector::cpu) fn codings(isa: Isa) -> Codings {
    let plain = |levels, offset| Coding { levels, offset, reach: None };
    match isa {
        #[cfg(target_arch = "x86_64")]
        Isa::Avx2 => avx2::CODINGS,
        // It multiplies signed by signed.
        #[cfg(target_arch = "aarch64")]
        Isa::Neon => Codings { rows: plain(127, 0), centroids: plain(63, 64) },
        _ => Codings { rows: plain(127, 0), centroids: plain(127, 128) },
    }
}

/// A panel's bytes.
pub(in crate::vector::cpu) struct Packed {
    steps: Vec<Step>,
    #[cfg(target_arch = "x86_64")]
    starts: Vec<Step>,
}

impl Packed {
    pub fn new(isa: Isa, steps: Vec<Step>) -> Self {
        match isa {
            #[cfg(target_arch = "x86_64")]
            // SAFETY: an `Isa` exists only where it was detected.
            Isa::Avx2 => Self { starts: unsafe { avx2::starts(&steps) }, steps },
            _ => Self {
                steps,
                #[cfg(target_arch = "x86_64")]
                starts: Vec::new(),
            },
        }
    }

    pub fn bytes_of(&self, place: usize) -> impl Iterator<Item = u8> {
        self.steps.iter().flat_map(move |step| step.0[place])
    }
}

/// The products of the rows' whole numbers with the centroids' bytes.
#[inline(always)]
pub(in crate::vector::cpu) fn multiply(
    isa: Isa,
    rows: [&[[i8; 4]]; ROWS],
    panel: &Packed,
    out: &mut Products,
) {
    let steps = &panel.steps;
    match isa {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: an `Isa` exists only where it was detected.
        Isa::Avx512 => unsafe { avx512::multiply(rows, steps, out) },
        #[cfg(target_arch = "x86_64")]
        // SAFETY: as above.
        Isa::Avx2 => unsafe { avx2::multiply(rows, steps, &panel.starts, out) },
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
