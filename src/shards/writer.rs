//! Writes one shard's files, which get their names only when they are committed.

use xxhash_rust::xxh3::Xxh3;

use super::layout::{Dtype, Layout};
use super::manifest::{Shard, ShardFile};
use super::names::Names;
use crate::error::{Error, Result};
use crate::runtime::{Buffers, Context};
use crate::storage::{Location, NewFile};

/// Writes the shards of one split, one after another.
pub(crate) struct ShardWriter {
    folder: Location,
    scratch: Location,
    names: Names,
    layout: Layout,
    dtype: Dtype,
    /// For the `raw` layout's note.
    tokenizer: String,
    buffers: Buffers,
    context: Context,
    number: usize,
    open: Option<Open>,
}

struct Open {
    ids: Summed,
    shard: Shard,
    lengths: Vec<u32>,
}

/// A whole shard, not yet synced.
pub(crate) struct ClosedShard {
    pub shard: Shard,
    pub files: Vec<NewFile>,
}

struct Summed {
    name: String,
    file: NewFile,
    hasher: Xxh3,
}

pub(super) fn checksum(hasher: &Xxh3) -> String {
    format!("{:016x}", hasher.digest())
}

impl Summed {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.hasher.update(bytes);
        self.file.write(bytes)
    }
}

impl ShardWriter {
    pub fn new(
        folder: &Location,
        names: Names,
        layout: Layout,
        dtype: Dtype,
        tokenizer: &str,
        first_number: usize,
        context: &Context,
    ) -> Self {
        Self {
            folder: folder.clone(),
            scratch: folder.join(&names.journal()),
            names,
            layout,
            dtype,
            tokenizer: tokenizer.into(),
            buffers: Buffers::new(16 << 20),
            context: context.clone(),
            number: first_number,
            open: None,
        }
    }

    /// In the shard that is being written.
    pub fn tokens(&self) -> u64 {
        self.open.as_ref().map_or(0, |open| open.shard.tokens)
    }

    /// Adds ids, as one sequence in a layout with boundaries. `documents` start among them.
    pub fn write(&mut self, ids: &[u8], documents: u64, is_padding: bool) -> Result<()> {
        let open = match &mut self.open {
            Some(open) => open,
            None => {
                let mut ids = self.create(0)?;
                ids.file =
                    ids.file.reserve_head(&self.layout.header(self.dtype, 0), &self.context)?;
                let shard = Shard { tokens: 0, padding_tokens: 0, documents: 0, files: Vec::new() };
                self.open.insert(Open { ids, shard, lengths: Vec::new() })
            }
        };
        let tokens = ids.len() as u64 / self.dtype.bytes();
        if self.layout.has_boundaries() {
            let too_long = |_| {
                Error::data(format!(
                    "a document of {tokens} tokens is too long for an index (split it)"
                ))
            };
            open.lengths.push(i32::try_from(tokens).map_err(too_long)? as u32);
        }
        open.shard.tokens += tokens;
        open.shard.documents += documents;
        open.shard.padding_tokens += if is_padding { tokens } else { 0 };
        open.ids.write(ids)
    }

    /// Ends the shard, if one was begun.
    pub fn close(&mut self) -> Result<Option<ClosedShard>> {
        let Some(Open { ids, shard, lengths }) = self.open.take() else { return Ok(None) };
        let header = self.layout.header(self.dtype, shard.tokens);
        let tokens = shard.tokens;
        let mut closed = ClosedShard { shard, files: Vec::new() };
        closed.add(ids, &header)?;
        if self.layout.has_boundaries() {
            let mut index = self.create(1)?;
            self.layout.write_index(self.dtype, &lengths, |bytes| index.write(bytes))?;
            closed.add(index, &[])?;
        }
        if self.layout == Layout::Raw {
            let mut note = self.create(2)?;
            note.write(
                format!("{}|{}\n{tokens}\n", self.tokenizer, self.dtype.bytes()).as_bytes(),
            )?;
            closed.add(note, &[])?;
        }
        self.number += 1;
        Ok(Some(closed))
    }

    /// Throws away the shard that was begun, and gives its number of tokens.
    pub fn discard(&mut self) -> u64 {
        self.open.take().map_or(0, |open| open.shard.tokens)
    }

    fn create(&self, file: usize) -> Result<Summed> {
        let name = self.names.shard(self.layout, self.number) + self.layout.extensions()[file];
        let file = NewFile::create(&self.folder.join(&name), &self.scratch, &self.buffers)?;
        Ok(Summed { name, file, hasher: Xxh3::new() })
    }
}

impl ClosedShard {
    fn add(&mut self, Summed { name, mut file, hasher }: Summed, header: &[u8]) -> Result<()> {
        file.close(header)?;
        self.shard.files.push(ShardFile { name, bytes: file.len(), checksum: checksum(&hasher) });
        self.files.push(file);
        Ok(())
    }
}
