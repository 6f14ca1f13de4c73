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
/// So many steps are summed in 16 bits, where a kernel does that.
pub(super) const STRETCH: usize = 16;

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

/// How a vector's values become bytes.
#[derive(Clone, Copy)]
pub(super) struct Coding {
    /// The largest whole number.
    pub levels: i8,
    /// Added to each, to make it unsigned.
    pub offset: u8,
    /// The most length that the whole numbers of half a stretch may have: the first two of each step, or the last two.
    pub reach: Option<f32>,
}

pub(super) struct Codings {
    pub rows: Coding,
    pub centroids: Coding,
}

#[inline(always)]
pub(super) fn codings(isa: Isa) -> Codings {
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
pub(super) struct Packed {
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
pub(super) fn multiply(isa: Isa, rows: [&[[i8; 4]]; ROWS], panel: &Packed, out: &mut Products) {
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
