//! A file that must stay as it was listed.

use std::io::{self, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::Path;
use std::sync::Arc;
use std::{fmt, fs};

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::errors::changed;
use super::location::{Location, unless_missing};
use super::pipe::Pipe;
use super::ranges::Ranges;
use super::remote::{Listed, Object};
use crate::error::{At, Error, Result};
use crate::runtime::{Buffers, Context, Monitor};

#[derive(Clone)]
pub(crate) struct File {
    pub location: Location,
    /// 0 for a pipe.
    pub size: u64,
    /// Changes when the content does: the ETag, or the time of the last write.
    pub version: String,
    content: Content,
}

#[derive(Clone)]
enum Content {
    AtLocation,
    /// In a temporary file, since the original cannot be read in ranges.
    Copied(Arc<fs::File>),
    Pipe(Arc<Pipe>),
}

/// A file, as outputs record it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Identity {
    pub path: String,
    pub size: u64,
    pub version: String,
}

pub(crate) enum Found {
    File(File),
    Folder,
    Nothing,
}

impl File {
    /// As it was listed earlier. Reading it checks that it still is so.
    pub fn known(location: Location, size: u64, version: String) -> Self {
        Self { location, size, version, content: Content::AtLocation }
    }

    pub(super) fn local(location: Location, metadata: &fs::Metadata) -> Self {
        Self::known(
            location,
            metadata.len(),
            format!("{}.{:09}", metadata.mtime(), metadata.mtime_nsec()),
        )
    }

    /// The input that a location names, if it is one: a file, a pipe, or `-` for standard input.
    pub fn input(location: &Location, context: &Context) -> Result<Option<Self>> {
        match location.object() {
            Some(object) => Self::remote_input(location, object, context),
            None => Self::local_input(location, context),
        }
    }

    fn local_input(location: &Location, context: &Context) -> Result<Option<Self>> {
        let source = if location.as_str() == "-" {
            io::stdin().as_fd().try_clone_to_owned().at("standard input")?.into()
        } else if is_stream(location.path()) {
            fs::File::open(location.path()).at(location)?
        } else {
            return location.file();
        };
        let pipe = Pipe::new(source, context.temporary_file()?);
        let content = Content::Pipe(Arc::new(pipe));
        Ok(Some(Self { location: location.clone(), size: 0, version: String::new(), content }))
    }

    fn remote_input(
        location: &Location,
        object: &Object,
        context: &Context,
    ) -> Result<Option<Self>> {
        let Some(Listed { size, version, has_ranges, .. }) = location.head()? else {
            return Ok(None);
        };
        let mut file = Self::known(location.clone(), size, version);
        if !has_ranges {
            let copy = context.temporary_file()?;
            object.download(0..size, &file.version, copy.try_clone()?).at(location)?;
            file.size = copy.metadata()?.len();
            file.content = Content::Copied(Arc::new(copy));
        }
        Ok(Some(file))
    }

    pub fn identity(&self) -> Identity {
        Identity { path: self.to_string(), size: self.size, version: self.version.clone() }
    }

    pub fn is_pipe(&self) -> bool {
        matches!(self.content, Content::Pipe(_))
    }

    /// Whether another process could read it, given its location.
    pub fn is_at_location(&self) -> bool {
        matches!(self.content, Content::AtLocation)
    }

    /// Copies a pipe to its end, so that it can be read in any order.
    pub fn seekable(self) -> Result<Self> {
        let Content::Pipe(pipe) = &self.content else { return Ok(self) };
        let (copy, size) = pipe.drain().at(&self)?;
        Ok(Self { size, content: Content::Copied(copy), ..self })
    }

    /// Makes a pipe keep all that is read from it.
    pub fn keep_for_rereading(&self) {
        if let Content::Pipe(pipe) = &self.content {
            pipe.keep_all();
        }
    }

    /// Opening a remote file sends no request.
    pub fn open(&self) -> Result<Ranges> {
        match (&self.content, self.location.object()) {
            (Content::Pipe(pipe), _) => Ok(Ranges::of_pipe(pipe.clone())),
            (Content::Copied(copy), _) => Ok(Ranges::local(copy.clone(), self.size)),
            (Content::AtLocation, Some(object)) => {
                Ok(Ranges::remote(object.clone(), self.version.clone(), self.size))
            }
            (Content::AtLocation, None) => {
                let file = fs::File::open(self.location.path())?;
                let now = Self::local(self.location.clone(), &file.metadata()?);
                if now.size != self.size || now.version != self.version {
                    return Err(changed());
                }
                Ok(Ranges::local(Arc::new(file), self.size))
            }
        }
    }

    /// Up to `len` bytes from the start.
    pub fn head(&self, len: u64) -> Result<Bytes> {
        let file = self.open()?;
        if !self.is_pipe() {
            return file.read(0..len.min(self.size), &Buffers::new(0));
        }
        let mut head = Vec::new();
        file.stream(0).take(len).read_to_end(&mut head)?;
        Ok(head.into())
    }

    pub fn read_all(&self) -> Result<Bytes> {
        self.head(u64::MAX).at(self)
    }

    /// All of a tokenizer or a template. A model's weights, named by mistake, must not fill memory.
    pub fn read_small(&self) -> Result<Bytes> {
        const LONGEST: u64 = 256 << 20;
        let bytes = self.head(LONGEST + 1).at(self)?;
        if bytes.len() as u64 > LONGEST {
            return Err(Error::data(format!(
                "{self}: it is over 256 MiB long (is this the right file?)"
            )));
        }
        Ok(bytes)
    }

    /// All of it, mapped rather than read. A remote file is first copied to `temp_dir`.
    pub fn mapped(&self, context: &Context) -> Result<Bytes> {
        let Some(object) = self.location.object() else { return whole_mapping(self.open()?) };
        let copy = context.temporary_file()?;
        download(object, &copy, &context.monitor)?;
        map(copy)
    }
}

/// Copies a remote file of any size to an empty local one, and tells the progress.
pub(super) fn download(object: &Object, copy: &fs::File, monitor: &Monitor) -> Result<()> {
    const PIECE: u64 = 64 << 20;
    let Listed { size, version, has_ranges, .. } = object.head()?.ok_or_else(changed)?;
    let meter = monitor.meter("download", "bytes", (size != u64::MAX).then_some(size));
    let piece = if has_ranges { PIECE } else { u64::MAX };
    for start in (0..size).step_by(piece as usize) {
        object.download(start..size.min(start + piece), &version, copy.try_clone()?)?;
        meter.advance(copy.metadata()?.len() - start);
    }
    meter.finish();
    Ok(())
}

pub(super) fn map(file: fs::File) -> Result<Bytes> {
    let size = file.metadata()?.len();
    whole_mapping(Ranges::local(Arc::new(file), size))
}

fn whole_mapping(file: Ranges) -> Result<Bytes> {
    let size = file.size();
    file.mapped()?.read(0..size, &Buffers::new(0))
}

impl Location {
    /// The file that is here. A folder is none.
    pub fn file(&self) -> Result<Option<File>> {
        if self.is_remote() {
            let listed = self.head()?;
            return Ok(listed.map(|listed| File::known(self.clone(), listed.size, listed.version)));
        }
        match unless_missing(fs::metadata(self.path())).at(self)? {
            Some(metadata) if metadata.is_file() => Ok(Some(File::local(self.clone(), &metadata))),
            Some(metadata) if metadata.is_dir() => Ok(None),
            Some(_) => Err(Error::argument(format!("{self}: not a regular file"))),
            None => Ok(None),
        }
    }

    pub fn find(&self) -> Result<Found> {
        if let Some(file) = self.file()? {
            return Ok(Found::File(file));
        }
        let is_folder =
            if self.is_remote() { !self.names()?.is_empty() } else { self.path().is_dir() };
        Ok(if is_folder { Found::Folder } else { Found::Nothing })
    }
}

impl fmt::Display for File {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.location.as_str() == "-" {
            f.write_str("standard input")
        } else {
            self.location.fmt(f)
        }
    }
}

fn is_stream(path: &Path) -> bool {
    let kind = fs::metadata(path).map(|metadata| metadata.file_type());
    kind.is_ok_and(|kind| kind.is_fifo() || kind.is_char_device())
}
