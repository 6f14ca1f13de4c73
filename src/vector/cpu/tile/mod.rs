//! The int8 products of a few rows with a panel of centroids.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod multiply;
#[cfg(target_arch = "aarch64")]
mod neon;
mod shape;

pub(super) use multiply::{Packed, codings, multiply};
pub(super) use shape::{Coding, PANEL, Products, ROWS, STRETCH, Step};
