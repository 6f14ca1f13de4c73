//! Cuts a stream into buffers of whole records, which any thread can then parse.

use std::io::Read;
use std::ops::Range;

use bytes::Bytes;

use super::sequential;
use crate::error::{Error, Result};
use crate::runtime::{Buffer, Buffers};

/// The longest record or document. Arrow's strings end at 2 GiB.
pub(super) const LONGEST_RECORD: usize = 1 << 30;

/// Finds where records end. It sees every byte once, in order.
pub(super) trait Framing: Send {
    /// Looks at `data[from..]`, adds the records that end there, and returns how much of `data` is
    /// done with. The next call's `data` starts after that.
    fn scan(
        &mut self,
        data: &[u8],
        from: usize,
        is_last: bool,
        records: &mut Vec<Record>,
    ) -> Result<usize>;
}

pub(super) struct Record {
    pub span: Range<usize>,
    /// The line where it starts, counted from 0 at the start of the stream.
    pub line: u64,
}

pub(super) struct Records {
    pub data: Bytes,
    pub records: Vec<Record>,
}

/// One record on each line that is not blank.
#[derive(Default)]
pub(super) struct Lines {
    line: u64,
}

impl Framing for Lines {
    fn scan(
        &mut self,
        data: &[u8],
        from: usize,
        is_last: bool,
        records: &mut Vec<Record>,
    ) -> Result<usize> {
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', &data[from..])
            .map(|at| from + at)
            .chain(is_last.then_some(data.len()))
        {
            if !data[start..end].iter().all(u8::is_ascii_whitespace) {
                records.push(Record { span: start..end, line: self.line });
            }
            (start, self.line) = (end + 1, self.line + 1);
        }
        Ok(start.min(data.len()))
    }
}

pub(super) struct Cutter {
    /// `None` once it has ended or failed.
    source: Option<sequential::Bytes>,
    framing: Box<dyn Framing>,
    buffers: Buffers,
    chunk_bytes: usize,
    /// The start of the next record, which the framing has seen.
    rest: Bytes,
    /// A failure to read, which comes after the records before it.
    failure: Option<Error>,
}

impl Cutter {
    pub fn new(
        source: sequential::Bytes,
        framing: Box<dyn Framing>,
        chunk_bytes: usize,
        buffers: Buffers,
    ) -> Self {
        Self {
            source: Some(source),
            framing,
            buffers,
            chunk_bytes,
            rest: Bytes::new(),
            failure: None,
        }
    }

    fn cut(&mut self) -> Result<Option<Records>> {
        while let Some(mut source) = self.source.take() {
            let seen = self.rest.len();
            if seen > LONGEST_RECORD {
                return Err(Error::data(
                    "a record is longer than 1 GiB (is this the right format?)",
                ));
            }
            // Doubling keeps a long record linear.
            let mut buffer = self.buffers.take(seen + self.chunk_bytes.max(seen))?;
            buffer[..seen].copy_from_slice(&self.rest);
            let ended = fill(&mut source, &mut buffer, seen);
            let (data, mut records) = (buffer.freeze(), Vec::new());
            let done = self.framing.scan(&data, seen, matches!(ended, Ok(true)), &mut records);
            self.rest = data.slice(*done.as_ref().unwrap_or(&0)..);
            match ended.and_then(|ended| done.map(|_| ended)) {
                Ok(ended) => self.source = (!ended).then_some(source),
                Err(error) => self.failure = Some(error),
            }
            if !records.is_empty() {
                return Ok(Some(Records { data, records }));
            }
        }
        self.failure.take().map_or(Ok(None), Err)
    }
}

impl Iterator for Cutter {
    type Item = Result<Records>;

    fn next(&mut self) -> Option<Result<Records>> {
        self.cut().transpose()
    }
}

/// Fills the buffer from `len` on, cuts it to what was read, and says whether the source ended.
fn fill(source: &mut impl Read, buffer: &mut Buffer, mut len: usize) -> Result<bool> {
    let mut ended = Ok(false);
    while len < buffer.len() && matches!(ended, Ok(false)) {
        ended = source.read(&mut buffer[len..]).inspect(|read| len += read).map(|read| read == 0);
    }
    buffer.truncate(len);
    Ok(ended?)
}
