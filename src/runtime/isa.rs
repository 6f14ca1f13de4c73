//! The instruction set that kernels run on, chosen at run time.

use crate::error::{Error, Result, quoted};

/// An instruction set that this CPU has. Only detection makes one, which is what kernels rely on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Isa {
    Scalar,
    /// With BMI1, BMI2, POPCNT and SSE 4.2.
    #[cfg(target_arch = "x86_64")]
    Avx2,
    /// F, BW, VL, VBMI and VBMI2 on top of `Avx2`.
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "aarch64")]
    Neon,
}

impl Isa {
    /// The best that the CPU has, unless `STOOK_ISA` names another.
    pub fn choose() -> Result<Self> {
        let all = Self::available();
        match std::env::var("STOOK_ISA") {
            Err(_) => Ok(all[all.len() - 1]),
            Ok(name) => all.iter().copied().find(|isa| isa.name() == name).ok_or_else(|| {
                let names = quoted(all.iter().map(|isa| isa.name()));
                Error::argument(format!("STOOK_ISA is {name:?}, but this CPU has {names}"))
            }),
        }
    }

    /// All that the CPU has, the best last.
    pub fn available() -> Vec<Self> {
        let mut all = vec![Self::Scalar];
        #[cfg(target_arch = "x86_64")]
        {
            use std::arch::is_x86_feature_detected as has;
            if has!("avx2") && has!("bmi1") && has!("bmi2") && has!("popcnt") && has!("sse4.2") {
                all.push(Self::Avx2);
                let base = has!("avx512f") && has!("avx512bw") && has!("avx512vl");
                if base && has!("avx512vbmi") && has!("avx512vbmi2") {
                    all.push(Self::Avx512);
                }
            }
        }
        #[cfg(target_arch = "aarch64")]
        all.push(Self::Neon);
        all
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Scalar => "scalar",
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => "avx2",
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => "avx512",
            #[cfg(target_arch = "aarch64")]
            Self::Neon => "neon",
        }
    }
}
