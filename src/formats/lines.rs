//! Cuts a stream into buffers of whole records, which any thread can then parse.

use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::reader::{Chunk, Chunks, Decoded, Request};
use super::record_limit::RecordLimit;
use super::sequential::{self, Consumed};
use crate::error::{Error, Result};
use crate::runtime::{Buffer, Buffers};

/// A record that is longer than a chunk is read in steps of up to this.
const LONGEST_STEP: usize = 2 << 20;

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

#[derive(Clone)]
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
        let line_ends = memchr::memchr_iter(b'\n', &data[from..]).map(|at| from + at);
        for end in line_ends.chain(is_last.then_some(data.len())) {
            if !data[start..end].iter().all(u8::is_ascii_whitespace) {
                records.push(Record { span: start..end, line: self.line });
            }
            start = end + 1;
            self.line += 1;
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
    limit: RecordLimit,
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
            limit: RecordLimit::new(usize::MAX),
            rest: Bytes::new(),
            failure: None,
        }
    }

    pub fn limited(self, limit: &RecordLimit) -> Self {
        Self { limit: limit.clone(), ..self }
    }

    fn cut(&mut self) -> Result<Option<Records>> {
        let mut growth = self.limit.begin();
        let mut records = Vec::new();
        let mut seen = self.rest.len();
        let mut buffer = Buffer::default();
        // Where the record that is being read starts.
        let mut start = 0;
        while records.is_empty()
            && let Some(mut source) = self.source.take()
        {
            growth.reach(seen, "a record")?;
            let len = seen + self.chunk_bytes.max(seen.min(LONGEST_STEP));
            if buffer.is_empty() {
                buffer = self.buffers.take(len)?;
                buffer[..seen].copy_from_slice(&self.rest);
                self.rest = Bytes::new();
            } else {
                if start > 0 {
                    buffer.copy_within(start.., 0);
                }
                self.buffers.grow(&mut buffer, len)?;
            }
            let ended = fill(&mut source, &mut buffer, seen);
            let done = self.framing.scan(&buffer, seen, matches!(ended, Ok(true)), &mut records);
            start = *done.as_ref().unwrap_or(&0);
            seen = buffer.len() - start;
            match ended.and_then(|ended| done.map(|_| ended)) {
                Ok(ended) => self.source = (!ended).then_some(source),
                Err(error) => self.failure = Some(error),
            }
        }
        if records.is_empty() {
            return self.failure.take().map_or(Ok(None), Err);
        }
        let data = buffer.freeze();
        // A slice would keep a long record in memory.
        self.rest = match start > self.chunk_bytes + LONGEST_STEP {
            true => Bytes::copy_from_slice(&data[start..]),
            false => data.slice(start..),
        };
        Ok(Some(Records { data, records }))
    }
}

impl Iterator for Cutter {
    type Item = Result<Records>;

    fn next(&mut self) -> Option<Result<Records>> {
        self.cut().transpose()
    }
}

/// Records as chunks, which `decode` makes rows of on any thread.
pub(super) fn chunks(
    cut: impl Iterator<Item = Result<Records>> + Send + 'static,
    consumed: Consumed,
    request: &Request,
    decode: impl Fn(Records) -> Result<Decoded> + Send + Sync + 'static,
) -> Chunks {
    let most_rows = request.most_rows();
    let row_bytes = request.fixed_row_bytes();
    let decode = Arc::new(decode);
    let shares = cut.flat_map(move |records| match records {
        Ok(records) => records.shares(most_rows).into_iter().map(Ok).collect(),
        Err(error) => vec![Err(error)],
    });
    Box::new(shares.map(move |records| {
        let records = records?;
        let rows = records.records.len();
        let decode = decode.clone();
        Ok(Chunk {
            rows: rows as u64,
            memory: records.data.len() + rows * row_bytes,
            stored: consumed.take(),
            decode: Box::new(move || decode(records)),
        })
    }))
}

impl Records {
    fn shares(self, most_rows: usize) -> Vec<Self> {
        if self.records.len() <= most_rows {
            return vec![self];
        }
        let share = |records: &[Record]| Self { data: self.data.clone(), records: records.into() };
        self.records.chunks(most_rows).map(share).collect()
    }
}

/// Fills the buffer from `len` on, cuts it to what was read, and says whether the source ended.
fn fill(source: &mut impl Read, buffer: &mut Buffer, mut len: usize) -> Result<bool> {
    let mut ended = Ok(false);
    while len < buffer.len() && matches!(ended, Ok(false)) {
        match source.read(&mut buffer[len..]) {
            Ok(0) => ended = Ok(true),
            Ok(read) => len += read,
            Err(error) => ended = Err(error),
        }
    }
    buffer.truncate(len);
    Ok(ended?)
}
