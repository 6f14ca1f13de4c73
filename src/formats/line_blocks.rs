//! A file of lines, in blocks of even size. A line belongs to the block in which it starts.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;
use std::sync::Mutex;

use super::reader::Block;
use super::sequential::{self, Consumed};
use crate::error::Result;
use crate::runtime::{Buffers, lock};
use crate::storage::{File, Ranges};

/// What is fetched beyond a block, for its last line.
const USUAL_OVERRUN: u64 = 32 << 10;

/// The lines of one block, as UTF-8.
pub(super) struct BlockText {
    pub text: sequential::Bytes,
    pub consumed: Consumed,
    /// Where in the file the first line starts.
    pub offset: u64,
}

/// Finds a line's number in its file, which only an error needs.
#[derive(Default)]
pub(super) struct LineNumbers(Mutex<BTreeMap<u64, u64>>);

pub(super) fn blocks(size: u64, count: u64) -> Vec<Block> {
    let start_of = |block: u64| (u128::from(size) * u128::from(block) / u128::from(count)) as u64;
    let block = |block| Block::new(start_of(block), start_of(block + 1) - start_of(block), None);
    (0..count).map(block).collect()
}

pub(super) fn wanted(block: &Block) -> Range<u64> {
    block.start.saturating_sub(1)..block.start + block.bytes + USUAL_OVERRUN
}

/// The lines that start in `range`.
pub(super) fn open(file: &Ranges, range: Range<u64>) -> Result<BlockText> {
    let len = range.end - range.start;
    let mut lines = LineRange {
        file: BufReader::new(file.stream(range.start.saturating_sub(1))),
        left: len,
        at_line_end: true,
    };
    if range.start == 0 {
        let (text, consumed) = sequential::open(lines)?;
        return Ok(BlockText { text, consumed, offset: 0 });
    }
    let skipped = lines.file.by_ref().take(len).skip_until(b'\n')? as u64;
    // If that found no newline, one line spans the whole block.
    let is_spanned =
        skipped == len && file.read(range.end - 2..range.end - 1, &Buffers::new(0))? != b"\n"[..];
    lines.left = if is_spanned { 0 } else { len + 1 - skipped };
    let consumed = Consumed::default();
    let text = Box::new(consumed.count(lines));
    Ok(BlockText { text, consumed, offset: range.start - 1 + skipped })
}

impl LineNumbers {
    pub fn newlines_before(&self, file: &File, offset: u64) -> Result<u64> {
        let mut known = lock(&self.0);
        let (&from, &(mut newlines)) = known.range(..=offset).next_back().unwrap_or((&0, &0));
        if from < offset {
            let between = file.open()?.stream(from).take(offset - from);
            let mut between = BufReader::with_capacity(1 << 20, between);
            while let bytes @ [_, ..] = between.fill_buf()? {
                let len = bytes.len();
                newlines += memchr::memchr_iter(b'\n', bytes).count() as u64;
                between.consume(len);
            }
            known.insert(offset, newlines);
        }
        Ok(newlines)
    }
}

/// Reads `left` bytes, and then to the end of the line.
struct LineRange<R> {
    file: BufReader<R>,
    left: u64,
    at_line_end: bool,
}

impl<R: Read> Read for LineRange<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let most = match (self.left, self.at_line_end) {
            (0, true) => return Ok(0),
            (0, false) => {
                let next = self.file.fill_buf()?;
                memchr::memchr(b'\n', next).map_or(next.len(), |at| at + 1)
            }
            (left, _) => left as usize,
        };
        let most = most.min(buffer.len());
        let len = self.file.read(&mut buffer[..most])?;
        self.left = self.left.saturating_sub(len as u64);
        if let Some(last) = buffer[..len].last() {
            self.at_line_end = *last == b'\n';
        }
        Ok(len)
    }
}
