//! Quotes a text with the widest kernel that the processor has.

#[cfg(target_arch = "aarch64")]
use super::neon;
use super::steps::scalar;
#[cfg(target_arch = "x86_64")]
use super::{avx2, avx512};
use crate::runtime::Isa;

/// Appends the text in double quotes.
pub(crate) fn quote(isa: Isa, text: &str, out: &mut Vec<u8>) {
    out.push(b'"');
    match isa {
        Isa::Scalar => scalar(text.as_bytes(), out),
        #[cfg(target_arch = "x86_64")]
        // SAFETY: an `Isa` exists only where it was detected.
        Isa::Avx2 => unsafe { avx2::escape(text.as_bytes(), out) },
        #[cfg(target_arch = "x86_64")]
        // SAFETY: as above.
        Isa::Avx512 => unsafe { avx512::escape(text.as_bytes(), out) },
        #[cfg(target_arch = "aarch64")]
        Isa::Neon => neon::escape(text.as_bytes(), out),
    }
    out.push(b'"');
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::random::Random;

    #[test]
    fn every_instruction_set_writes_what_serde_writes() {
        let mut random = Random::new(9);
        for _ in 0..5000 {
            let rare = random.pick(&[4, 200]);
            let character = |random: &mut Random| match random.below(rare) {
                0 => char::from(random.below(0x100) as u8),
                _ => random.pick(&['a', ' ', '"', '\\', '\n', '\t', '\r', '日']),
            };
            let text: String = (0..random.below(150)).map(|_| character(&mut random)).collect();
            for isa in Isa::available() {
                let mut out = Vec::new();
                quote(isa, &text, &mut out);
                assert_eq!(
                    String::from_utf8(out).unwrap(),
                    serde_json::to_string(&text).unwrap(),
                    "{isa:?}"
                );
            }
        }
    }
}
