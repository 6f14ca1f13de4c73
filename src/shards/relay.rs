//! Hands a large shard's ids to a thread of its own, which sums and writes them.
//!
//! One file takes no more than one thread can write. With a backlog, the next shards begin while
//! this one is still being written, and so writing keeps up with many cores.

use std::ops::Range;
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread::JoinHandle;

use super::manifest::ShardFile;
use super::summed::Summed;
use crate::error::{Error, ErrorKind, Result};
use crate::runtime::{Buffer, Buffers, Cancel, Context, spawn};
use crate::storage::NewFile;

const LARGEST_PIECE: usize = 1 << 20;
/// A shorter stretch of a batch is copied, or it would keep all of that in memory.
const SHORTEST_SHARED: usize = 64 << 10;

/// The bytes that wait for the threads of one pack's shards.
pub(crate) struct Backlog {
    bytes: Mutex<usize>,
    has_shrunk: Condvar,
    most_bytes: usize,
    /// For the ids that are copied.
    buffers: Buffers,
}

impl Backlog {
    pub fn most_bytes(context: &Context) -> usize {
        context.pipeline_bytes().min(context.memory / 16)
    }

    pub(super) fn new(context: &Context) -> Arc<Self> {
        let most_bytes = Self::most_bytes(context);
        let buffers = Buffers::new(most_bytes + 4 * LARGEST_PIECE);
        Arc::new(Self { bytes: Mutex::new(0), has_shrunk: Condvar::new(), most_bytes, buffers })
    }

    /// Waits for room. A thread that fails or is cancelled drops its pieces, so the wait ends.
    fn admit(self: &Arc<Self>, stretch: Stretch) -> Piece {
        let bytes = self.bytes.lock().unwrap_or_else(PoisonError::into_inner);
        let bytes = self.has_shrunk.wait_while(bytes, |bytes| *bytes > self.most_bytes);
        *bytes.unwrap_or_else(PoisonError::into_inner) += stretch.range.len();
        Piece { stretch, backlog: self.clone() }
    }
}

struct Stretch {
    buffer: Arc<Buffer>,
    range: Range<usize>,
}

struct Piece {
    stretch: Stretch,
    backlog: Arc<Backlog>,
}

impl Drop for Piece {
    fn drop(&mut self) {
        *self.backlog.bytes.lock().unwrap_or_else(PoisonError::into_inner) -=
            self.stretch.range.len();
        self.backlog.has_shrunk.notify_one();
    }
}

/// The file, once its thread has written all that it was given. Dropping it waits for that too.
pub(super) struct Late(Option<JoinHandle<Result<Summed>>>);

impl Late {
    fn join(&mut self) -> Result<Summed> {
        let joined = self.0.take().and_then(|thread| thread.join().ok());
        joined.ok_or_else(|| Error::new(ErrorKind::Internal, "a shard's writing thread died"))?
    }

    pub fn close(mut self, header: &[u8]) -> Result<(ShardFile, NewFile)> {
        self.join()?.close(header)
    }
}

impl Drop for Late {
    fn drop(&mut self) {
        // The job is failing already, or wants none of this shard.
        let _ = self.join();
    }
}

pub(super) struct Relay {
    /// It is dropped before `late`, which waits for that.
    sender: Sender<Piece>,
    late: Late,
    backlog: Arc<Backlog>,
    /// The ids that are not yet sent: first those that are copied, then those that are still in their batch.
    copied: Option<(Buffer, usize)>,
    lent: Option<Stretch>,
}

impl Relay {
    pub fn start(mut file: Summed, backlog: Arc<Backlog>, cancel: Cancel) -> Result<Self> {
        let (sender, pieces) = channel::<Piece>();
        let thread = spawn("stook-write", move || {
            let _watch = cancel.watch();
            for piece in pieces {
                cancel.check()?;
                file.write(&piece.stretch.buffer[piece.stretch.range.clone()])?;
            }
            Ok(file)
        })?;
        Ok(Self { sender, late: Late(Some(thread)), backlog, copied: None, lent: None })
    }

    /// If `ids` lie in `batch`, they need not be copied.
    pub fn write(&mut self, ids: &[u8], batch: &Arc<Buffer>) -> Result<()> {
        let start = ids.as_ptr().addr().checked_sub(batch.as_ptr().addr());
        let range = start.map(|start| start..start + ids.len());
        let range = range.filter(|range| range.end <= batch.len());
        if let (Some(lent), Some(range)) = (&mut self.lent, &range)
            && Arc::ptr_eq(&lent.buffer, batch)
            && lent.range.end == range.start
        {
            lent.range.end = range.end;
            return Ok(());
        }
        self.pass_on_lent()?;
        match range {
            Some(range) => self.lent = Some(Stretch { buffer: batch.clone(), range }),
            None => self.copy(ids)?,
        }
        Ok(())
    }

    /// Lets go of the batch that was last written from.
    pub fn pass_on_lent(&mut self) -> Result<()> {
        let Some(Stretch { buffer, range }) = self.lent.take() else { return Ok(()) };
        if range.len() < SHORTEST_SHARED {
            return self.copy(&buffer[range]);
        }
        self.send_copied()?;
        range.clone().step_by(LARGEST_PIECE).try_for_each(|start| {
            let range = start..range.end.min(start + LARGEST_PIECE);
            self.send(Stretch { buffer: buffer.clone(), range })
        })
    }

    fn copy(&mut self, mut ids: &[u8]) -> Result<()> {
        while !ids.is_empty() {
            let (buffer, filled) = match &mut self.copied {
                Some(copied) => copied,
                None => self.copied.insert((self.backlog.buffers.take(4 * SHORTEST_SHARED)?, 0)),
            };
            let (now, later) = ids.split_at(ids.len().min(buffer.len() - *filled));
            buffer[*filled..][..now.len()].copy_from_slice(now);
            *filled += now.len();
            ids = later;
            if *filled == buffer.len() {
                self.send_copied()?;
            }
        }
        Ok(())
    }

    fn send_copied(&mut self) -> Result<()> {
        let Some((buffer, filled)) = self.copied.take() else { return Ok(()) };
        self.send(Stretch { buffer: Arc::new(buffer), range: 0..filled })
    }

    fn send(&mut self, stretch: Stretch) -> Result<()> {
        match self.sender.send(self.backlog.admit(stretch)) {
            Ok(()) => Ok(()),
            // The thread has ended, and its own error says why.
            Err(_) => self.late.join().map(drop),
        }
    }

    pub fn end(mut self) -> Result<Late> {
        self.pass_on_lent()?;
        self.send_copied()?;
        Ok(self.late)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::random::Random;
    use crate::storage::Location;

    #[test]
    fn lent_and_copied_ids_reach_the_file_in_order() {
        let folder = tempfile::tempdir().unwrap();
        let mut random = Random::new(6);
        let mut new_batch = || {
            let mut batch = Buffers::new(0).take(3 * LARGEST_PIECE).unwrap();
            batch.fill_with(|| random.below(256) as u8);
            Arc::new(batch)
        };
        let batches = [new_batch(), new_batch()];
        for memory in [1, 1 << 30] {
            let context = Context { memory, ..Context::for_test(2) };
            let path = folder.path().join(memory.to_string());
            let target = Location::parse(path.to_str().unwrap(), &context).unwrap();
            let file = Summed::new(String::new(), NewFile::alone(&target, &context).unwrap());
            let backlog = Backlog::new(&context);
            let mut relay = Relay::start(file, backlog.clone(), Cancel::new()).unwrap();
            let mut expected = Vec::new();
            let mut start = 0;
            for _ in 0..200 {
                let longest = random.pick(&[1, 100, 100, SHORTEST_SHARED, 2 * LARGEST_PIECE]);
                let len = random.below(longest as u64) as usize;
                if start + len > batches[0].len() || random.below(4) == 0 {
                    start = random.below(LARGEST_PIECE as u64) as usize;
                }
                let ids = &batches[random.pick(&[0, 0, 0, 1])][start..start + len];
                relay.write(ids, &batches[random.pick(&[0, 0, 0, 1])]).unwrap();
                expected.extend_from_slice(ids);
                start += len;
            }
            let (listed, file) = relay.end().unwrap().close(&[]).unwrap();
            file.commit().unwrap();
            assert!(std::fs::read(path).unwrap() == expected);
            assert_eq!(listed.checksum, format!("{:016x}", xxhash_rust::xxh3::xxh3_64(&expected)));
            assert_eq!(*backlog.bytes.lock().unwrap(), 0);
        }
    }
}
