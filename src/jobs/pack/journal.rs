//! What an unfinished pack has done, so that `resume` can go on from there.
//!
//! The journal is a folder beside the shards. It holds the job's settings, numbered records of
//! finished shards, and the shards that are being written.

use std::cell::Cell;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::JoinHandle;

use serde::{Deserialize, Serialize};

use crate::dataset::Position;
use crate::error::{Error, ErrorKind, Result};
use crate::runtime::{Cancel, Skip};
use crate::shards::{Shard, Style, Tally};
use crate::storage::{Location, NewFile, Stored};

const START: &str = "start.json";
/// Each holds its files open.
const MOST_WAITING_SHARDS: usize = 16;

/// A split's state at the start of a batch.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Mark {
    pub cursor: Position,
    /// In the documents before the cursor.
    pub tokens: u64,
    pub tally: Tally,
    pub skips: usize,
}

/// To come back to a shard's end: read from the mark, pass over the documents' first `placed`
/// tokens, and then over the first `window_tokens` that `best_fit` gives.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Checkpoint {
    pub mark: Mark,
    pub placed: u64,
    pub window_tokens: u64,
}

/// How far a split has come.
#[derive(Clone, Default)]
pub(super) struct Progress {
    pub checkpoint: Checkpoint,
    pub shards: Vec<Shard>,
    pub skipped: Vec<Skip>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    pub split: usize,
    pub shard: Shard,
    pub checkpoint: Checkpoint,
    /// Those between the last entry's mark and this one's.
    pub skipped: Vec<Skip>,
}

#[derive(Serialize, Deserialize)]
struct Start {
    options: Style,
}

impl Stored for Start {
    const FORMAT: &str = "stook-pack-start";
    const VERSION: u64 = 1;
}

#[derive(Serialize, Deserialize)]
struct Record {
    entries: Vec<Entry>,
}

impl Stored for Record {
    const FORMAT: &str = "stook-pack-record";
    const VERSION: u64 = 1;
}

#[derive(Clone)]
pub(super) struct Journal {
    pub folder: Location,
    records: usize,
}

impl Journal {
    pub fn new(folder: Location) -> Self {
        Self { folder, records: 0 }
    }

    fn record(&self, number: usize) -> Location {
        self.folder.join(&format!("{number:08}.json"))
    }

    pub fn style(&self) -> Result<Option<Style>> {
        Ok(Start::load(&self.folder.join(START))?.map(|start| start.options))
    }

    pub fn has_records(&self) -> Result<bool> {
        Ok(self.record(0).read_if_present()?.is_some())
    }

    /// From the first on, so that a half-cleared journal reads as an empty one.
    pub fn clear_records(&self) -> Result<()> {
        self.record(0).remove_file()?;
        self.folder
            .names()?
            .iter()
            .filter(|name| *name != START)
            .try_for_each(|name| self.folder.join(name).remove_file())
    }

    pub fn begin(&self, style: &Style) -> Result<()> {
        self.folder.join(START).write(&Start { options: style.clone() }.to_bytes(), &self.folder)
    }

    pub fn replay(&mut self, splits: usize) -> Result<Vec<Progress>> {
        let mut all = vec![Progress::default(); splits];
        while let Some(record) = Record::load(&self.record(self.records))? {
            for Entry { split, shard, checkpoint, skipped } in record.entries {
                let progress = all.get_mut(split).filter(|progress| {
                    progress.skipped.len() + skipped.len() == checkpoint.mark.skips
                });
                let progress = progress.ok_or_else(|| {
                    Error::data(format!(
                        "{}: it is damaged (start again with overwrite)",
                        self.folder
                    ))
                })?;
                progress.shards.push(shard);
                progress.skipped.extend(skipped);
                progress.checkpoint = checkpoint;
            }
            self.records += 1;
        }
        Ok(all)
    }

    /// Names the shards first, so that a record never speaks of one that a power cut could lose.
    fn keep(mut self, shards: &Receiver<Work>) -> Result<()> {
        while let Ok(first) = shards.recv() {
            let mut entries = Vec::new();
            for (files, entry) in
                std::iter::once(first).chain(shards.try_iter().take(MOST_WAITING_SHARDS))
            {
                files.into_iter().try_for_each(NewFile::commit)?;
                entries.push(entry);
            }
            self.folder.parent().sync_folder()?;
            self.record(self.records).write(&Record { entries }.to_bytes(), &self.folder)?;
            self.records += 1;
        }
        Ok(())
    }
}

type Work = (Vec<NewFile>, Entry);

/// Syncs, names and records shards on a thread of its own. Dropping it waits for those it was given.
pub(super) struct Committer {
    sender: Option<SyncSender<Work>>,
    thread: Cell<Option<JoinHandle<Result<()>>>>,
}

impl Committer {
    pub fn start(journal: Journal, cancel: &Cancel) -> Result<Self> {
        let cancel = cancel.clone();
        let (sender, receiver) = sync_channel(MOST_WAITING_SHARDS);
        let thread = crate::runtime::spawn("stook-commit", move || {
            let _watch = cancel.watch();
            journal.keep(&receiver)
        })?;
        Ok(Self { sender: Some(sender), thread: Cell::new(Some(thread)) })
    }

    pub fn commit(&self, files: Vec<NewFile>, entry: Entry) -> Result<()> {
        match self.sender.as_ref().map(|sender| sender.send((files, entry)).is_ok()) {
            Some(true) => Ok(()),
            _ => self.join().and(Err(died())),
        }
    }

    pub fn finish(mut self) -> Result<()> {
        self.sender = None;
        self.join()
    }

    fn join(&self) -> Result<()> {
        self.thread.take().map_or(Ok(()), |thread| thread.join().unwrap_or_else(|_| Err(died())))
    }
}

impl Drop for Committer {
    fn drop(&mut self) {
        self.sender = None;
        // The job is failing already, with an error of its own.
        let _ = self.join();
    }
}

fn died() -> Error {
    Error::new(ErrorKind::Internal, "the thread that commits shards died")
}
