//! Cuts a text into words with the widest kernel that the processor has.

use super::block::Scalar;
use super::cuts::{Cuts, cut_by_rules};
#[cfg(target_arch = "aarch64")]
use super::neon;
use super::rules::Rules;
#[cfg(target_arch = "x86_64")]
use super::{avx2, avx512};
use crate::runtime::Isa;

#[derive(Clone)]
pub(in crate::tokenize) struct Cutter {
    pub rules: Rules,
    pub isa: Isa,
}

impl Cutter {
    /// Writes where words end within the stretch that begins at `start`, a multiple of
    /// `STRETCH`, and returns their number. The end of the text ends a word.
    pub fn cut(&self, text: &[u8], start: usize, cuts: &mut Cuts) -> usize {
        match self.isa {
            // SAFETY: the scalar kernel runs anywhere.
            Isa::Scalar => unsafe { cut_by_rules::<Scalar>(&self.rules, text, start, cuts) },
            #[cfg(target_arch = "x86_64")]
            // SAFETY: an `Isa` exists only where it was detected.
            Isa::Avx2 => unsafe { avx2::cut(&self.rules, text, start, cuts) },
            #[cfg(target_arch = "x86_64")]
            // SAFETY: as above.
            Isa::Avx512 => unsafe { avx512::cut(&self.rules, text, start, cuts) },
            #[cfg(target_arch = "aarch64")]
            // SAFETY: every aarch64 CPU has NEON.
            Isa::Neon => unsafe { cut_by_rules::<neon::Neon>(&self.rules, text, start, cuts) },
        }
    }
}
