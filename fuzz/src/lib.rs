//! What the targets share. They go through the public API, beside a copy of the baseline's files.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use stook::{Dataset, ErrorKind, Loader, Options, Result};

pub const BASELINE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/baseline/data");

static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = std::env::temp_dir().join(format!("stook-fuzz-{}", std::process::id()));
    assert!(
        std::process::Command::new("cp")
            .args(["-r", BASELINE])
            .arg(&folder)
            .status()
            .unwrap()
            .success()
    );
    std::env::set_current_dir(&folder).unwrap();
    // The plan goes by its input's time.
    let input = fs::File::options().write(true).open("rows.jsonl").unwrap();
    input
        .set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_secs(1_000_000_000))
        .unwrap();
    folder
});

/// Writes a file in the copy, which is the working directory.
pub fn put(name: &str, bytes: &[u8]) {
    fs::write(FOLDER.join(Path::new(name)), bytes).unwrap();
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

pub fn scan(uri: &str, opening: Options) -> Result<()> {
    let dataset = Dataset::open(&[uri], &opening)?;
    stook::scan(&dataset, &options())?.take(3).try_for_each(|batch| batch.map(drop))
}

pub fn load(uri: &str, loading: Options, state: Option<&str>) -> Result<()> {
    let mut loader = Loader::open(&[Dataset::open(&[uri], &options())?], &loading)?;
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
}
