//! `manifest.{prefix}.json`: how a pack was made, and what each shard holds.

use serde::{Deserialize, Serialize};

use super::layout::{Dtype, Layout};
use crate::error::{Error, Result};
use crate::options::Task;
use crate::runtime::Skip;
use crate::storage::{Identity, Stored};

/// It holds no times and no thread counts, so that equal jobs write equal manifests.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub prefix: String,
    /// For the held-out documents of a pack: that pack's prefix.
    pub holdout_of: Option<String>,
    pub task: Option<Task>,
    pub options: Style,
    pub tokenizer: String,
    /// The files that this task read.
    pub inputs: Vec<Identity>,
    #[serde(flatten)]
    pub tally: Tally,
    pub dropped_tokens: u64,
    pub skipped: Vec<Skip>,
    pub shards: Vec<Shard>,
}

impl Stored for Manifest {
    const FORMAT: &str = "stook-pack";
    const VERSION: u64 = 1;
}

/// All that decides a pack's bytes, with the defaults worked out. The tasks of one pack agree on it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Style {
    pub layout: Layout,
    pub dtype: Dtype,
    pub shard_tokens: u64,
    pub bos: Option<u32>,
    pub eos: Option<u32>,
    /// The id that fills the last chunk or the rows, if any are filled.
    pub padding: Option<u32>,
    pub special_tokens: Vec<String>,
    pub tail: Option<Tail>,
    pub packing: Packing,
    pub seq_len: Option<u64>,
    pub holdout: f64,
    pub seed: Option<u64>,
    pub column: String,
    pub tokenizer_hash: String,
    pub vocab_size: u32,
    /// Of the whole dataset, its options included.
    pub input_fingerprint: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Tail {
    Drop,
    Pad,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Packing {
    Concat,
    BestFit,
}

/// What became of the input's rows.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub documents: u64,
    pub null_documents: u64,
    pub empty_documents: u64,
    pub repaired_rows: u64,
    pub text_bytes: u64,
    /// Entry `i` counts the documents of `2^i` to `2^(i+1) - 1` tokens.
    pub length_histogram: Vec<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Shard {
    /// Padding included.
    pub tokens: u64,
    pub padding_tokens: u64,
    /// Those that start in it.
    pub documents: u64,
    /// In the order of [`Layout::extensions`].
    pub files: Vec<ShardFile>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ShardFile {
    pub name: String,
    pub bytes: u64,
    /// XXH3-64 of what follows the layout's header, in hex.
    pub checksum: String,
}

impl Style {
    /// Names each setting that differs, for an error.
    pub fn differences(&self, other: &Self) -> Option<String> {
        let [ours, theirs] =
            [self, other].map(|style| serde_json::to_value(style).unwrap_or_default());
        let differing =
            ours.as_object()?.iter().filter(|(key, value)| theirs[key.as_str()] != **value);
        let described = differing.map(|(key, value)| match key.as_str() {
            "input_fingerprint" => "the input files or dataset options".to_owned(),
            "tokenizer_hash" => "the tokenizer".to_owned(),
            _ => format!("{key} ({value} against {})", theirs[key.as_str()]),
        });
        Some(described.collect::<Vec<_>>().join(", ")).filter(|text| !text.is_empty())
    }
}

impl Tally {
    pub fn add_document(&mut self, tokens: usize, text_bytes: usize) {
        let bucket = tokens.ilog2() as usize;
        if self.length_histogram.len() <= bucket {
            self.length_histogram.resize(bucket + 1, 0);
        }
        self.length_histogram[bucket] += 1;
        self.documents += 1;
        self.text_bytes += text_bytes as u64;
    }

    pub fn add(&mut self, other: &Self) {
        self.documents += other.documents;
        self.null_documents += other.null_documents;
        self.empty_documents += other.empty_documents;
        self.repaired_rows += other.repaired_rows;
        self.text_bytes += other.text_bytes;
        let buckets = self.length_histogram.len().max(other.length_histogram.len());
        self.length_histogram.resize(buckets, 0);
        for (sum, count) in self.length_histogram.iter_mut().zip(&other.length_histogram) {
            *sum += count;
        }
    }
}

const MOST_TOKENS: u64 = 1 << 47;

impl Manifest {
    /// A manifest is input like any other: its names must not lead out of the folder, and its sizes must agree.
    pub fn check(&self) -> Result<()> {
        let style = &self.options;
        let mut total = 0_u64;
        let header = style.layout.header(style.dtype, 0).len() as u64;
        for shard in &self.shards {
            total = total.saturating_add(shard.tokens);
            let is_plain =
                |file: &ShardFile| !file.name.contains('/') && !file.name.starts_with('.');
            if shard.files.len() != self.options.layout.extensions().len()
                || !shard.files.iter().all(is_plain)
                || shard.padding_tokens.max(shard.documents) > shard.tokens
                || total > MOST_TOKENS
                || header + shard.tokens * style.dtype.bytes() != shard.files[0].bytes
            {
                return Err(Error::data("it lists a shard that no pack has"));
            }
        }
        Ok(())
    }
}
