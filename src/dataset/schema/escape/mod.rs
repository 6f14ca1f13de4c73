//! Strings as JSON. Source code has a newline or a tab every few bytes, so escapes are no rare case.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(target_arch = "aarch64")]
mod neon;

use std::mem::MaybeUninit;

use crate::runtime::Isa;

/// For each control character, the letter after the backslash. Zero where it takes `\u00XX`.
const LETTERS: [u8; 32] = *b"\0\0\0\0\0\0\0\0btn\0fr\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0";

/// For each mask of eight bytes: where each output byte comes from. Place 8 holds the backslash.
static SPREADS: [[u8; 16]; 256] = {
    let (mut all, mut mask) = ([[0; 16]; 256], 0);
    while mask < 256 {
        let (mut byte, mut len) = (0, 0);
        while byte < 8 {
            all[mask][len] = 8;
            len += mask >> byte & 1;
            all[mask][len] = byte as u8;
            (byte, len) = (byte + 1, len + 1);
        }
        mask += 1;
    }
    all
};

const STEP: usize = 32;
type Room = [MaybeUninit<u8>; 2 * STEP];

/// Appends the text in double quotes.
pub(in crate::dataset) fn quote(isa: Isa, text: &str, out: &mut Vec<u8>) {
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

/// The plain twin of the kernels.
fn scalar(text: &[u8], out: &mut Vec<u8>) {
    for &byte in text {
        match (byte, LETTERS.get(byte as usize)) {
            (b'"' | b'\\', _) => out.extend([b'\\', byte]),
            (_, Some(0)) => out.extend([
                b'\\',
                b'u',
                b'0',
                b'0',
                b'0' + (byte >> 4),
                b"0123456789abcdef"[byte as usize & 15],
            ]),
            (_, Some(&letter)) => out.extend([b'\\', letter]),
            (_, None) => out.push(byte),
        }
    }
}

/// Runs a kernel over the text. `step` gives `None` for bytes that need a long escape.
///
/// # Safety
/// `step` must have written as many bytes as it says.
#[inline(always)]
unsafe fn by_steps(
    text: &[u8],
    out: &mut Vec<u8>,
    step: impl Fn(&[u8; STEP], &mut Room) -> Option<usize>,
) {
    let (whole, rest) = text.as_chunks::<STEP>();
    let mut last = [b' '; STEP];
    last[..rest.len()].copy_from_slice(rest);
    for (bytes, padding) in whole.iter().map(|bytes| (bytes, 0)).chain([(&last, STEP - rest.len())])
    {
        out.reserve(size_of::<Room>());
        match out.spare_capacity_mut().first_chunk_mut().and_then(|room| step(bytes, room)) {
            // SAFETY: the caller vouches for `len` bytes, of which the padding's come last.
            Some(len) => unsafe { out.set_len(out.len() + len - padding) },
            None => scalar(&bytes[..STEP - padding], out),
        }
    }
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
