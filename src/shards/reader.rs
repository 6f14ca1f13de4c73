//! Reads one shard of a pack, and checks it against the manifest.

use std::ops::Range;

use xxhash_rust::xxh3::Xxh3;

use super::manifest::{Shard, ShardFile, Style};
use super::open::widen;
use super::writer::checksum;
use crate::error::{At, Error, ErrorKind, Result};
use crate::runtime::{Buffers, Cancel, Meter};
use crate::storage::{Found, Location, Ranges};

const PIECE_BYTES: u64 = 1 << 20;

pub(crate) struct ShardReader<'a> {
    folder: &'a Location,
    style: &'a Style,
    shard: &'a Shard,
    ids: Ranges,
    header_len: u64,
    buffers: Buffers,
}

impl ShardFile {
    /// Opens the file, if it is there in its recorded size.
    pub fn open(&self, folder: &Location) -> Result<Ranges> {
        let location = folder.join(&self.name);
        match location.find()? {
            Found::File(file) if file.size == self.bytes => file.open().at(&location),
            Found::File(file) => Err(Error::data(format!(
                "{location}: it has {} bytes, but was written with {}",
                file.size, self.bytes
            ))),
            _ => Err(Error::new(ErrorKind::NotFound, format!("{location}: the shard is missing"))),
        }
    }
}

impl<'a> ShardReader<'a> {
    pub fn open(folder: &'a Location, style: &'a Style, shard: &'a Shard) -> Result<Self> {
        let header = style.layout.header(style.dtype, shard.tokens);
        let buffers = Buffers::new(4 << 20);
        let reader = Self {
            folder,
            style,
            shard,
            ids: shard.files[0].open(folder)?,
            header_len: header.len() as u64,
            buffers,
        };
        let size =
            shard.tokens.saturating_mul(style.dtype.bytes()).saturating_add(reader.header_len);
        if reader.ids.size() != size
            || reader.ids.read(0..reader.header_len, &reader.buffers).at(reader.place(0))? != header
        {
            return Err(
                Error::data("its header or size is not what the manifest says").at(reader.place(0))
            );
        }
        Ok(reader)
    }

    fn place(&self, file: usize) -> Location {
        self.folder.join(&self.shard.files[file].name)
    }

    pub fn ids(&self, tokens: Range<u64>) -> Result<Vec<u32>> {
        let offset = |token: u64| self.header_len + token * self.style.dtype.bytes();
        let bytes = self
            .ids
            .read(offset(tokens.start)..offset(tokens.end), &self.buffers)
            .at(self.place(0))?;
        let mut ids = vec![0i32; (tokens.end - tokens.start) as usize];
        widen(&bytes, self.style.dtype.bytes() as u8, &mut ids);
        Ok(ids.into_iter().map(|id| id as u32).collect())
    }

    /// Where each sequence ends, in a layout with boundaries.
    pub fn ends(&self) -> Result<Vec<u64>> {
        let index = self.shard.files[1].open(self.folder)?;
        let ends = index
            .read(0..index.size(), &self.buffers)
            .and_then(|bytes| self.style.layout.read_index(&bytes))
            .at(self.place(1))?;
        if ends.last() != Some(&self.shard.tokens) {
            return Err(Error::data("it does not cover the shard's tokens").at(self.place(1)));
        }
        Ok(ends)
    }

    pub fn verify(&self, meter: &Meter, cancel: &Cancel) -> Result<()> {
        for (number, file) in self.shard.files.iter().enumerate() {
            let open = file.open(self.folder)?;
            let mut hasher = Xxh3::new();
            let start = if number == 0 { self.header_len } else { 0 };
            let open =
                open.expecting(Some(start..file.bytes), &self.buffers).at(self.place(number))?;
            for at in (start..file.bytes).step_by(PIECE_BYTES as usize) {
                cancel.check()?;
                let bytes = open
                    .read(at..file.bytes.min(at + PIECE_BYTES), &self.buffers)
                    .at(self.place(number))?;
                hasher.update(&bytes);
                meter.advance(bytes.len() as u64);
            }
            if checksum(&hasher) != file.checksum {
                return Err(Error::data("its checksum is not the manifest's; the file is damaged")
                    .at(self.place(number)));
            }
        }
        if self.style.layout.has_boundaries() {
            self.ends()?;
        }
        Ok(())
    }
}
