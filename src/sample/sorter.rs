//! Sorts rows by their keys: in memory if they fit, else as sorted runs in `temp_dir` that are then merged.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs;
use std::io::{BufReader, BufWriter, Read, Write};
use std::ops::Range;
use std::sync::Arc;

use crate::error::{Error, Result};
use crate::runtime::{Context, Pages};
use crate::storage::Ranges;

/// The key, the size and the length of the bytes that follow.
type Head = [u64; 3];
const HEAD: usize = size_of::<Head>();
/// A place in the index, which grows by doubling.
const INDEXED: usize = 32;

pub(super) struct Sorter<'a> {
    context: &'a Context,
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

impl<'a> Sorter<'a> {
    pub fn new(context: &'a Context) -> Self {
        // The rest is for the pages that are being decoded, and the files' buffers.
        let budget = (context.memory / 4).max(64 << 10);
        Self {
            context,
            budget,
            arena: Pages::new(0),
            used: 0,
            index: Vec::new(),
            spill: None,
            runs: Vec::new(),
            progress: None,
        }
    }

    pub fn push(&mut self, key: u64, size: u64, bytes: &[u8]) -> Result<()> {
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
        head.copy_from_slice(bytemuck::bytes_of(&[key, size, bytes.len() as u64]));
        rest.copy_from_slice(bytes);
        self.index.push((key, self.used));
        self.used += len;
        Ok(())
    }

    /// A row's size, and its bytes with the head.
    fn at(&self, place: usize) -> (u64, &[u8]) {
        let [_, size, len]: Head = bytemuck::pod_read_unaligned(&self.arena[place..][..HEAD]);
        (size, &self.arena[place..][..HEAD + len as usize])
    }

    fn spill(&mut self) -> Result<()> {
        if self.spill.is_none() {
            self.context.check_temporary_space(
                (self.used as f64 / self.progress.unwrap_or(1.0).max(1e-9)) as u64,
            )?;
            self.spill = Some(self.context.temporary_file()?);
        }
        self.index.sort_unstable();
        let mut file =
            BufWriter::with_capacity(1 << 20, self.spill.as_ref().expect("it was just made"));
        let written = self
            .index
            .iter()
            .try_for_each(|&(_, place)| file.write_all(self.at(place).1))
            .and_then(|()| file.flush());
        written.map_err(|error| self.context.temp_dir_error(&error))?;
        drop(file);
        let start = self.runs.last().map_or(0, |run| run.end);
        self.runs.push(start..start + self.used as u64);
        (self.used, _) = (0, self.index.clear());
        Ok(())
    }

    pub fn spilled_bytes(&self) -> u64 {
        self.runs.last().map_or(0, |run| run.end + self.used as u64)
    }

    /// Visits each row's size and bytes in order, for as long as `visit` says to go on.
    pub fn drain(mut self, mut visit: impl FnMut(u64, &[u8]) -> Result<bool>) -> Result<()> {
        if self.spill.is_none() {
            self.index.sort_unstable();
            for (size, row) in self.index.iter().map(|&(_, place)| self.at(place)) {
                if !visit(size, &row[HEAD..])? {
                    break;
                }
            }
            return Ok(());
        }
        self.spill()?;
        let Self { spill: Some(spill), runs, budget, context, arena, index, .. } = self else {
            return Ok(());
        };
        drop((arena, index));
        let (file, buffer_bytes) = (
            Ranges::local(Arc::new(spill), runs[runs.len() - 1].end),
            (budget / runs.len()).clamp(16 << 10, 1 << 20),
        );
        let open = |run: &Range<u64>| {
            BufReader::with_capacity(buffer_bytes, file.stream(run.start).take(run.end - run.start))
        };
        let (mut readers, mut heads, mut row) =
            (runs.iter().map(open).collect::<Vec<_>>(), BinaryHeap::new(), Vec::new());
        let failed = |error| context.temp_dir_error(&error);
        for (run, reader) in readers.iter_mut().enumerate() {
            heads.extend(next_head(reader).map_err(failed)?.map(|head| Reverse((head, run))));
        }
        while let Some(Reverse(([_, size, len], run))) = heads.pop() {
            row.resize(row.len().max(len as usize), 0);
            readers[run].read_exact(&mut row[..len as usize]).map_err(failed)?;
            if !visit(size, &row[..len as usize])? {
                break;
            }
            heads.extend(
                next_head(&mut readers[run]).map_err(failed)?.map(|head| Reverse((head, run))),
            );
        }
        Ok(())
    }
}

fn next_head(reader: &mut impl std::io::BufRead) -> std::io::Result<Option<Head>> {
    let mut head = Head::default();
    if reader.fill_buf()?.is_empty() {
        Ok(None)
    } else {
        reader.read_exact(bytemuck::bytes_of_mut(&mut head)).map(|()| Some(head))
    }
}
