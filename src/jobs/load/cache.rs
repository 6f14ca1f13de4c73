//! Decoded blocks on a local disk, which the ranks of a machine share. A file gets its name only when it is whole.

use std::fmt::Display;
use std::fs;
use std::io::Seek;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use crate::error::{At, Error, ErrorKind, Result};

/// It holds the format's version.
const PREFIX: &str = "stook-1-";
/// A temporary file this old is a killed process's.
const ABANDONED: Duration = Duration::from_secs(3600);

#[derive(Clone)]
pub(super) struct Cache {
    folder: PathBuf,
    most_bytes: u64,
    key: u128,
    /// What may be written before the folder is measured again.
    room: Arc<AtomicU64>,
}

impl Cache {
    pub fn new(folder: &str, most_bytes: u64) -> Result<Self> {
        if folder.contains("://") {
            return Err(Error::argument("option cache takes a local folder"));
        }
        fs::create_dir_all(folder).at(format_args!("the cache {folder}"))?;
        Ok(Self { folder: folder.into(), most_bytes, key: 0, room: Arc::default() })
    }

    /// `identity` must change whenever the blocks' content does.
    pub fn keyed(self, identity: &str) -> Self {
        Self { key: xxhash_rust::xxh3::xxh3_128(identity.as_bytes()), ..self }
    }

    /// Makes the error for a file of the cache that cannot be read.
    pub fn blame(&self) -> impl Fn(&dyn Display) -> Error + use<> {
        let folder = self.folder.clone();
        move |error| {
            Error::new(
                ErrorKind::Io,
                format!("the cache {}: {error} (remove the folder)", folder.display()),
            )
        }
    }

    /// The block's file, open at its start. It stays readable even if another process evicts it.
    pub fn get_or_write(
        &self,
        block: usize,
        write: impl FnOnce(&mut fs::File) -> Result<()>,
    ) -> Result<fs::File> {
        let path = self.folder.join(format!("{PREFIX}{:032x}-{block}", self.key));
        let place = format!("the cache {}", self.folder.display());
        if let Ok(file) = fs::File::open(&path) {
            return Ok(file);
        }
        let mut file = tempfile::Builder::new()
            .prefix(&format!(".{PREFIX}"))
            .tempfile_in(&self.folder)
            .at(&place)?;
        write(file.as_file_mut()).map_err(|error| {
            if error.kind() == ErrorKind::Io { error.at(&place) } else { error }
        })?;
        let mut keep = || {
            let len = file.as_file().metadata()?.len();
            file.rewind().and_then(|()| file.as_file().sync_data())?;
            let has_room = self
                .room
                .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |room| room.checked_sub(len))
                .is_ok();
            Ok::<_, std::io::Error>(len <= self.most_bytes && (has_room || self.make_room(len)?))
        };
        match keep().at(&place)? {
            true => file.persist(&path).map_err(std::io::Error::from).at(&place),
            false => Ok(file.into_file()),
        }
    }

    /// Removes the oldest of our files until `len` more bytes fit.
    fn make_room(&self, len: u64) -> std::io::Result<bool> {
        let mut files = Vec::new();
        for entry in fs::read_dir(&self.folder)?.flatten() {
            let Ok(metadata) = entry.metadata() else { continue };
            let name = entry.file_name().to_string_lossy().into_owned();
            let written = metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH);
            if name.starts_with(PREFIX) {
                files.push((written, metadata.len(), entry.path()));
            } else if name.starts_with(&format!(".{PREFIX}"))
                && written.elapsed().is_ok_and(|age| age > ABANDONED)
            {
                drop(fs::remove_file(entry.path()));
            }
        }
        files.sort_unstable_by(|a, b| b.cmp(a));
        let mut held = len + files.iter().map(|file| file.1).sum::<u64>();
        while held > self.most_bytes
            && let Some((_, len, path)) = files.pop()
        {
            // Another rank may have removed it first.
            drop(fs::remove_file(path));
            held -= len;
        }
        // Other ranks write too, so this one claims only a part of what is free.
        self.room.store(self.most_bytes.saturating_sub(held) / 16, Ordering::Relaxed);
        Ok(held <= self.most_bytes)
    }
}
