//! Takes closed shards off the packer's hands, in their order.

use std::cell::Cell;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::JoinHandle;

use super::journal::{Entry, Journal};
use crate::error::{Error, ErrorKind, Result};
use crate::runtime::Cancel;
use crate::shards::{Shard, ShardFiles};
use crate::storage::NewFile;

/// Each holds its files open.
const MOST_WAITING_SHARDS: usize = 16;

type Work = (ShardFiles, Entry);
/// The shards in order, each after its split's number.
type Committed = Vec<(usize, Shard)>;

/// Syncs, names and records shards on a thread of its own. Dropping it waits for those it was given.
pub(super) struct Committer {
    sender: Option<SyncSender<Work>>,
    thread: Cell<Option<JoinHandle<Result<Committed>>>>,
}

impl Committer {
    pub fn start(journal: Journal, cancel: &Cancel) -> Result<Self> {
        let cancel = cancel.clone();
        let (sender, receiver) = sync_channel(MOST_WAITING_SHARDS);
        let thread = crate::runtime::spawn("stook-commit", move || {
            let _watch = cancel.watch();
            keep(journal, &receiver)
        })?;
        Ok(Self { sender: Some(sender), thread: Cell::new(Some(thread)) })
    }

    pub fn commit(&self, files: ShardFiles, entry: Entry) -> Result<()> {
        if let Some(sender) = &self.sender
            && sender.send((files, entry)).is_ok()
        {
            return Ok(());
        }
        // The thread has ended, and its own error says why.
        self.join()?;
        Err(died())
    }

    pub fn finish(mut self) -> Result<Committed> {
        self.sender = None;
        self.join()
    }

    fn join(&self) -> Result<Committed> {
        let Some(thread) = self.thread.take() else { return Ok(Vec::new()) };
        thread.join().map_err(|_| died())?
    }
}

impl Drop for Committer {
    fn drop(&mut self) {
        self.sender = None;
        // The job is failing already, with an error of its own.
        let _ = self.join();
    }
}

fn keep(mut journal: Journal, shards: &Receiver<Work>) -> Result<Committed> {
    let mut committed = Vec::new();
    while let Ok(first) = shards.recv() {
        let mut entries = Vec::new();
        for (files, mut entry) in
            std::iter::once(first).chain(shards.try_iter().take(MOST_WAITING_SHARDS))
        {
            files.into_written(&mut entry.shard)?.into_iter().try_for_each(NewFile::commit)?;
            entries.push(entry);
        }
        journal.append(&entries)?;
        committed.extend(entries.into_iter().map(|entry| (entry.split, entry.shard)));
    }
    Ok(committed)
}

fn died() -> Error {
    Error::new(ErrorKind::Internal, "the thread that commits shards died")
}
