//! Sorts rows by their keys, and keeps the order of equal ones.
//!
//! Rows that do not fit in memory go to sorted runs in `temp_dir` that are then merged.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::ops::Range;
use std::sync::Arc;

use super::ranges::Ranges;
use crate::error::{Error, Result};
use crate::runtime::{Context, Pages, prefetch};

/// The key, the value and the length of the bytes that follow.
type Head = [u64; 3];
const HEAD: usize = size_of::<Head>();
/// A place in the index, which grows by doubling.
const INDEXED: usize = 32;

pub(crate) struct Sorter {
    context: Context,
    budget: usize,
    /// The rows not yet spilled, each after its head.
    arena: Pages,
    used: usize,
    /// Each key, and where its head is.
    index: Vec<(u64, usize)>,
    spill: Option<fs::File>,
    runs: Vec<Range<u64>>,
    /// The share of the input that has come, for telling the space that all will take.
    pub progress: Option<f64>,
}

#[derive(Clone, Copy)]
pub(crate) struct Entry<'a> {
    pub key: u64,
    pub value: u64,
    pub bytes: &'a [u8],
}

impl Sorter {
    /// It takes a quarter of the memory. The rest is for other sorters, the pages being decoded, and buffers.
    pub fn new(context: &Context) -> Self {
        Self::within(context.memory / 4, context)
    }

    pub fn within(budget: usize, context: &Context) -> Self {
        Self {
            context: context.clone(),
            budget: budget.max(64 << 10),
            arena: Pages::new(0),
            used: 0,
            index: Vec::new(),
            spill: None,
            runs: Vec::new(),
            progress: None,
        }
    }

    pub fn push(&mut self, key: u64, value: u64, bytes: &[u8]) -> Result<()> {
        let len = HEAD + bytes.len();
        if self.used > 0 && self.used + len + INDEXED * self.index.len() > self.budget {
            self.spill()?;
        }
        if self.used + len > self.arena.len() {
            // Pages that are never touched cost nothing.
            let wanted = self.budget.max(len);
            self.arena = Pages::try_new(wanted).ok_or_else(|| {
                Error::argument(format!("cannot reserve {wanted} bytes (lower memory)"))
            })?;
        }
        let (head, rest) = self.arena[self.used..][..len].split_at_mut(HEAD);
        head.copy_from_slice(bytemuck::bytes_of(&[key, value, bytes.len() as u64]));
        rest.copy_from_slice(bytes);
        self.index.push((key, self.used));
        self.used += len;
        Ok(())
    }

    /// A row's value, and its bytes with the head.
    fn at(&self, place: usize) -> (u64, &[u8]) {
        let [_, value, len]: Head = bytemuck::pod_read_unaligned(&self.arena[place..][..HEAD]);
        (value, &self.arena[place..][..HEAD + len as usize])
    }

    fn spill(&mut self) -> Result<()> {
        if self.spill.is_none() {
            let share_so_far = self.progress.unwrap_or(1.0).max(1e-9);
            self.context.check_temporary_space((self.used as f64 / share_so_far) as u64)?;
            self.spill = Some(self.context.temporary_file()?);
        }
        self.index.sort_unstable();
        let file = self.spill.as_ref().expect("it was just made");
        self.write_run(file).map_err(|error| self.context.temp_dir_error(&error))?;
        let start = self.runs.last().map_or(0, |run| run.end);
        self.runs.push(start..start + self.used as u64);
        self.used = 0;
        self.index.clear();
        Ok(())
    }

    fn write_run(&self, file: &fs::File) -> io::Result<()> {
        let mut file = BufWriter::with_capacity(1 << 20, file);
        for &(_, place) in &self.index {
            let (_, row) = self.at(place);
            file.write_all(row)?;
        }
        file.flush()
    }

    pub fn spilled_bytes(&self) -> u64 {
        self.runs.last().map_or(0, |run| run.end + self.used as u64)
    }

    pub fn sorted(mut self) -> Result<Sorted> {
        let mut readers = Vec::new();
        let mut heads = BinaryHeap::new();
        match self.spill {
            None => self.index.sort_unstable(),
            Some(_) => self.spill()?,
        }
        if let Some(spill) = self.spill.take() {
            self.arena = Pages::new(0);
            self.index = Vec::new();
            let file = Ranges::local(Arc::new(spill), self.spilled_bytes());
            let buffer_bytes = (self.budget / self.runs.len()).clamp(16 << 10, 1 << 20);
            for (number, run) in self.runs.iter().enumerate() {
                let stream = file.stream(run.start).take(run.end - run.start);
                let mut reader = BufReader::with_capacity(buffer_bytes, stream);
                let head = next_head(&mut reader, number);
                heads.extend(head.map_err(|error| self.context.temp_dir_error(&error))?);
                readers.push(Box::new(reader) as _);
            }
        }
        Ok(Sorted { sorter: self, taken: 0, readers, heads, row: Vec::new() })
    }
}

/// A run's next key, the run's number, and the rest of the head.
type Next = Reverse<(u64, usize, u64, u64)>;

pub(crate) struct Sorted {
    sorter: Sorter,
    /// Of the rows in memory.
    taken: usize,
    readers: Vec<Box<dyn BufRead + Send>>,
    heads: BinaryHeap<Next>,
    row: Vec<u8>,
}

impl Sorted {
    pub fn next_key(&self) -> Option<u64> {
        let in_memory = self.sorter.index.get(self.taken).map(|(key, _)| *key);
        in_memory.or_else(|| Some(self.heads.peek()?.0.0))
    }

    pub fn next(&mut self) -> Result<Option<Entry<'_>>> {
        let Sorter { context, index, arena, .. } = &self.sorter;
        context.monitor.cancel.check()?;
        if let Some(&(key, place)) = index.get(self.taken) {
            self.taken += 1;
            if let Some(&(_, later)) = index.get(self.taken + 4) {
                prefetch(&arena[later..][..HEAD]);
            }
            let (value, row) = self.sorter.at(place);
            return Ok(Some(Entry { key, value, bytes: &row[HEAD..] }));
        }
        let Some(Reverse((key, run, value, len))) = self.heads.pop() else { return Ok(None) };
        self.row.resize(self.row.len().max(len as usize), 0);
        let reader = &mut self.readers[run];
        let row = &mut self.row[..len as usize];
        let next = reader.read_exact(row).and_then(|()| next_head(reader, run));
        self.heads.extend(next.map_err(|error| context.temp_dir_error(&error))?);
        Ok(Some(Entry { key, value, bytes: row }))
    }
}

fn next_head(reader: &mut impl BufRead, run: usize) -> io::Result<Option<Next>> {
    if reader.fill_buf()?.is_empty() {
        return Ok(None);
    }
    let mut head = Head::default();
    reader.read_exact(bytemuck::bytes_of_mut(&mut head))?;
    Ok(Some(Reverse((head[0], run, head[1], head[2]))))
}
