//! A place for a file or a folder, which need not exist.

use std::path::{Component, Path, PathBuf};
use std::{fmt, fs, io};

use bytes::Bytes;

use super::remote::{Listed, Object};
use crate::error::{At, Error, ErrorKind, Result};
use crate::runtime::Context;

#[derive(Clone)]
pub(crate) struct Location {
    /// A path, or a URL without its secrets.
    text: String,
    object: Option<Object>,
    has_secret: bool,
}

impl Location {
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
        let folder = match self.text.strip_suffix('/') {
            Some(folder) if !self.is_remote() => folder,
            _ => &self.text,
        };
        let key = |key: &str| if key.is_empty() { name.into() } else { format!("{key}/{name}") };
        self.moved(format!("{folder}/{name}"), key)
    }

    pub fn name(&self) -> &str {
        self.text.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
    }

    /// A store's root is its own parent.
    pub fn parent(&self) -> Self {
        if self.object.as_ref().is_some_and(|object| object.key.is_empty()) {
            return self.clone();
        }
        let text = match self.text.trim_end_matches('/').rsplit_once('/') {
            None => ".",
            Some(("", _)) => "/",
            Some((parent, _)) => parent,
        };
        self.moved(text.into(), |key| key.rsplit_once('/').map_or("", |(parent, _)| parent).into())
    }

    pub(super) fn head(&self) -> Result<Option<Listed>> {
        let Some(object) = &self.object else { return Ok(None) };
        let denied = match object.head() {
            Err(error) if error.kind() == ErrorKind::PermissionDenied => error,
            head => return head.at(self),
        };
        // A policy may grant a folder's content and not the name itself. Listing also tells the cause.
        let names = object.names().at(self)?;
        if names.is_empty() { Err(denied.at(self)) } else { Ok(None) }
    }

    /// The names in this folder, sorted. A missing folder has none.
    pub fn names(&self) -> Result<Vec<String>> {
        let mut names = match &self.object {
            Some(object) => object.names().at(self)?,
            None => local_names(self.path()).at(self)?,
        };
        names.sort_unstable();
        names.dedup();
        Ok(names)
    }

    pub fn read_if_present(&self) -> Result<Option<Bytes>> {
        let Some(object) = &self.object else {
            let bytes = unless_missing(fs::read(self.path())).at(self)?;
            return Ok(bytes.map(Bytes::from));
        };
        match object.read_all() {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            read => read.map(Some).at(self),
        }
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
            for (slash, _) in path.rmatch_indices('/') {
                self.join(&path[..slash]).remove_if_empty();
            }
        }
        Ok(())
    }

    /// Tidies only, so a failure is none. Of remote stores, just HDFS has folders to remove.
    pub fn remove_if_empty(&self) {
        match &self.object {
            Some(object) if self.text.starts_with("hdfs:") => {
                let _ = object.delete();
            }
            Some(_) => {}
            None => {
                let _ = fs::remove_dir(self.path());
            }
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
                Component::ParentDir => {
                    resolved.pop();
                }
                other => resolved.push(other),
            }
            resolved = resolved.canonicalize().unwrap_or(resolved);
        }
        Ok(resolved)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

fn local_names(folder: &Path) -> Result<Vec<String>> {
    let Some(entries) = unless_missing(fs::read_dir(folder))? else { return Ok(Vec::new()) };
    let not_utf8 = |name| Error::data(format!("the name {name:?} is not UTF-8 (rename the file)"));
    entries.map(|entry| entry?.file_name().into_string().map_err(not_utf8)).collect()
}

pub(super) fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
