//! What tells one dataset from another, for outputs, caches and loader states.

use std::ops::Range;

use serde_json::{Value, json};

use super::handle::Dataset;
use super::inventory::Part;
use crate::error::{At, Result};
use crate::runtime::Buffers;
use crate::storage::{File, Identity};

const SAMPLED_BYTES: u64 = 4096;

impl Dataset {
    /// The files that hold these blocks.
    pub(crate) fn files_of(&self, blocks: Range<usize>) -> Vec<Identity> {
        if let Some(lance) = &self.opened.lance {
            return vec![lance.identity()];
        }
        if let Some(set) = self.shards() {
            let shards =
                self.opened.blocks[blocks].iter().map(|block| &set.shards[block.start as usize]);
            return shards
                .map(|shard| Identity {
                    path: shard.location.to_string(),
                    size: shard.bytes,
                    version: String::new(),
                })
                .collect();
        }
        let parts = if blocks.len() == self.opened.blocks.len() {
            0..self.opened.parts.len()
        } else {
            self.opened.parts_of(blocks)
        };
        self.opened.parts[parts]
            .iter()
            .filter(|part| !part.is_pruned)
            .filter_map(|part| part.file.as_ref())
            .map(File::identity)
            .collect()
    }

    /// Changes when the files, their content or the options do, but not when the files move.
    pub(crate) fn fingerprint(&self) -> String {
        let mut hasher = xxhash_rust::xxh3::Xxh3::new();
        for part in &self.opened.parts {
            let content = match &part.file {
                Some(file) => format!("{}\0{}\0{}", file.location.name(), file.size, file.version),
                None => part.reader.version(),
            };
            let values = part
                .partition
                .iter()
                .map(|(key, value)| format!("{key}={}\0", value.as_deref().unwrap_or("\0")));
            hasher.update(format!("{content}\0{}", values.collect::<String>()).as_bytes());
        }
        for block in &self.opened.blocks {
            hasher.update(format!("{} {} {}\0", block.part, block.start, block.bytes).as_bytes());
        }
        let query = self.opened.query.for_fingerprint();
        hasher.update(format!("{query}\0{}", self.transforms.len()).as_bytes());
        if self.has_steps() {
            hasher.update(serde_json::json!(self.descriptions()).to_string().as_bytes());
        }
        format!("{:032x}", hasher.digest128())
    }

    /// For outputs to record. It leaves transforms out, since nothing tells them apart.
    pub(crate) fn revision(&self) -> String {
        self.without_transforms().fingerprint()
    }

    /// Also changes when the files move, or one is swapped for a namesake. `None` if nothing tells when the rows change.
    pub(crate) fn cache_key(&self) -> Option<String> {
        let place = |part: &Part| match &part.file {
            Some(file) => {
                file.location.absolute().filter(|_| !file.is_pipe() && !file.version.is_empty())
            }
            None => Some(part.reader.version()).filter(|version| !version.is_empty()),
        };
        if self.has_transform_step() {
            return None;
        }
        let places = self.opened.parts.iter().map(place).collect::<Option<Vec<_>>>()?;
        Some(format!(
            "{} {} {}",
            self.without_transforms().fingerprint(),
            self.opened.context.skip_errors,
            places.join("\0")
        ))
    }

    /// What tells it from other data, wherever its files lie and whenever they were copied.
    pub(crate) fn portable_facts(&self) -> Result<Value> {
        let opened = &self.opened;
        let mut hasher = xxhash_rust::xxh3::Xxh3::new();
        let unpruned = opened.parts.iter().filter(|part| !part.is_pruned);
        let files: Vec<&File> =
            unpruned.filter_map(|part| part.file.as_ref()).filter(|file| !file.is_pipe()).collect();
        for block in &opened.blocks {
            hasher.update(bytemuck::bytes_of(&[block.part as u64, block.start, block.bytes]));
        }
        for part in &opened.parts {
            hasher.update(part.reader.version().as_bytes());
        }
        for file in [files.first(), files.last()].into_iter().flatten() {
            // The middle, since that is where a file of any format has its rows.
            let start = file.size.saturating_sub(SAMPLED_BYTES) / 2;
            let middle = start..file.size.min(start + SAMPLED_BYTES);
            let open = file.open().at(file)?;
            hasher.update(&open.read(middle, &Buffers::new(0)).at(file)?);
        }
        let bytes: u64 = files.iter().map(|file| file.size).sum();
        let content = format!("{:016x}", hasher.digest());
        let mut facts = json!({
            "files": files.len(),
            "bytes": bytes,
            "filter": opened.query.filter,
            "limit": opened.query.limit,
            "content": content,
        });
        if self.has_steps() {
            facts["steps"] = json!(self.descriptions());
        }
        Ok(facts)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::fs;
    use std::time::{Duration, UNIX_EPOCH};

    use crate::dataset::fixture::{Corpus, options};

    /// Outputs and loader states hold fingerprints, so this one must never change.
    #[test]
    fn a_fingerprint_is_that_of_release_0_1() {
        let corpus = Corpus(tempfile::tempdir().unwrap());
        let path = corpus.0.path().join("a.jsonl");
        fs::write(&path, "{\"text\":\"a\"}\n").unwrap();
        let file = fs::File::open(&path).unwrap();
        file.set_modified(UNIX_EPOCH + Duration::from_secs(1_000_000_000)).unwrap();
        assert_eq!(
            corpus.open(&[("limit", "5")]).fingerprint(),
            "b5c4d369e8bd70172ed08d77f38abc6d"
        );
    }

    #[test]
    fn threads_memory_and_defaults_leave_it_alone() {
        for corpus in Corpus::both() {
            let plain = corpus.open(&[("threads", "1")]).fingerprint();
            for option in [("threads", "7"), ("memory", "1GiB"), ("with_row_id", "false")] {
                assert_eq!(corpus.open(&[option]).fingerprint(), plain, "{option:?}");
            }
        }
    }

    #[test]
    fn all_that_decides_rows_changes_it() {
        let corpus = Corpus::json_lines();
        let plain = corpus.open(&[]);
        let sample = |given| plain.sample(&options(given)).unwrap();
        let distinct = plain.dedup(&options(&[])).unwrap();
        let datasets = [
            plain.clone(),
            corpus.open(&[("limit", "5")]),
            corpus.open(&[("limit", "6")]),
            corpus.open(&[("filter", "key < 5")]),
            corpus.open(&[("columns", "text")]),
            corpus.open(&[("with_row_id", "true")]),
            corpus.open(&[("include", "1.jsonl")]),
            plain.transform(Ok, None).unwrap(),
            sample(&[("ratios", "0.5")]),
            sample(&[("ratios", "0.6")]),
            sample(&[("ratios", "0.5"), ("shuffle", "true")]),
            sample(&[("ratios", "0.5"), ("shuffle", "true"), ("seed", "1")]),
            sample(&[("ratios", "0.5")]).dedup(&options(&[])).unwrap(),
            distinct.sample(&options(&[("ratios", "0.5")])).unwrap(),
            distinct,
        ];
        let fingerprints: HashSet<String> =
            datasets.iter().map(|dataset| dataset.fingerprint()).collect();
        assert_eq!(fingerprints.len(), datasets.len());

        fs::write(corpus.0.path().join("1.jsonl"), r#"{"n":0}"#).unwrap();
        assert_ne!(corpus.open(&[]).fingerprint(), plain.fingerprint());
    }

    #[test]
    fn the_defaults_of_a_step_leave_it_alone() {
        let corpus = Corpus::parquet();
        let sample = |given| corpus.open(&[]).sample(&options(given)).unwrap().fingerprint();
        assert_eq!(
            sample(&[("ratios", "0.5")]),
            sample(&[("ratios", "0.5"), ("shuffle", "false"), ("seed", "0")])
        );
    }

    #[test]
    fn moved_files_change_only_the_cache_key() {
        let corpus = Corpus::parquet();
        let before = corpus.open(&[]);
        let facts = before.portable_facts().unwrap();
        let moved = Corpus(tempfile::tempdir().unwrap());
        fs::rename(corpus.0.path(), moved.0.path()).unwrap();
        let after = moved.open(&[]);
        assert_eq!(after.fingerprint(), before.fingerprint());
        assert_eq!(after.portable_facts().unwrap(), facts);
        assert_ne!(after.cache_key().unwrap(), before.cache_key().unwrap());
    }
}
