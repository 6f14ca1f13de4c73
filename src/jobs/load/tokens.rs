//! Token shards cut into rows of `seq_len` ids, for the loader.

use std::io::{Read, Write};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use arrow_schema::{DataType, Field, Schema, SchemaRef};
use bytes::Bytes;
use serde_json::{Value, json};

use super::cache::Cache;
use super::data::{Data, Ends, Pieces, Unit};
use super::options::bounded;
use super::piece::{Piece, TokenRow};
use crate::dataset::Dataset;
use crate::error::{At, Error, Result};
use crate::options::Settings;
use crate::runtime::{Buffers, Report, lock};
use crate::shards::{Index, ShardSet, widen};
use crate::storage::Ranges;

/// The ids in a block. It is part of the order, and so never changes.
const UNIT_TOKENS: u64 = 1 << 21;
/// Well below the mappings that a process may have. A remote shard's index is held in memory.
const MOST_OPEN: [usize; 2] = [4096, 32];
const PAGE: usize = 4096;

pub(super) struct Tokens {
    set: Arc<ShardSet>,
    seq_len: u64,
    stride: u64,
    schema: SchemaRef,
    units: Vec<Unit>,
    ends: Ends,
    /// The id of each shard's first row.
    shard_starts: Ends,
    remainder_tokens: u64,
    needs_starts: bool,
    bos: Option<u32>,
    eos: Option<u32>,
    /// Each shard has one place here, which it shares with others.
    open: Vec<Mutex<Option<Arc<Open>>>>,
    cache: Option<Cache>,
}

struct Open {
    shard: usize,
    ids: Ranges,
    index: Option<Index>,
}

impl Tokens {
    pub fn new(
        dataset: &Dataset,
        set: &Arc<ShardSet>,
        settings: &Settings,
        cache: Option<Cache>,
    ) -> Result<Self> {
        if dataset.is_reshaped() {
            return Err(Error::argument(
                "token shards load as they are, without columns, filter, schema or a transform",
            ));
        }
        let seq_len = bounded(settings, "seq_len")?.or(set.rows.map(|(len, _)| len));
        let seq_len = seq_len.ok_or_else(|| {
            Error::argument("token shards need the option seq_len (2049 for a context of 2048)")
        })?;
        let stride = bounded(settings, "stride")?.unwrap_or(seq_len);
        if let Some((len, _)) = set.rows.filter(|(len, _)| [seq_len, stride] != [*len; 2]) {
            return Err(Error::argument(format!(
                "this best_fit pack has rows of {len}, so seq_len and stride must be that or unset"
            )));
        }
        let id = |name| {
            settings
                .text(name)
                .map(|text| {
                    text.parse().map_err(|_| {
                        Error::argument(format!("option {name} takes an id here, not {text:?}"))
                    })
                })
                .transpose()
        };
        let (bos, eos) = match (id("bos")?, id("eos")?) {
            (None, None) => (set.bos, set.eos),
            given => given,
        };
        let has_boundaries = settings.flag("boundaries");
        if has_boundaries
            && bos.or(eos).is_none()
            && set.shards.iter().any(|shard| !shard.layout.has_boundaries())
        {
            return Err(Error::argument(
                "option boundaries: these shards have no index (give the id that parts documents, as bos or eos)",
            ));
        }

        let per_unit = (UNIT_TOKENS / stride).max(1);
        let mut left = dataset.limit().unwrap_or(u64::MAX);
        let mut remainder_tokens = 0;
        let mut units = Vec::new();
        let mut shard_rows = Vec::with_capacity(set.shards.len());
        for (file, shard) in set.shards.iter().enumerate() {
            let all = shard.tokens.checked_sub(seq_len).map_or(0, |spare| spare / stride + 1);
            remainder_tokens +=
                shard.tokens - all.checked_sub(1).map_or(0, |later| later * stride + seq_len);
            let rows = all.min(left);
            let unit = |first: u64| Unit {
                rows: per_unit.min(rows - first),
                file,
                bytes: per_unit.min(rows - first) * stride * u64::from(shard.width),
            };
            units.extend((0..rows).step_by(per_unit as usize).map(unit));
            shard_rows.push(rows);
            left -= rows;
        }
        let is_remote = set.shards.iter().any(|shard| shard.location.is_remote());
        let first = set.shards.first().map_or("", |shard| shard.location.as_str());
        Ok(Self {
            schema: schema(settings, seq_len, set.rows.is_some(), dataset.has_row_id()),
            ends: Ends::of(units.iter().map(|unit| unit.rows)),
            shard_starts: Ends::of(shard_rows.into_iter()),
            needs_starts: has_boundaries || set.rows.is_some(),
            open: (0..set.shards.len().min(MOST_OPEN[usize::from(is_remote)]))
                .map(|_| Mutex::default())
                .collect(),
            cache: cache.filter(|_| is_remote).map(|cache| {
                cache.keyed(&format!(
                    "{first} {} {seq_len} {stride} {:?}",
                    set.digest,
                    dataset.limit()
                ))
            }),
            set: set.clone(),
            seq_len,
            stride,
            units,
            remainder_tokens,
            bos,
            eos,
        })
    }

    fn open(&self, shard: usize) -> Result<Arc<Open>> {
        let place = &self.open[shard % self.open.len()];
        let entry = &self.set.shards[shard];
        if let Some(open) = lock(place).as_ref().filter(|open| open.shard == shard) {
            return Ok(open.clone());
        }
        let open = Arc::new(Open {
            shard,
            ids: entry.open()?,
            index: self.needs_starts.then(|| entry.index()).transpose()?.flatten(),
        });
        *lock(place) = Some(open.clone());
        Ok(open)
    }

    /// The shard's tokens that these rows of a unit cover.
    fn tokens_of(&self, unit: usize, rows: Range<u64>) -> Range<u64> {
        let first = self.ends.start(unit) - self.shard_starts.start(self.units[unit].file);
        (first + rows.start) * self.stride..(first + rows.end - 1) * self.stride + self.seq_len
    }

    fn ids(&self, open: &Open, tokens: Range<u64>, buffers: &Buffers) -> Result<Bytes> {
        let shard = &self.set.shards[open.shard];
        open.ids.read(shard.span(tokens), buffers).at(&shard.location)
    }

    fn row(&self, open: &Open, ids: Bytes, unit: usize, row: u64) -> TokenRow {
        let width = self.set.shards[open.shard].width;
        let tokens = self.tokens_of(unit, row..row + 1);
        let wide = |from: u32| {
            let mut wide = vec![0; (self.seq_len - u64::from(from)) as usize];
            widen::<i32>(&ids[from as usize * width as usize..], width, &mut wide);
            wide.into_iter().map(|id| Some(id as u32))
        };
        let starts: Vec<u32> = match &open.index {
            _ if !self.needs_starts => Vec::new(),
            Some(index) => index
                .starts_within(tokens.clone())
                .into_iter()
                .map(|start| (start - tokens.start) as u32)
                .collect(),
            None => {
                let all: Vec<_> = wide(0).collect();
                let is_start = |at: &usize| {
                    (all[at - 1] == self.eos || self.eos.is_none())
                        && (all[*at] == self.bos || self.bos.is_none())
                };
                (1..all.len()).filter(is_start).map(|at| at as u32).collect()
            }
        };
        let is_padding = |start: &u32| {
            self.set.rows.is_some_and(|(_, padding)| wide(*start).all(|id| id == Some(padding)))
        };
        let length = starts.last().copied().filter(is_padding).unwrap_or(self.seq_len as u32);
        TokenRow { ids, width, row_id: self.ends.start(unit) + row, starts, length }
    }
}

fn schema(settings: &Settings, seq_len: u64, has_length: bool, has_row_id: bool) -> SchemaRef {
    let item = if settings.text("token_type") == Some("int32") {
        DataType::Int32
    } else {
        DataType::Int64
    };
    let row = DataType::new_fixed_size_list(item, seq_len as i32, false);
    let all = [
        ("tokens", row.clone(), true),
        ("position_ids", row, settings.flag("boundaries")),
        ("length", DataType::Int32, has_length),
        ("_rowid", DataType::UInt64, has_row_id),
    ];
    Arc::new(Schema::new(Vec::from_iter(
        all.into_iter()
            .filter(|column| column.2)
            .map(|(name, data_type, _)| Field::new(name, data_type, false)),
    )))
}

impl Data for Tokens {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn units(&self) -> &[Unit] {
        &self.units
    }

    fn facts(&self) -> Value {
        let content = format!("{:016x}", self.set.digest);
        json!({ "shards": self.set.shards.len(), "seq_len": self.seq_len, "stride": self.stride, "rows": self.ends.total(), "content": content })
    }

    fn is_addressable(&self) -> bool {
        !self.is_remote()
    }

    fn is_remote(&self) -> bool {
        self.set.shards.iter().any(|shard| shard.location.is_remote())
    }

    fn read(&self, unit: usize, rows: Vec<u64>) -> Result<Pieces> {
        let open = self.open(self.units[unit].file)?;
        let buffers = Buffers::new(0);
        let covered = if self.cache.is_some() {
            0..self.units[unit].rows
        } else {
            rows[0]..rows[rows.len() - 1] + 1
        };
        let tokens = self.tokens_of(unit, covered.clone());
        let width = u64::from(self.set.shards[open.shard].width);
        let all = match &self.cache {
            None => self.ids(&open, tokens, &buffers)?,
            Some(cache) => {
                let mut file = cache.get_or_write(unit, |file| {
                    Ok(file.write_all(&self.ids(&open, tokens.clone(), &buffers)?)?)
                })?;
                let mut all = buffers.take(((tokens.end - tokens.start) * width) as usize)?;
                file.read_exact(&mut all).map_err(|error| cache.blame()(&error))?;
                all.freeze()
            }
        };
        let row = |row: u64| {
            let start = ((row - covered.start) * self.stride * width) as usize;
            self.row(&open, all.slice(start..start + (self.seq_len * width) as usize), unit, row)
        };
        Ok(Box::new(std::iter::once(Ok(Piece::Tokens(rows.into_iter().map(row).collect())))))
    }

    fn fetch(&self, places: &[(usize, u64)], buffers: &Buffers) -> Result<Piece> {
        let row = |&(unit, row): &(usize, u64)| {
            let open = self.open(self.units[unit].file)?;
            let ids = self.ids(&open, self.tokens_of(unit, row..row + 1), buffers)?;
            // The wait for the disk falls to this thread, and not to the trainer's.
            std::hint::black_box(
                ids.iter().step_by(PAGE).chain(ids.last()).fold(0, |all, byte| all ^ byte),
            );
            Ok(self.row(&open, ids, unit, row))
        };
        places.iter().map(row).collect::<Result<_>>().map(Piece::Tokens)
    }

    fn take(&self, row_ids: &[u64], buffers: &Buffers) -> Result<Piece> {
        self.fetch(&self.ends.locate_all(row_ids)?, buffers)
    }

    fn finish(&self, rows: Piece) -> Result<Piece> {
        Ok(rows)
    }

    fn report(&self, report: Report) -> Report {
        report.with("remainder_tokens", self.remainder_tokens)
    }
}
