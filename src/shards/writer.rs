//! Writes one shard's files, which get their names only when they are committed.

use std::sync::Arc;

use super::layout::Layout;
use super::litdata::Chunk;
use super::manifest::{Shard, Style};
use super::names::Names;
use super::parquet::ParquetWriter;
use super::relay::{Backlog, Late, Relay};
use super::sequence::Sequence;
use super::summed::Summed;
use crate::error::{Error, Result};
use crate::runtime::{Buffer, Buffers, Context};
use crate::storage::{Location, NewFile};

/// From this size on, a shard is worth a thread.
const RELAYED_BYTES: u64 = 4 << 20;

/// Writes the shards of one split, one after another.
pub(crate) struct ShardWriter {
    folder: Location,
    scratch: Location,
    names: Names,
    style: Style,
    /// For the `raw` layout's note.
    tokenizer: String,
    buffers: Buffers,
    context: Context,
    number: usize,
    open: Option<Open>,
    backlog: Arc<Backlog>,
    /// Once a shard was large, the next ones get their thread at once.
    has_large_shards: bool,
    /// See [`Self::lend`].
    batch: Arc<Buffer>,
}

struct Open {
    body: Body,
    /// In a layout that keeps it in a file of its own.
    mask: Option<Summed>,
    shard: Shard,
    lengths: Vec<u32>,
}

/// How the ids get into their file.
enum Body {
    Flat(Summed),
    Relayed(Relay),
    Litdata(Box<Chunk>, Summed),
    Parquet(Box<ParquetWriter>, Summed),
}

/// A whole shard. Its files are not yet synced, and that of the ids perhaps not yet written or listed.
pub(crate) struct ClosedShard {
    pub shard: Shard,
    pub files: ShardFiles,
}

#[derive(Default)]
pub(crate) struct ShardFiles {
    /// With its header.
    late_ids: Option<(Late, Vec<u8>)>,
    written: Vec<NewFile>,
}

impl ShardWriter {
    /// `scratch` is the job's own folder inside the one that gets the shards.
    pub fn new(
        scratch: &Location,
        names: Names,
        style: &Style,
        tokenizer: &str,
        first_number: usize,
        context: &Context,
    ) -> Self {
        Self {
            folder: scratch.parent(),
            scratch: scratch.clone(),
            names,
            style: style.clone(),
            tokenizer: tokenizer.into(),
            buffers: Buffers::new(16 << 20),
            context: context.clone(),
            number: first_number,
            open: None,
            backlog: Backlog::new(context),
            has_large_shards: false,
            batch: Arc::default(),
        }
    }

    /// In the shard that is being written.
    pub fn tokens(&self) -> u64 {
        self.open.as_ref().map_or(0, |open| open.shard.tokens)
    }

    /// The next ids may lie in this batch, and then need no copy. `None` lets go of it.
    pub fn lend(&mut self, batch: Option<&Arc<Buffer>>) -> Result<()> {
        self.batch = batch.cloned().unwrap_or_default();
        match &mut self.open {
            Some(Open { body: Body::Relayed(relay), .. }) => relay.pass_on_lent(),
            _ => Ok(()),
        }
    }

    /// Adds ids, as one sequence in a layout with boundaries. `documents` start among them.
    pub fn write(&mut self, sequence: Sequence, documents: u64, is_padding: bool) -> Result<()> {
        self.relay_if_large()?;
        let open = match &mut self.open {
            Some(open) => open,
            None => {
                let open = self.begin()?;
                self.open.insert(open)
            }
        };
        let tokens = sequence.len() as u64;
        if self.style.layout.has_boundaries() {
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
        if let Some(mask) = &mut open.mask {
            mask.write(sequence.mask)?;
        }
        match &mut open.body {
            Body::Flat(ids) => ids.write(sequence.ids),
            Body::Relayed(relay) => relay.write(sequence.ids, &self.batch),
            Body::Litdata(chunk, _) => chunk.write(sequence.ids),
            Body::Parquet(writer, ids) => writer.write(sequence, is_padding, ids),
        }
    }

    fn relay_if_large(&mut self) -> Result<()> {
        self.has_large_shards |= self.tokens() * self.style.dtype.bytes() >= RELAYED_BYTES;
        let is_due = self.context.threads > 1 && self.has_large_shards;
        let open = self.open.take_if(|open| is_due && matches!(open.body, Body::Flat(_)));
        if let Some(Open { body: Body::Flat(ids), mask, shard, lengths }) = open {
            let cancel = self.context.monitor.cancel.clone();
            let body = Body::Relayed(Relay::start(ids, self.backlog.clone(), cancel)?);
            self.open = Some(Open { body, mask, shard, lengths });
        }
        Ok(())
    }

    /// Ends the shard, if one was begun.
    pub fn close(&mut self) -> Result<Option<ClosedShard>> {
        let Some(Open { body, mask, shard, lengths }) = self.open.take() else {
            return Ok(None);
        };
        let Style { layout, dtype, .. } = self.style;
        let tokens = shard.tokens;
        let header = layout.header(dtype, tokens);
        let mut closed = ClosedShard { shard, files: ShardFiles::default() };
        match body {
            Body::Flat(ids) => closed.add(ids, &header)?,
            Body::Relayed(relay) => closed.files.late_ids = Some((relay.end()?, header)),
            Body::Litdata(chunk, mut ids) => {
                chunk.finish(&lengths, dtype, &mut ids)?;
                closed.add(ids, &header)?;
            }
            Body::Parquet(writer, mut ids) => {
                writer.finish(&mut ids)?;
                closed.add(ids, &header)?;
            }
        }
        if layout.has_index_file() {
            let mut index = self.create(layout.extensions()[1], &[])?;
            layout.write_index(dtype, &lengths, |bytes| index.write(bytes))?;
            closed.add(index, &[])?;
        }
        if layout == Layout::Raw {
            let mut note = self.create(layout.extensions()[2], &[])?;
            note.write(format!("{}|{}\n{tokens}\n", self.tokenizer, dtype.bytes()).as_bytes())?;
            closed.add(note, &[])?;
        }
        if let Some(mask) = mask {
            closed.add(mask, &[])?;
        }
        self.number += 1;
        Ok(Some(closed))
    }

    /// Throws away the shard that was begun, and gives its number of tokens.
    pub fn discard(&mut self) -> u64 {
        self.open.take().map_or(0, |open| open.shard.tokens)
    }

    fn begin(&self) -> Result<Open> {
        let Style { layout, dtype, .. } = self.style;
        let ids = self.create(layout.extensions()[0], &layout.header(dtype, 0))?;
        let body = match layout {
            Layout::Litdata => Body::Litdata(Box::new(Chunk::new(&self.context)?), ids),
            Layout::Parquet => Body::Parquet(Box::new(ParquetWriter::new(&self.style)?), ids),
            _ => Body::Flat(ids),
        };
        let mask = layout.mask_extension().filter(|_| self.style.extras.has_mask);
        Ok(Open {
            body,
            mask: mask.map(|extension| self.create(extension, &[])).transpose()?,
            shard: Shard { tokens: 0, padding_tokens: 0, documents: 0, files: Vec::new() },
            lengths: Vec::new(),
        })
    }

    fn create(&self, extension: &str, header: &[u8]) -> Result<Summed> {
        let name = self.names.shard(self.style.layout, self.number) + extension;
        let file = NewFile::create(&self.folder.join(&name), &self.scratch, &self.buffers)?;
        Ok(Summed::new(name, file.reserve_head(header, &self.context)?))
    }
}

impl ClosedShard {
    fn add(&mut self, file: Summed, header: &[u8]) -> Result<()> {
        let (listed, file) = file.close(header)?;
        self.shard.files.push(listed);
        self.files.written.push(file);
        Ok(())
    }
}

impl ShardFiles {
    /// Waits until all are written, and completes the shard's list of them.
    pub fn into_written(mut self, shard: &mut Shard) -> Result<Vec<NewFile>> {
        if let Some((late, header)) = self.late_ids {
            let (listed, file) = late.close(&header)?;
            shard.files.insert(0, listed);
            self.written.insert(0, file);
        }
        Ok(self.written)
    }
}
