//! Token shards to be read: a pack of ours, or the files of the original tools.

use std::collections::BTreeSet;

use super::entry::Entry;
use super::foreign::{self, Hints};
use super::manifest::Shard;
use super::names::{Names, holds_ids, is_of_a_shard};
use super::pack::Pack;
use crate::error::{Error, ErrorKind, Result, quoted};
use crate::runtime::{Context, random};
use crate::storage::{File, Location};

pub(crate) struct ShardSet {
    pub shards: Vec<Entry>,
    /// Of a `best_fit` pack: the length of its rows, and the id that fills them.
    pub rows: Option<(u64, u32)>,
    /// What a manifest tells.
    pub tokenizer_hash: Option<String>,
    pub bos: Option<u32>,
    pub eos: Option<u32>,
    /// Of the checksums, or else of the sizes. It survives moving the files.
    pub digest: u64,
}

/// Which names are a set's, among those in a folder or of a glob.
#[derive(Clone, Copy)]
enum Naming {
    Usual,
    /// Dolma's: ids in `.npy`, and their documents' places in `.csv.gz`.
    Npy,
}

impl Naming {
    fn among<'a>(mut names: impl Iterator<Item = &'a str>, hints: Hints) -> Self {
        if hints.is_told && !names.any(holds_ids) { Self::Npy } else { Self::Usual }
    }

    fn holds_ids(self, name: &str) -> bool {
        match self {
            Self::Usual => holds_ids(name),
            Self::Npy => name.ends_with(".npy"),
        }
    }

    fn is_of_a_shard(self, name: &str) -> bool {
        match self {
            Self::Usual => is_of_a_shard(name),
            Self::Npy => name.ends_with(".npy") || name.ends_with(".csv.gz"),
        }
    }
}

impl ShardSet {
    /// The shards that an input names, if it names any: `folder/prefix`, a folder or a manifest.
    pub fn find(location: &Location, hints: Hints, context: &Context) -> Result<Option<Self>> {
        let manifest_prefix = Names::of_manifest(location.name()).map(|(prefix, _)| prefix);
        if manifest_prefix.is_none() {
            let names = location.names()?;
            if !names.is_empty() {
                return Self::among(location.clone(), None, &names, hints, context);
            }
        }
        let prefix = manifest_prefix.unwrap_or(location.name());
        let folder = location.parent();
        let names = folder.names()?;
        Self::among(folder, Some(prefix), &names, hints, context)
    }

    /// `names` are those in the folder. Without `prefix`, the folder itself was named.
    fn among(
        folder: Location,
        prefix: Option<&str>,
        names: &[String],
        hints: Hints,
        context: &Context,
    ) -> Result<Option<Self>> {
        let is_pack = |name: &String| {
            let parsed = Names::of_manifest(name).or_else(|| Names::of_journal(name));
            parsed.is_some_and(|(own, _)| prefix.is_none_or(|prefix| own == prefix))
        };
        let naming = Naming::among(names.iter().map(String::as_str), hints);
        let shard_files = names.iter().filter(|name| naming.is_of_a_shard(name)).count();
        let is_other = |name: &&String| {
            !naming.is_of_a_shard(name) && !name.starts_with(['.', '_']) && !is_pack(name)
        };
        let others: Vec<&String> = names.iter().filter(is_other).collect();
        let has_manifest =
            names.iter().any(|name| Names::of_manifest(name).is_some() && is_pack(name));
        let has_lost_its_shards = has_manifest && others.is_empty();
        if shard_files == 0 && !has_lost_its_shards {
            return Ok(None);
        }
        // A folder of other data may hold a stray `.bin`, or a pack beside its source.
        let is_of_other_data =
            others.iter().any(|name| is_table(name)) || others.len() > shard_files + 2;
        if is_of_other_data && prefix.is_none() && !hints.is_told {
            return Ok(None);
        }
        if names.iter().any(is_pack) {
            let pack = Pack::among(folder, prefix, names, context)?;
            if !context.skip_errors {
                pack.check_present(names)?;
            }
            return Ok(Some(Self::of_pack(pack)));
        }
        let chosen: Vec<&String> = names
            .iter()
            .filter(|name| {
                naming.holds_ids(name)
                    && name.starts_with(prefix.unwrap_or_default())
                    && !name.starts_with('.')
            })
            .collect();
        let families: BTreeSet<&str> = chosen.iter().map(|name| family(name)).collect();
        if prefix.is_none() && families.len() > 1 {
            return Err(Error::argument(format!(
                "{folder} holds the shards {} (name one kind as {folder}/PREFIX)",
                quoted(families)
            )));
        }
        let open = |name: &&String| {
            folder.join(name).file()?.ok_or_else(|| {
                Error::new(ErrorKind::NotFound, format!("{}: not a file", folder.join(name)))
            })
        };
        let files = context.for_requests(folder.is_remote()).map(&chosen, open)?;
        Self::of_files(&files, hints, context)
    }

    /// `None` unless all are files of shards.
    pub fn of_files(files: &[File], hints: Hints, context: &Context) -> Result<Option<Self>> {
        let mut names = files.iter().map(|file| file.location.name());
        let naming = Naming::among(names.clone(), hints);
        let mut ids: Vec<&File> =
            files.iter().filter(|file| naming.holds_ids(file.location.name())).collect();
        if ids.is_empty() || !names.all(|name| naming.is_of_a_shard(name)) {
            return Ok(None);
        }
        ids.sort_by_key(|file| file.location.as_str());
        let shards = context
            .for_requests(ids[0].location.is_remote())
            .map(&ids, |file| foreign::entry(file, hints))?;
        let sizes: Vec<u64> = shards.iter().map(|shard| shard.tokens).collect();
        let digest = xxhash_rust::xxh3::xxh3_64(bytemuck::cast_slice(&sizes));
        Ok(Some(Self { shards, rows: None, tokenizer_hash: None, bos: None, eos: None, digest }))
    }

    fn of_pack(pack: Pack) -> Self {
        let style = pack.style();
        let mut hasher = xxhash_rust::xxh3::Xxh3::new();
        for shard in pack.shards() {
            hasher.update(shard.files[0].checksum.as_bytes());
        }
        let layout = style.layout;
        let header_len = style.layout.header(style.dtype, 0).len() as u16;
        let entry = |shard: &Shard| {
            let location = pack.folder.join(&shard.files[0].name);
            let bytes = shard.files[0].bytes;
            let tokens = if style.seq_len.is_some() {
                shard.tokens
            } else {
                shard.tokens - shard.padding_tokens
            };
            Entry { location, layout, width: style.dtype.bytes() as u8, header_len, bytes, tokens }
        };
        let shards = pack.shards().map(entry).collect();
        let tokenizer_hash = Some(style.tokenizer_hash.clone());
        Self {
            shards,
            rows: style.seq_len.zip(style.padding),
            tokenizer_hash,
            bos: style.bos,
            eos: style.eos,
            digest: hasher.digest(),
        }
    }

    /// Several inputs as one, such as a shell makes of a glob.
    pub fn join(mut self, other: Self) -> Result<Self> {
        if (self.rows, &self.tokenizer_hash, self.bos, self.eos)
            != (other.rows, &other.tokenizer_hash, other.bos, other.eos)
        {
            return Err(Error::argument(
                "the packs were made with unlike tokenizers or options (load them apart, with weights)",
            ));
        }
        self.shards.extend(other.shards);
        self.digest = random::hash(self.digest, other.digest);
        Ok(self)
    }
}

/// A shard's name without its numbers.
fn family(name: &str) -> &str {
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    stem.trim_matches(|c: char| c.is_ascii_digit() || "_-".contains(c))
}

fn is_table(name: &str) -> bool {
    [".parquet", ".jsonl", ".arrow", ".csv"].iter().any(|ending| name.contains(ending))
}
