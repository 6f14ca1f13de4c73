//! Escaping with NEON: a shuffle from a table spreads eight bytes at a time.

use std::arch::aarch64::*;

use super::steps::{LETTERS, Room, SPREADS, STEP};

pub(super) fn escape(text: &[u8], out: &mut Vec<u8>) {
    let step = |bytes: &[u8; STEP], room: &mut Room| {
        let mut len = 0;
        for eight in bytes.as_chunks::<8>().0 {
            // SAFETY: every aarch64 CPU has NEON. The loads cover their arrays exactly, and `len`
            // is at most 48 here, so sixteen bytes fit in `room`.
            unsafe {
                let bytes = vld1_u8(eight.as_ptr());
                let backslash = vdup_n_u8(b'\\');
                let escaped = vorr_u8(
                    vclt_u8(bytes, vdup_n_u8(0x20)),
                    vorr_u8(vceq_u8(bytes, vdup_n_u8(b'"')), vceq_u8(bytes, backslash)),
                );
                let mask = vaddv_u8(vand_u8(escaped, vcreate_u8(0x8040_2010_0804_0201)));
                let bytes = vqtbx2_u8(bytes, vld1q_u8_x2(LETTERS.as_ptr()), bytes);
                if vminv_u8(bytes) == 0 {
                    return None;
                }
                let spread = vqtbl1q_u8(
                    vcombine_u8(bytes, backslash),
                    vld1q_u8(SPREADS[mask as usize].as_ptr()),
                );
                vst1q_u8(room.as_mut_ptr().add(len).cast(), spread);
                len += 8 + mask.count_ones() as usize;
            }
        }
        Some(len)
    };
    // SAFETY: the stores of a step leave no gap up to its length.
    unsafe { super::steps::by_steps(text, out, step) }
}
