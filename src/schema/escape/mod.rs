//! Strings as JSON. Source code has a newline or a tab every few bytes, so escapes are no rare case.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(target_arch = "aarch64")]
mod neon;
mod quote;
mod steps;

pub(crate) use quote::quote;
