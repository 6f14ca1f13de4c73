//! A file that appears whole or not at all, on any store.

use std::fs;
use std::io::{self, BufWriter, Read, Seek, Write};
use std::os::unix::fs::FileExt;

use super::location::Location;
use super::remote::Upload;
use super::staged::Staged;
use crate::error::{At, Error, ErrorKind, Result};
use crate::runtime::{Buffers, Context};

pub(crate) struct NewFile {
    target: Location,
    sink: Sink,
    len: u64,
}

enum Sink {
    Local(Staged),
    Remote(Upload),
    /// An upload cannot go back to its head, so such a file is first written locally.
    Spooled(BufWriter<fs::File>, Upload),
}

impl NewFile {
    /// `scratch` is a folder on the same file system, which this job has to itself.
    pub fn create(target: &Location, scratch: &Location, buffers: &Buffers) -> Result<Self> {
        let sink = match target.object() {
            Some(object) => Sink::Remote(Upload::new(object)),
            None => Sink::Local(Staged::create(target, scratch, buffers.clone()).at(target)?),
        };
        Ok(Self { target: target.clone(), sink, len: 0 })
    }

    /// As [`Self::create`], for one of many that are written in turns: it holds no descriptor and little memory.
    pub fn one_of_many(target: &Location, scratch: &Location, buffers: &Buffers) -> Result<Self> {
        let mut file = Self::create(target, scratch, buffers)?;
        if let Sink::Local(staged) = &mut file.sink {
            staged.release_descriptor();
        }
        Ok(file)
    }

    /// A job's only output, in a folder that is made if need be. One that exists needs `overwrite`.
    pub fn alone(target: &Location, context: &Context) -> Result<Self> {
        target.refuse_standard_output()?;
        target.parent().create_folder()?;
        let file = Self::create(target, &target.parent(), &Buffers::new(0))?;
        // Only now, since another job may just have finished it.
        Self::check_free(target, context)?;
        Ok(file)
    }

    /// As [`Self::alone`], for bytes that are all there.
    pub fn write_alone(target: &Location, bytes: &[u8], context: &Context) -> Result<()> {
        let mut file = Self::alone(target, context)?;
        file.write(bytes)?;
        file.commit()?;
        target.parent().sync_folder()
    }

    pub fn check_free(target: &Location, context: &Context) -> Result<()> {
        target.refuse_standard_output()?;
        if context.overwrite || target.file()?.is_none() {
            return Ok(());
        }
        Err(Error::new(
            ErrorKind::AlreadyExists,
            format!("{target} exists (replace it with overwrite)"),
        ))
    }

    /// Writes a head that [`Self::close`] will replace.
    pub fn reserve_head(mut self, head: &[u8], context: &Context) -> Result<Self> {
        self.sink = match self.sink {
            Sink::Remote(upload) if !head.is_empty() => {
                Sink::Spooled(BufWriter::with_capacity(1 << 20, context.temporary_file()?), upload)
            }
            other => other,
        };
        self.write(head)?;
        Ok(self)
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.len += bytes.len() as u64;
        match &mut self.sink {
            Sink::Local(file) => file.write(bytes),
            Sink::Remote(upload) => upload.write(bytes),
            Sink::Spooled(file, _) => file.write_all(bytes).at("its copy in temp_dir"),
        }
        .at(&self.target)
    }

    /// Ends the writing, and puts `head` in the place that was reserved.
    pub fn close(&mut self, head: &[u8]) -> Result<()> {
        match &mut self.sink {
            Sink::Local(file) => file.close(head),
            Sink::Remote(_) => Ok(()),
            Sink::Spooled(file, _) => file
                .flush()
                .and_then(|()| file.get_ref().write_all_at(head, 0))
                .at("its copy in temp_dir"),
        }
        .at(&self.target)
    }

    /// Syncs the file and gives it its name. The caller then syncs the folder.
    pub fn commit(mut self) -> Result<()> {
        self.close(&[])?;
        match self.sink {
            Sink::Local(file) => file.commit(&self.target),
            Sink::Remote(mut upload) => upload.complete(),
            Sink::Spooled(mut file, upload) => send(file.get_mut(), upload),
        }
        .at(&self.target)
    }
}

impl Location {
    /// Writes a small file, whole or not at all.
    pub fn write(&self, bytes: &[u8], scratch: &Self) -> Result<()> {
        let mut file = NewFile::create(self, scratch, &Buffers::new(0))?;
        file.write(bytes)?;
        file.commit()?;
        self.parent().sync_folder()
    }
}

fn send(file: &mut fs::File, mut upload: Upload) -> Result<()> {
    let mut buffer = vec![0; 1 << 20];
    file.rewind()?;
    while let len @ 1.. = file.read(&mut buffer)? {
        upload.write(&buffer[..len])?;
    }
    upload.complete()
}

impl Write for NewFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Self::write(self, bytes).map_err(io::Error::other)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
