//! A place for a file or a folder, which need not exist.

use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fmt, fs, io};

use bytes::Bytes;

use super::file::File;
use super::new_file::NewFile;
use super::remote::{Listed, Object, Stores};
use crate::error::{At, Error, ErrorKind, Result};
use crate::runtime::{Buffers, Context};

#[derive(Clone)]
pub(crate) struct Location {
    /// A path, or a URL without its secrets.
    text: String,
    object: Option<Object>,
    has_secret: bool,
}

pub(crate) enum Found {
    File(File),
    Folder,
    Nothing,
}

/// Holds a local folder against other jobs until it is dropped, or the process dies.
pub(crate) struct Lock(Option<fs::File>);

impl Location {
    /// For several, [`Stores`] shares the connections.
    pub fn parse(uri: &str, context: &Context) -> Result<Self> {
        Stores::new(context).locate(uri)
    }

    pub(super) fn local(path: &str) -> Result<Self> {
        match path {
            "" => Err(Error::argument("a path is empty")),
            _ => Ok(Self { text: path.into(), object: None, has_secret: false }),
        }
    }

    pub(super) fn remote(text: String, object: Object) -> Self {
        Self { text, object: Some(object), has_secret: false }
    }

    pub(super) fn with_secret(self, has_secret: bool) -> Self {
        Self { has_secret, ..self }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub(super) fn path(&self) -> &Path {
        Path::new(&self.text)
    }

    pub(super) fn object(&self) -> Option<&Object> {
        self.object.as_ref()
    }

    pub fn is_remote(&self) -> bool {
        self.object.is_some()
    }

    /// What names it from any working folder. `None` if that would take a secret.
    pub fn absolute(&self) -> Option<String> {
        match &self.object {
            Some(_) => (!self.has_secret).then(|| self.text.clone()),
            None => std::path::absolute(self.path()).ok()?.into_os_string().into_string().ok(),
        }
    }

    fn moved(&self, text: String, key: impl FnOnce(&str) -> String) -> Self {
        let object = self
            .object
            .as_ref()
            .map(|object| Object { store: object.store.clone(), key: key(&object.key) });
        Self { text, object, has_secret: self.has_secret }
    }

    pub fn join(&self, name: &str) -> Self {
        let folder =
            self.text.strip_suffix('/').filter(|_| !self.is_remote()).unwrap_or(&self.text);
        self.moved(format!("{folder}/{name}"), |key| {
            if key.is_empty() { name.into() } else { format!("{key}/{name}") }
        })
    }

    pub fn name(&self) -> &str {
        self.text.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
    }

    /// A store's root is its own parent.
    pub fn parent(&self) -> Self {
        let text = match self.text.trim_end_matches('/').rsplit_once('/') {
            _ if self.object.as_ref().is_some_and(|object| object.key.is_empty()) => &self.text,
            None => ".",
            Some(("", _)) => "/",
            Some((parent, _)) => parent,
        };
        self.moved(text.into(), |key| key.rsplit_once('/').map_or("", |split| split.0).into())
    }

    pub(super) fn head(&self) -> Result<Option<Listed>> {
        let Some(object) = &self.object else { return Ok(None) };
        match object.head() {
            // A policy may grant a folder's content and not the name itself. Listing also tells the cause.
            Err(denied) if denied.kind() == ErrorKind::PermissionDenied => match object.names() {
                Ok(names) if !names.is_empty() => Ok(None),
                listed => listed.and(Err(denied)),
            },
            head => head,
        }
        .at(self)
    }

    pub fn file(&self) -> Result<Option<File>> {
        if self.is_remote() {
            return Ok(self
                .head()?
                .map(|listed| File::known(self.clone(), listed.size, listed.version)));
        }
        match unless_missing(fs::metadata(self.path()))
            .at(self)?
            .filter(|metadata| !metadata.is_dir())
        {
            Some(metadata) if !metadata.is_file() => {
                Err(Error::argument(format!("{self}: not a regular file")))
            }
            metadata => Ok(metadata.map(|metadata| File::local(self.clone(), &metadata))),
        }
    }

    pub fn find(&self) -> Result<Found> {
        Ok(match self.file()? {
            Some(file) => Found::File(file),
            None if self.is_remote() && !self.names()?.is_empty() => Found::Folder,
            None if !self.is_remote() && self.path().is_dir() => Found::Folder,
            None => Found::Nothing,
        })
    }

    /// The names in this folder, sorted. A missing folder has none.
    pub fn names(&self) -> Result<Vec<String>> {
        let mut names = self
            .object
            .as_ref()
            .map_or_else(|| local_names(self.path()), Object::names)
            .at(self)?;
        names.sort_unstable();
        names.dedup();
        Ok(names)
    }

    pub fn read_if_present(&self) -> Result<Option<Bytes>> {
        match self.object.as_ref().map(Object::read_all) {
            None => Ok(unless_missing(fs::read(self.path())).at(self)?.map(Bytes::from)),
            Some(Err(error)) if error.kind() == ErrorKind::NotFound => Ok(None),
            Some(read) => read.map(Some).at(self),
        }
    }

    /// Writes a small file, whole or not at all.
    pub fn write(&self, bytes: &[u8], scratch: &Self) -> Result<()> {
        let mut file = NewFile::create(self, scratch, &Buffers::new(0))?;
        file.write(bytes)?;
        file.commit()?;
        self.parent().sync_folder()
    }

    /// A remote folder comes with its first file.
    pub fn create_folder(&self) -> Result<()> {
        match &self.object {
            Some(object) => object.check_writable().at(self),
            None => {
                self.refuse_standard_output()?;
                fs::create_dir_all(self.path()).at(self)
            }
        }
    }

    /// Whoever writes to `-` wants no file or folder of that name.
    pub(super) fn refuse_standard_output(&self) -> Result<()> {
        if self.text.split('/').next() == Some("-") {
            return Err(Error::argument(
                "option output: this job writes files, and cannot write to standard output (name a place; ./- is one)",
            ));
        }
        Ok(())
    }

    /// Makes renames and removals in this folder survive a power cut.
    pub fn sync_folder(&self) -> Result<()> {
        if self.is_remote() {
            return Ok(());
        }
        match fs::File::open(self.path()).and_then(|folder| folder.sync_all()) {
            // Some file systems cannot sync a folder.
            Err(error) if error.raw_os_error() == Some(libc::EINVAL) => Ok(()),
            result => result.at(self),
        }
    }

    pub fn remove_file(&self) -> Result<()> {
        match &self.object {
            Some(object) => object.delete().at(self),
            None => unless_missing(fs::remove_file(self.path())).at(self).map(drop),
        }
    }

    /// Removes files by their paths from this folder, and the folders that are then empty.
    pub fn remove_files(&self, paths: &[String], context: &Context) -> Result<()> {
        context.for_requests(self.is_remote()).map(paths, |path| self.join(path).remove_file())?;
        for path in paths {
            path.rmatch_indices('/').for_each(|(at, _)| self.join(&path[..at]).remove_if_empty());
        }
        Ok(())
    }

    pub fn remove_folder(&self) -> Result<()> {
        if !self.is_remote() {
            return unless_missing(fs::remove_dir_all(self.path())).at(self).map(drop);
        }
        self.walk()?.iter().try_for_each(|(_, file)| file.location.remove_file())?;
        self.remove_if_empty();
        Ok(())
    }

    /// Tidies only, so a failure is none. Of remote stores, just HDFS has folders to remove.
    pub fn remove_if_empty(&self) {
        match &self.object {
            Some(object) if self.text.starts_with("hdfs:") => drop(object.delete()),
            Some(_) => {}
            None => drop(fs::remove_dir(self.path())),
        }
    }

    /// Creates this folder and locks it, or gives `None` if another job holds it. Remote stores have no locks.
    pub fn lock_folder(&self) -> Result<Option<Lock>> {
        self.create_folder()?;
        if self.is_remote() {
            return Ok(Some(Lock(None)));
        }
        let Some(folder) = unless_missing(fs::File::open(self.path())).at(self)? else {
            return Ok(None);
        };
        // Any other failure means a file system without locks, which must not stop the job.
        if let Err(fs::TryLockError::WouldBlock) = folder.try_lock() {
            return Ok(None);
        }
        // The last holder may have removed the folder between our open and our lock.
        let held = folder.metadata().at(self)?.ino();
        Ok(fs::metadata(self.path())
            .is_ok_and(|now| now.ino() == held)
            .then_some(Lock(Some(folder))))
    }

    /// Whether a running job holds this folder's lock. Of a remote one, nobody can tell.
    pub fn is_locked(&self) -> Result<bool> {
        if self.is_remote() {
            return Ok(false);
        }
        let Some(folder) = unless_missing(fs::File::open(self.path())).at(self)? else {
            return Ok(false);
        };
        let attempt = folder.try_lock_shared();
        drop(Lock(Some(folder)));
        Ok(matches!(attempt, Err(fs::TryLockError::WouldBlock)))
    }

    /// Waits for a lock that jobs hold only for a moment. `None` if some other program keeps it.
    pub fn await_lock(&self, context: &Context) -> Result<Option<Lock>> {
        const PATIENCE: Duration = Duration::from_secs(5);
        let started = Instant::now();
        loop {
            let lock = self.lock_folder()?;
            if lock.is_some() || started.elapsed() > PATIENCE {
                return Ok(lock);
            }
            context.monitor.cancel.check()?;
            std::thread::sleep(Duration::from_millis(2));
        }
    }

    /// The path without links or dots, for telling whether two places overlap.
    pub fn resolved(&self) -> Result<PathBuf> {
        if self.is_remote() {
            return Ok(self.path().into());
        }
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
        let _ = self.0.as_ref().map(fs::File::unlock);
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

fn local_names(folder: &Path) -> Result<Vec<String>> {
    let name = |entry: io::Result<fs::DirEntry>| {
        let name = entry?.file_name().into_string();
        name.map_err(|name| {
            Error::data(format!("the name {name:?} is not UTF-8 (rename the file)"))
        })
    };
    unless_missing(fs::read_dir(folder))?.into_iter().flatten().map(name).collect()
}

fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
