//! What an unfinished pack has done, so that `resume` can go on from there.
//!
//! The journal is a folder beside the shards. It holds the job's settings, numbered records of
//! finished shards, and the shards that are being written.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::dataset::Position;
use crate::error::{Error, Result};
use crate::runtime::Skip;
use crate::shards::{Extras, Shard, Style, Tally};
use crate::storage::{Location, Stored};

const START: &str = "start.json";
const CHECKSUM: &str = "checksum";

/// A split's state at the start of a batch.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Mark {
    pub cursor: Position,
    /// In the documents before the cursor.
    pub tokens: u64,
    pub tally: Tally,
    pub skips: usize,
}

/// To come back to a shard's end: read from the mark, pass over the documents' first `placed`
/// tokens, and then over the first `window_tokens` that `best_fit` gives.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Checkpoint {
    pub mark: Mark,
    pub placed: u64,
    pub window_tokens: u64,
}

/// How far a split has come.
#[derive(Clone, Default)]
pub(super) struct Progress {
    pub checkpoint: Checkpoint,
    pub shards: Vec<Shard>,
    pub skipped: Vec<Skip>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    pub split: usize,
    pub shard: Shard,
    pub checkpoint: Checkpoint,
    /// Those between the last entry's mark and this one's.
    pub skipped: Vec<Skip>,
}

impl Entry {
    /// With a checksum as its last field, since a wrong number would silently lose or repeat tokens.
    fn sealed(&self) -> Value {
        let mut fields = json!(self);
        fields[CHECKSUM] = checksum(&fields);
        fields
    }

    /// `None` if it is damaged. An entry of release 0.1 has no checksum.
    fn unsealed(mut fields: Value) -> Option<Self> {
        let claimed = fields.as_object_mut()?.shift_remove(CHECKSUM);
        if claimed.is_some_and(|claimed| claimed != checksum(&fields)) || has_huge_count(&fields) {
            return None;
        }
        let entry: Self = serde_json::from_value(fields).ok()?;
        (entry.shard.padding_tokens <= entry.shard.tokens).then_some(entry)
    }
}

fn checksum(fields: &Value) -> Value {
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(fields.to_string().as_bytes())).into()
}

/// Counting on from one would overflow.
fn has_huge_count(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_huge_count),
        Value::Object(fields) => fields.values().any(has_huge_count),
        other => other.as_u64() > Some(1 << 56),
    }
}

#[derive(Serialize, Deserialize)]
struct Start {
    options: Style,
}

impl Stored for Start {
    const FORMAT: &str = "stook-pack-start";
    const VERSION: u64 = 2;

    /// Release 0.1 would go on without the settings that it does not know.
    fn version(&self) -> u64 {
        let has_extras = self.options.extras != Extras::default();
        if has_extras || self.options.needs_second_version() { 2 } else { 1 }
    }
}

#[derive(Serialize, Deserialize)]
struct Record {
    /// See [`Entry::sealed`].
    entries: Vec<Value>,
}

impl Stored for Record {
    const FORMAT: &str = "stook-pack-record";
    const VERSION: u64 = 1;
}

#[derive(Clone)]
pub(super) struct Journal {
    pub folder: Location,
    /// Where shards go besides the folder that holds the journal.
    pub val_folder: Option<Location>,
    records: usize,
}

impl Journal {
    pub fn new(folder: Location) -> Self {
        Self { folder, val_folder: None, records: 0 }
    }

    fn record(&self, number: usize) -> Location {
        self.folder.join(&format!("{number:08}.json"))
    }

    pub fn style(&self) -> Result<Option<Style>> {
        Ok(Start::load(&self.folder.join(START))?.map(|start| start.options))
    }

    pub fn has_records(&self) -> Result<bool> {
        Ok(self.record(0).read_if_present()?.is_some())
    }

    /// From the first on, so that a half-cleared journal reads as an empty one.
    pub fn clear_records(&self) -> Result<()> {
        self.record(0).remove_file()?;
        for name in self.folder.names()? {
            if name != START {
                self.folder.join(&name).remove_file()?;
            }
        }
        Ok(())
    }

    pub fn begin(&self, style: &Style) -> Result<()> {
        self.folder.join(START).write(&Start { options: style.clone() }.to_bytes(), &self.folder)
    }

    pub fn replay(&mut self, splits: usize) -> Result<Vec<Progress>> {
        let mut all = vec![Progress::default(); splits];
        while let Some(record) = Record::load(&self.record(self.records))? {
            for fields in record.entries {
                let Entry { split, shard, checkpoint, skipped } =
                    Entry::unsealed(fields).ok_or_else(|| self.damaged())?;
                let progress = all.get_mut(split).ok_or_else(|| self.damaged())?;
                if progress.skipped.len() + skipped.len() != checkpoint.mark.skips {
                    return Err(self.damaged());
                }
                progress.shards.push(shard);
                progress.skipped.extend(skipped);
                progress.checkpoint = checkpoint;
            }
            self.records += 1;
        }
        Ok(all)
    }

    fn damaged(&self) -> Error {
        Error::data(format!("{}: it is damaged (start again with overwrite)", self.folder))
    }

    /// For shards that have their names. Those are synced first, so that a record never speaks of one
    /// that a power cut could lose.
    pub fn append(&mut self, entries: &[Entry]) -> Result<()> {
        self.folder.parent().sync_folder()?;
        self.val_folder.iter().try_for_each(Location::sync_folder)?;
        let record = Record { entries: entries.iter().map(Entry::sealed).collect() };
        self.record(self.records).write(&record.to_bytes(), &self.folder)?;
        self.records += 1;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use tempfile::TempDir;

    use super::*;
    use crate::runtime::{Context, Skipped};
    use crate::shards::{Dtype, Layout, Packing};

    fn open(folder: &TempDir) -> Journal {
        let path = folder.path().to_str().unwrap();
        Journal::new(Location::parse(path, &Context::for_test(1)).unwrap())
    }

    fn style() -> Style {
        Style {
            layout: Layout::Raw,
            dtype: Dtype::U16,
            shard_tokens: 100,
            bos: None,
            eos: Some(256),
            padding: None,
            special_tokens: Vec::new(),
            tail: None,
            packing: Packing::Concat,
            seq_len: None,
            holdout: 0.25,
            seed: Some(7),
            column: "text".into(),
            tokenizer_hash: "abc".into(),
            vocab_size: 257,
            input_fingerprint: "first".into(),
            extras: Extras::default(),
        }
    }

    /// A shard of `tokens`, which ends as many tokens after the start of row 3 of block 1.
    fn entry(split: usize, tokens: u64) -> Entry {
        let mark = Mark { cursor: Position { block: 1, row: 3 }, ..Mark::default() };
        Entry {
            split,
            shard: Shard { tokens, padding_tokens: 0, documents: 1, files: Vec::new() },
            checkpoint: Checkpoint { mark, placed: tokens, window_tokens: 0 },
            skipped: Vec::new(),
        }
    }

    /// Goes on as a resumed run does.
    fn append(folder: &TempDir, entries: impl IntoIterator<Item = Entry>) {
        let mut journal = open(folder);
        journal.replay(2).unwrap();
        journal.append(&Vec::from_iter(entries)).unwrap();
    }

    fn tokens(progress: &Progress) -> Vec<u64> {
        progress.shards.iter().map(|shard| shard.tokens).collect()
    }

    fn refusal(folder: &TempDir, splits: usize) -> String {
        open(folder).replay(splits).err().expect("it is refused").to_string()
    }

    #[test]
    fn replay_gives_each_split_its_shards_and_last_checkpoint() {
        let folder = TempDir::new().unwrap();
        let skip = Skip { file: "a.jsonl".into(), what: Skipped::Row, error: "bad".into() };
        let mut skipping = entry(0, 30);
        skipping.skipped.push(skip.clone());
        skipping.checkpoint.mark.skips = 1;
        open(&folder).begin(&style()).unwrap();
        assert!(!open(&folder).has_records().unwrap());
        append(&folder, [entry(0, 10), entry(1, 20)]);
        append(&folder, [skipping]);

        let mut journal = open(&folder);
        assert_eq!(journal.style().unwrap(), Some(style()));
        assert!(journal.has_records().unwrap());
        let splits = journal.replay(2).unwrap();
        assert_eq!(tokens(&splits[0]), [10, 30]);
        assert_eq!(splits[0].checkpoint.placed, 30);
        assert_eq!(splits[0].checkpoint.mark.cursor, Position { block: 1, row: 3 });
        assert_eq!(splits[0].skipped, [skip]);
        assert_eq!(tokens(&splits[1]), [20]);
        assert_eq!(splits[1].checkpoint.placed, 20);
        assert!(splits[1].skipped.is_empty());
    }

    #[test]
    fn a_record_that_never_got_its_name_is_not_replayed() {
        let folder = TempDir::new().unwrap();
        append(&folder, [entry(0, 10)]);
        fs::write(folder.path().join(".00000001.json.tmp"), "{\"format\": \"sto").unwrap();
        assert_eq!(tokens(&open(&folder).replay(1).unwrap()[0]), [10]);
        append(&folder, [entry(0, 20)]);
        assert_eq!(tokens(&open(&folder).replay(1).unwrap()[0]), [10, 20]);
    }

    #[test]
    fn a_torn_last_record_is_refused_by_name() {
        let folder = TempDir::new().unwrap();
        append(&folder, [entry(0, 10)]);
        append(&folder, [entry(0, 20)]);
        let last = folder.path().join("00000001.json");
        let whole = fs::read(&last).unwrap();
        for len in [0, whole.len() / 2, whole.len() - 2] {
            fs::write(&last, &whole[..len]).unwrap();
            let message = refusal(&folder, 1);
            assert!(message.contains("00000001.json"), "{message}");
            assert!(message.contains("not a whole stook-pack-record file"), "{message}");
        }
    }

    #[test]
    fn a_changed_number_is_refused_and_so_is_an_absurd_one_without_a_checksum() {
        let sealed = entry(0, 10).sealed();
        let unsealed = json!(entry(0, 10));
        for (fields, number, placed) in [
            (&sealed, 10, Some(10)),
            (&sealed, 11, None),
            (&unsealed, 11, Some(11)),
            (&unsealed, u64::MAX, None),
        ] {
            let mut fields = fields.clone();
            fields["checkpoint"]["placed"] = number.into();
            assert_eq!(Entry::unsealed(fields).map(|entry| entry.checkpoint.placed), placed);
        }
        let mut padded = unsealed;
        padded["shard"]["padding_tokens"] = 11.into();
        assert!(Entry::unsealed(padded).is_none());
    }

    #[test]
    fn records_that_do_not_fit_this_run_are_refused() {
        let with_holdout = TempDir::new().unwrap();
        append(&with_holdout, [entry(1, 10)]);
        assert!(refusal(&with_holdout, 1).contains("start again with overwrite"));

        let without_its_skip = TempDir::new().unwrap();
        let mut counting = entry(0, 10);
        counting.checkpoint.mark.skips = 1;
        append(&without_its_skip, [counting]);
        assert!(refusal(&without_its_skip, 1).contains("start again with overwrite"));
    }

    #[test]
    fn another_runs_journal_tells_what_differs_and_can_be_replaced() {
        let folder = TempDir::new().unwrap();
        open(&folder).begin(&style()).unwrap();
        append(&folder, [entry(0, 10)]);
        append(&folder, [entry(0, 20)]);
        let ours = Style { shard_tokens: 200, ..style() };
        let mut journal = open(&folder);
        let theirs = journal.style().unwrap().unwrap();
        assert_eq!(ours.differences(&theirs).unwrap(), "shard_tokens (200 against 100)");

        journal.clear_records().unwrap();
        assert_eq!(journal.folder.names().unwrap(), [START]);
        journal.begin(&ours).unwrap();
        assert_eq!(journal.style().unwrap(), Some(ours));
        assert!(journal.replay(1).unwrap()[0].shards.is_empty());
    }
}
