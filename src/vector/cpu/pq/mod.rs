//! Product quantisation: coding rows, and the rounds that train the words.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod encoder;
mod exact;
mod resident_residuals;
mod subspace;

pub(super) use encoder::Encoder;
pub(super) use resident_residuals::ResidentResiduals;
