//! Snappy decompression that does not branch on the kind of an element.
//!
//! In text, literals and copies alternate at random, and a decoder that branches on them spends most
//! of its time on mispredictions.

use std::hint::select_unpredictable;
use std::io::{self, Read};

/// The longest copy, and the longest literal whose length is in its tag.
const LONGEST: usize = 64;

/// For each tag: the length, and what the tag adds to the offset. A literal gets an offset that
/// passes the check for overlap. Long literals and four-byte offsets get a length that fails it.
static ELEMENTS: [(u32, u32); 256] = {
    let mut all = [(u32::MAX, 0); 256];
    let mut tag = 0;
    while tag < 256 {
        match tag & 3 {
            0 if tag < 240 => all[tag as usize] = (tag / 4 + 1, LONGEST as u32),
            1 => all[tag as usize] = (tag / 4 % 8 + 4, tag / 32 * 256),
            2 => all[tag as usize] = (tag / 4 + 1, 0),
            _ => {}
        }
        tag += 1;
    }
    all
};

/// The size that a block claims, and its elements.
pub(super) fn split(block: &[u8]) -> Option<(usize, &[u8])> {
    let (size, elements) = block.split_at(block.iter().take(5).position(|byte| *byte < 0x80)? + 1);
    let size = size.iter().rev().fold(0, |all, byte| all << 7 | usize::from(byte & 0x7F));
    // A copy of 64 bytes takes 3.
    (size / 32 <= elements.len()).then_some((size, elements))
}

/// `None` unless the elements fill `out` exactly.
pub(super) fn decompress(elements: &[u8], out: &mut [u8]) -> Option<()> {
    let mut at = (0, 0);
    while at.0 < elements.len() {
        at = one_element(elements, out, at)?;
        at = usual_elements(elements, out, at);
    }
    (at.1 == out.len()).then_some(())
}

/// A block that is unpacked as it is read. Its copies may reach back by `WINDOW`; the usual encoders' reach 64 KiB.
pub(super) struct Stream<R> {
    stored: R,
    elements: Vec<u8>,
    read: usize,
    /// What is still to come of the current literal.
    literal_left: usize,
    out: Vec<u8>,
    /// The part of `out` that is unpacked, and not yet given out.
    ready: std::ops::Range<usize>,
}

impl<R: Read> Stream<R> {
    const WINDOW: usize = 1 << 20;
    const STEP: u64 = 128 << 10;

    pub fn new(stored: R) -> io::Result<Self> {
        let out = vec![0; 4 * Self::WINDOW];
        let mut stream =
            Self { stored, elements: Vec::new(), read: 0, literal_left: 0, out, ready: 0..0 };
        stream.refill()?;
        // Past the size, which the page's header tells too.
        let last = stream.elements.iter().take(5).position(|byte| *byte < 0x80);
        stream.read = last.ok_or_else(Self::damaged)? + 1;
        Ok(stream)
    }

    fn damaged() -> io::Error {
        io::Error::other("a page is damaged, or cannot be unpacked in pieces (raise memory)")
    }

    fn refill(&mut self) -> io::Result<()> {
        self.elements.drain(..self.read);
        self.read = 0;
        self.stored.by_ref().take(Self::STEP).read_to_end(&mut self.elements).map(drop)
    }

    /// Unpacks more, unless the block has ended.
    fn advance(&mut self) -> io::Result<()> {
        if self.out.len() - self.ready.end < LONGEST {
            self.out.copy_within(self.ready.end - Self::WINDOW..self.ready.end, 0);
            self.ready = Self::WINDOW..Self::WINDOW;
        }
        if self.elements.len() - self.read < LONGEST {
            self.refill()?;
        }
        let written = self.ready.end;
        if self.literal_left == 0 {
            let Some((&tag, rest)) = self.elements[self.read..].split_first() else {
                return Ok(());
            };
            if tag & 3 != 0 {
                let at = one_element(&self.elements, &mut self.out, (self.read, written));
                let at = at.ok_or_else(Self::damaged)?;
                (self.read, self.ready.end) = usual_elements(&self.elements, &mut self.out, at);
                return Ok(());
            }
            let (len, extra) = literal(tag, rest).ok_or_else(Self::damaged)?;
            self.literal_left = len;
            self.read += 1 + extra;
        }
        let rest = &self.elements[self.read..];
        let len = self.literal_left.min(rest.len()).min(self.out.len() - written);
        self.out[written..written + len].copy_from_slice(&rest[..len]);
        self.literal_left -= len;
        self.read += len;
        self.ready.end += len;
        Ok(())
    }
}

impl<R: Read> Read for Stream<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.ready.is_empty() {
            self.advance()?;
        }
        let len = (&self.out[self.ready.clone()]).read(buffer)?;
        self.ready.start += len;
        Ok(len)
    }
}

/// A literal's length, and how many bytes after its tag hold that.
fn literal(tag: u8, rest: &[u8]) -> Option<(usize, usize)> {
    let high = usize::from(tag >> 2);
    let extra = high.saturating_sub(59);
    let len = if extra == 0 { high } else { little_endian(rest.get(..extra)?) };
    Some((len + 1, extra))
}

fn little_endian(bytes: &[u8]) -> usize {
    bytes.iter().rev().fold(0, |all, byte| all << 8 | usize::from(*byte))
}

/// The plain twin: any element, with every check. `at` is the place in the input and in the output.
fn one_element(
    elements: &[u8],
    out: &mut [u8],
    (read, written): (usize, usize),
) -> Option<(usize, usize)> {
    let Some((&tag, rest)) = elements[read..].split_first() else { return Some((read, written)) };
    let high = usize::from(tag >> 2);
    let number = |len: usize| rest.get(..len).map(little_endian);
    let (len, offset, extra) = match tag & 3 {
        0 => {
            let (len, extra) = literal(tag, rest)?;
            out[written..].get_mut(..len)?.copy_from_slice(rest[extra..].get(..len)?);
            return Some((read + 1 + extra + len, written + len));
        }
        1 => (high % 8 + 4, high / 8 * 256 + number(1)?, 1),
        2 => (high + 1, number(2)?, 2),
        _ => (high + 1, number(4)?, 4),
    };
    let pattern =
        out.get_mut(written.checked_sub(offset).filter(|_| offset > 0)?..written + len)?;
    // A copy may overlap itself, and then repeats its start.
    let mut filled = offset;
    while filled < pattern.len() {
        let more = filled.min(pattern.len() - filled);
        pattern.copy_within(..more, filled);
        filled += more;
    }
    Some((read + 1 + extra, written + len))
}

/// Goes on up to a rare element, or until either end is near.
fn usual_elements(
    elements: &[u8],
    out: &mut [u8],
    (mut read, mut written): (usize, usize),
) -> (usize, usize) {
    let last_read = elements.len().saturating_sub(LONGEST + 2);
    let last_written = out.len().saturating_sub(LONGEST);
    let input = elements.as_ptr();
    let output = out.as_mut_ptr();
    let mut tag = usize::from(*elements.get(read).unwrap_or(&0));
    while read < last_read && written < last_written {
        // SAFETY: the loop's condition leaves LONGEST + 2 bytes after the tag, and LONGEST of room.
        // A copy's source starts within what is written, so LONGEST bytes from there are in `out` too.
        unsafe {
            let (len, base) = ELEMENTS[tag & 0xFF];
            let kind = tag & 3;
            let after = u32::from(input.add(read + 1).cast::<u16>().read_unaligned());
            let len = len as usize;
            let offset = (base + (after & ((1 << (8 * kind)) - 1))) as usize;
            if offset > written || (offset < len && (offset != 1 || len > LONGEST)) {
                break;
            }
            let source =
                select_unpredictable(kind == 0, input.add(read + 1), output.add(written - offset));
            let target = output.add(written);
            if offset == 1 {
                target.write_bytes(*source, LONGEST);
            } else {
                target.cast::<[u8; 32]>().write(source.cast::<[u8; 32]>().read());
                if len > 32 {
                    target
                        .add(32)
                        .cast::<[u8; 32]>()
                        .write(source.add(32).cast::<[u8; 32]>().read());
                }
            }
            // Both candidates for the next tag are loaded before the kind is looked at.
            let after_literal = read + 2 + (tag >> 2);
            let after_copy = read + 1 + kind;
            tag = select_unpredictable(
                kind == 0,
                input.add(after_literal).read_volatile(),
                input.add(after_copy).read_volatile(),
            )
            .into();
            read = select_unpredictable(kind == 0, after_literal, after_copy);
            written += len;
        }
    }
    (read, written)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::random::Random;

    #[test]
    fn equals_the_snap_crate_on_whole_and_damaged_blocks() {
        let mut random = Random::new(4);
        for _ in 0..3000 {
            let mut text = vec![b'x'];
            for _ in 0..random.below(100) {
                let longest = random.pick(&[4, 20, 300]);
                let reach = random.pick(&[1, 3, 70, 5000]);
                let offset = 1 + random.below(reach.min(text.len() as u64)) as usize;
                let is_literal = random.below(2) == 0;
                for _ in 0..random.below(longest) {
                    let byte = if is_literal {
                        random.below(256) as u8
                    } else {
                        text[text.len() - offset]
                    };
                    text.push(byte);
                }
            }
            let mut block = snap::raw::Encoder::new().compress_vec(&text).unwrap();
            for _ in 0..4 {
                let ours = split(&block).and_then(|(size, elements)| {
                    let mut out = vec![0; size];
                    decompress(elements, &mut out).map(|()| out)
                });
                assert!(
                    ours == split(&block)
                        .and_then(|_| snap::raw::Decoder::new().decompress_vec(&block).ok())
                );
                let place = random.below(block.len() as u64) as usize;
                block[place] = random.below(256) as u8;
            }
        }
    }
}
