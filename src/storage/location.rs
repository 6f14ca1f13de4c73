//! A place for a file or a folder, which need not exist.

use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::{fmt, fs, io};

use bytes::Bytes;

use super::{File, NewFile};
use crate::error::{At, Error, ErrorKind, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Location(String);

pub(crate) enum Found {
    File(File),
    Folder,
    Nothing,
}

/// Holds a folder against other jobs until it is dropped, or the process dies.
pub(crate) struct Lock(fs::File);

impl Location {
    pub fn parse(uri: &str) -> Result<Self> {
        match uri.split_once("://") {
            _ if uri.is_empty() => Err(Error::argument("a path is empty")),
            None => Ok(Self(uri.into())),
            Some(("file", path)) => Ok(Self(path.into())),
            Some((scheme, _)) => Err(Error::new(
                ErrorKind::Unsupported,
                format!("{scheme}:// is not supported here; use a local path"),
            )),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub(super) fn path(&self) -> &Path {
        Path::new(&self.0)
    }

    pub fn join(&self, name: &str) -> Self {
        Self(format!("{}/{name}", self.0.trim_end_matches('/')))
    }

    pub fn name(&self) -> &str {
        self.0.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
    }

    pub fn parent(&self) -> Self {
        match self.0.trim_end_matches('/').rsplit_once('/') {
            None => Self(".".into()),
            Some(("", _)) => Self("/".into()),
            Some((parent, _)) => Self(parent.into()),
        }
    }

    pub fn find(&self) -> Result<Found> {
        Ok(match unless_missing(fs::metadata(self.path())).at(self)? {
            None => Found::Nothing,
            Some(metadata) if metadata.is_dir() => Found::Folder,
            Some(metadata) if metadata.is_file() => Found::File(File::new(self.clone(), &metadata)),
            Some(_) => return Err(Error::argument(format!("{self}: not a regular file"))),
        })
    }

    /// The names in this folder, sorted. A missing folder has none.
    pub fn names(&self) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for entry in unless_missing(fs::read_dir(self.path())).at(self)?.into_iter().flatten() {
            let name = entry.at(self)?.file_name().into_string();
            names.push(name.map_err(|name| {
                Error::data(format!("{self}: the name {name:?} is not UTF-8 (rename the file)"))
            })?);
        }
        names.sort_unstable();
        Ok(names)
    }

    pub fn read_if_present(&self) -> Result<Option<Bytes>> {
        Ok(unless_missing(fs::read(self.path())).at(self)?.map(Bytes::from))
    }

    /// Writes a small file, whole or not at all.
    pub fn write(&self, bytes: &[u8], scratch: &Self) -> Result<()> {
        let mut file = NewFile::create(self, scratch)?;
        file.write(bytes)?;
        file.commit()?;
        self.parent().sync_folder()
    }

    pub fn create_folder(&self) -> Result<()> {
        fs::create_dir_all(self.path()).at(self)
    }

    /// Makes renames and removals in this folder survive a power cut.
    pub fn sync_folder(&self) -> Result<()> {
        match fs::File::open(self.path()).and_then(|folder| folder.sync_all()) {
            // Some file systems cannot sync a folder.
            Err(error) if error.raw_os_error() == Some(libc::EINVAL) => Ok(()),
            result => result.at(self),
        }
    }

    pub fn remove_file(&self) -> Result<()> {
        unless_missing(fs::remove_file(self.path())).at(self).map(drop)
    }

    pub fn remove_folder(&self) -> Result<()> {
        unless_missing(fs::remove_dir_all(self.path())).at(self).map(drop)
    }

    /// Creates this folder and locks it, or gives `None` if another job holds it.
    pub fn lock_folder(&self) -> Result<Option<Lock>> {
        self.create_folder()?;
        let Some(folder) = unless_missing(fs::File::open(self.path())).at(self)? else {
            return Ok(None);
        };
        // Any other failure means a file system without locks, which must not stop the job.
        if let Err(fs::TryLockError::WouldBlock) = folder.try_lock() {
            return Ok(None);
        }
        // The last holder may have removed the folder between our open and our lock.
        let held = folder.metadata().at(self)?.ino();
        Ok(fs::metadata(self.path()).is_ok_and(|now| now.ino() == held).then_some(Lock(folder)))
    }

    /// The path without links or dots, for telling whether two places overlap.
    pub fn resolved(&self) -> Result<PathBuf> {
        let absolute = std::path::absolute(self.path()).at(self)?;
        let mut resolved = PathBuf::new();
        for component in absolute.components() {
            match component {
                Component::ParentDir => drop(resolved.pop()),
                other => resolved.push(other),
            }
            resolved = resolved.canonicalize().unwrap_or(resolved);
        }
        Ok(resolved)
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough while a forked child shares the descriptor.
        let _ = self.0.unlock();
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
