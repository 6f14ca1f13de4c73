//! What the targets share. They go through the public API, beside a copy of the baseline's files.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock};

use arrow_array::{ArrayRef, RecordBatch, StringArray};
use serde_json::Value;
use stook::{Dataset, ErrorKind, Loader, Options, Result};

const BASELINE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/baseline");

/// It holds what is in the baseline's `data`, and the whole baseline as `all`.
static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = std::env::temp_dir().join(format!("stook-fuzz-{}", std::process::id()));
    fs::create_dir_all(&folder).unwrap();
    std::env::set_current_dir(&folder).unwrap();
    run(&["cp", "-r", BASELINE, "all"]);
    run(&["cp", "-r", "all/data/.", "all/masks/data/ids.jsonl", "."]);
    run(&["cp", "all/classify/data/model.ftz", "all/clean/data/domains.txt", "."]);
    // Plans and journals go by their input's time.
    run(&["find", ".", "-type", "f", "-exec", "touch", "-d", "@1000000000", "{}", "+"]);
    folder
});

fn run(words: &[&str]) {
    assert!(Command::new(words[0]).args(&words[1..]).status().unwrap().success());
}

/// Writes a file in the copy, which is the working directory.
pub fn put(name: &str, bytes: &[u8]) {
    let path = FOLDER.join(Path::new(name));
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, bytes).unwrap();
}

/// Replaces the folder `to` by a copy of `from`, since an earlier input may have changed it.
pub fn copy_folder(from: &str, to: &str) {
    let target = FOLDER.join(to);
    if target.exists() {
        fs::remove_dir_all(&target).unwrap();
    }
    for entry in fs::read_dir(FOLDER.join(from)).unwrap() {
        let entry = entry.unwrap();
        let name = entry.file_name().into_string().unwrap();
        if entry.path().is_dir() {
            copy_folder(&format!("{from}/{name}"), &format!("{to}/{name}"));
        } else {
            put(&format!("{to}/{name}"), &fs::read(entry.path()).unwrap());
        }
    }
}

pub fn edit_json(name: &str, edit: impl FnOnce(&mut Value)) {
    let mut value: Value = serde_json::from_slice(&fs::read(FOLDER.join(name)).unwrap()).unwrap();
    edit(&mut value);
    put(name, value.to_string().as_bytes());
}

/// Replaces a pack's only shard. Its manifest gets the size, or no byte of the shard would be read.
pub fn put_shard(pack: &str, name: &str, bytes: &[u8]) {
    put(&format!("{pack}/{name}"), bytes);
    edit_json(&format!("{pack}/manifest.tokens.json"), |manifest| {
        manifest["shards"][0]["files"][0]["bytes"] = Value::from(bytes.len());
    });
}

/// What comes before the first NUL, and what after it.
pub fn halves(data: &[u8]) -> (&[u8], &[u8]) {
    match data.iter().position(|&byte| byte == 0) {
        Some(place) => (&data[..place], &data[place + 1..]),
        None => (data, &data[..0]),
    }
}

/// A plan names places. It must not lead the fuzzer to a network, a device or a plugin.
pub fn stays_inside(plan: &str) -> bool {
    !["\\", ":/", "\"/", "..", "~", "lance", "cuda", "\"-\""].iter().any(|text| plan.contains(text))
}

pub fn options() -> Options {
    LazyLock::force(&FOLDER);
    Options::new().set("threads", 1).set("memory", "64MiB")
}

/// Any error will do, but for a panic that was caught.
pub fn check(work: impl FnOnce() -> Result<()>) {
    if let Err(error) = work() {
        assert!(
            error.kind() != ErrorKind::Internal && !error.to_string().contains("malformed data"),
            "{error}"
        );
    }
}

/// As [`check`], for what the `parquet` crate decodes: it panics on bad pages, and stook catches that.
pub fn check_parquet(work: impl FnOnce() -> Result<()>) {
    if let Err(error) = work() {
        assert!(error.kind() != ErrorKind::Internal, "{error}");
    }
}

/// A dataset of one column.
pub fn strings(column: &str, values: &[&str]) -> Dataset {
    let values: ArrayRef = Arc::new(StringArray::from(values.to_vec()));
    let batch = RecordBatch::try_from_iter([(column, values)]).unwrap();
    Dataset::from_batches(batch.schema(), vec![batch], &options()).unwrap()
}

pub fn batches(dataset: &Dataset) -> Result<Vec<RecordBatch>> {
    stook::scan(dataset, &options())?.collect()
}

pub fn count(dataset: &Dataset) -> Result<usize> {
    Ok(batches(dataset)?.iter().map(RecordBatch::num_rows).sum())
}

pub fn scan(uri: &str, opening: Options) -> Result<()> {
    let dataset = Dataset::open(&[uri], &opening)?;
    stook::scan(&dataset, &options())?.take(3).try_for_each(|batch| batch.map(drop))
}

pub fn load(uri: &str, loading: Options, state: Option<&str>) -> Result<()> {
    load_mixture(&[uri], loading, state)
}

pub fn load_mixture(uris: &[&str], loading: Options, state: Option<&str>) -> Result<()> {
    let datasets = uris.iter().map(|uri| Dataset::open(&[*uri], &options()));
    let mut loader = Loader::open(&datasets.collect::<Result<Vec<_>>>()?, &loading)?;
    state.map(|state| loader.restore(state)).transpose()?;
    (0..3).try_for_each(|_| {
        loader.next_batch()?.map(|batch| batch.to_arrow()).transpose().map(drop)
    })?;
    loader.state().map(drop)
}

pub fn read_shards(uri: &str) {
    check(|| scan(uri, options()));
    let loading = options().set("seq_len", 5).set("batch_size", 2).set("shuffle", true);
    check(|| load(uri, loading.set("boundaries", true), None));
    // A `best_fit` pack has its own `seq_len`.
    check(|| load(uri, options().set("batch_size", 2), None));
}
