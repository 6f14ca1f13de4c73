//! What the kernels share: the escapes, and the walk over a text.

use std::mem::MaybeUninit;

/// For each control character, the letter after the backslash. Zero where it takes `\u00XX`.
pub(super) const LETTERS: [u8; 32] =
    *b"\0\0\0\0\0\0\0\0btn\0fr\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0";

/// For each mask of eight bytes: where each output byte comes from. Place 8 holds the backslash.
pub(super) static SPREADS: [[u8; 16]; 256] = {
    let mut all = [[0; 16]; 256];
    let mut mask = 0;
    while mask < 256 {
        let mut byte = 0;
        let mut len = 0;
        while byte < 8 {
            all[mask][len] = 8;
            len += mask >> byte & 1;
            all[mask][len] = byte as u8;
            byte += 1;
            len += 1;
        }
        mask += 1;
    }
    all
};

pub(super) const STEP: usize = 32;
pub(super) type Room = [MaybeUninit<u8>; 2 * STEP];

/// The plain twin of the kernels.
pub(super) fn scalar(text: &[u8], out: &mut Vec<u8>) {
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
pub(super) unsafe fn by_steps(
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
