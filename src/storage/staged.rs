//! A local file under a hidden temporary name, which is synced and then renamed.

use std::os::unix::fs::{FileExt, MetadataExt};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::{fs, io};

use super::location::Location;
use crate::error::{Error, ErrorKind, Result};
use crate::runtime::{Buffer, Buffers, spawn};

/// Small files stay in the page cache.
const FIRST_BUFFER: usize = 256 << 10;
/// The rest goes straight to the disk, which saves a copy and leaves the last sync little to do.
const DIRECT_BUFFER: usize = 2 << 20;

/// A disk that has a cache of its own can hold up all writing while a large sync empties it.
const SYNC_BYTES: u64 = 16 << 20;

pub(super) struct Staged {
    temporary: Location,
    is_renamed: bool,
    /// `None` if it is opened anew for each write.
    file: Option<Arc<fs::File>>,
    buffers: Buffers,
    buffer: Option<Buffer>,
    buffered: usize,
    written: u64,
    is_direct: bool,
    /// The last sync that was begun on the side, and what had been written then.
    early_sync: Option<JoinHandle<io::Result<()>>>,
    synced: u64,
}

impl Staged {
    pub fn create(target: &Location, scratch: &Location, buffers: Buffers) -> Result<Self> {
        // By the whole path, since files in different folders can share a name.
        let hash = xxhash_rust::xxh3::xxh3_64(target.as_str().as_bytes());
        let temporary = scratch.join(&format!(".stook-{hash:016x}.tmp"));
        let file =
            fs::File::options().write(true).create(true).truncate(false).open(temporary.path())?;
        // The last holder may have renamed it between our open and our lock.
        let held = file.metadata()?.ino();
        let is_taken = matches!(file.try_lock(), Err(fs::TryLockError::WouldBlock));
        if is_taken || !fs::metadata(temporary.path()).is_ok_and(|now| now.ino() == held) {
            return Err(Error::new(ErrorKind::AlreadyExists, "another job is writing it"));
        }
        // A killed job may have left some.
        file.set_len(0)?;
        Ok(Self {
            temporary,
            is_renamed: false,
            file: Some(Arc::new(file)),
            buffers,
            buffer: None,
            buffered: 0,
            written: 0,
            is_direct: false,
            early_sync: None,
            synced: 0,
        })
    }

    /// Its lock goes too, so the job must have the scratch folder to itself.
    pub fn release_descriptor(&mut self) {
        self.file = None;
    }

    fn open(&self) -> io::Result<Arc<fs::File>> {
        match &self.file {
            Some(file) => Ok(file.clone()),
            None => fs::File::options().write(true).open(self.temporary.path()).map(Arc::new),
        }
    }

    pub fn write(&mut self, mut bytes: &[u8]) -> Result<()> {
        while !bytes.is_empty() {
            let buffer = match &mut self.buffer {
                Some(buffer) => buffer,
                None => self.buffer.insert(self.buffers.take(FIRST_BUFFER)?),
            };
            let (now, later) = bytes.split_at(bytes.len().min(buffer.len() - self.buffered));
            buffer[self.buffered..][..now.len()].copy_from_slice(now);
            self.buffered += now.len();
            bytes = later;
            if self.buffered == buffer.len() {
                self.flush()?;
                self.sync_early()?;
                if self.written == FIRST_BUFFER as u64 && self.file.is_some() {
                    self.buffer = Some(self.buffers.take(DIRECT_BUFFER)?);
                    self.set_direct(true);
                }
            }
        }
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        let Some(buffer) = &self.buffer else { return Ok(()) };
        match self.open()?.write_all_at(&buffer[..self.buffered], self.written) {
            // The file system took the flag, but not this write.
            Err(error) if self.is_direct && error.raw_os_error() == Some(libc::EINVAL) => {
                self.set_direct(false);
                self.flush()
            }
            Err(error) => Err(error),
            Ok(()) => {
                self.written += self.buffered as u64;
                self.buffered = 0;
                Ok(())
            }
        }
    }

    fn sync_early(&mut self) -> io::Result<()> {
        let Some(file) = self.file.clone() else { return Ok(()) };
        if self.written >= self.synced + SYNC_BYTES
            && self.early_sync.as_ref().is_none_or(JoinHandle::is_finished)
        {
            self.await_early_sync()?;
            // Without a thread to spare, the last sync does it all.
            self.early_sync = spawn("stook-sync", move || file.sync_data()).ok();
            self.synced = self.written;
        }
        Ok(())
    }

    /// The system tells of a failed write only once, so this result counts.
    fn await_early_sync(&mut self) -> io::Result<()> {
        let Some(thread) = self.early_sync.take() else { return Ok(()) };
        thread.join().map_err(|_| io::Error::other("the thread that syncs it died"))?
    }

    fn set_direct(&mut self, is_direct: bool) {
        #[cfg(target_os = "linux")]
        if is_direct != self.is_direct
            && let Some(file) = &self.file
        {
            use std::os::fd::AsRawFd;
            let flags = if is_direct { libc::O_DIRECT } else { 0 };
            // SAFETY: the descriptor is open, and `F_SETFL` takes an integer. A refusal is harmless.
            unsafe { libc::fcntl(file.as_raw_fd(), libc::F_SETFL, flags) };
        }
        self.is_direct = is_direct;
    }

    /// Ends the writing, replaces the first bytes with `head`, and frees the buffer.
    pub fn close(&mut self, head: &[u8]) -> Result<()> {
        self.set_direct(false);
        self.flush()?;
        self.open()?.write_all_at(head, 0)?;
        self.buffer = None;
        Ok(())
    }

    pub fn commit(mut self, target: &Location) -> Result<()> {
        self.await_early_sync()?;
        self.open()?.sync_data()?;
        fs::rename(self.temporary.path(), target.path())?;
        self.is_renamed = true;
        Ok(())
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        // Its descriptor holds the lock too.
        let _ = self.await_early_sync();
        if !self.is_renamed {
            // The job is failing already, and its next run clears the scratch folder.
            let _ = self.temporary.remove_file();
        }
    }
}
