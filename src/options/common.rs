//! Options that several jobs share, so that a name has one type everywhere.

use super::given::Options;
use super::settings::Settings;
use super::table::{Kind, Spec};
use crate::error::{Error, Result};
use crate::runtime::Context;

const MOST_THREADS: u64 = 4096;

pub(crate) const COMMON: &[Spec] = &[
    Spec::new("threads", Kind::Count, "Worker threads. Default: the CPUs that the process may use"),
    Spec::new(
        "memory",
        Kind::Bytes,
        "The most memory to plan with. Default: a quarter of what the process may use",
    ),
    Spec::new("temp_dir", Kind::Text, "Where to spill. Default: the system's temporary folder"),
    Spec::new("seed", Kind::Count, "Seeds every random choice").default("0"),
    Spec::new("overwrite", Kind::Bool, "Replace this job's own earlier output").default("false"),
    Spec::new(
        "on_error",
        Kind::Choice(&["fail", "skip"]),
        "Stop at a bad file or row, or skip it and name it in the report",
    )
    .default("fail"),
    Spec::new("storage", Kind::List, "Settings for remote stores, as `key=value`"),
];

pub(crate) const COLUMN: Spec =
    Spec::new("column", Kind::Text, "The text column. Default: `text`, else `content`");

pub(crate) const OUTPUT: Spec = Spec::new("output", Kind::Text, "The folder to write to");

pub(crate) const TOKENIZER: Spec = Spec::new(
    "tokenizer",
    Kind::Text,
    "A `tokenizer.json`, a SentencePiece `.model`, a `tekken.json`, a rank file, \
     a folder or `hf://owner/name` that holds one, or `bytes`",
);

pub(crate) const HOLDOUT: Spec =
    Spec::new("holdout", Kind::Fraction, "The share of documents to set apart for validation")
        .default("0");

pub(crate) const TASK: Spec =
    Spec::new("task", Kind::Task, "Do only part `i/n` of the input, counted from 0");

impl Settings {
    /// For a table with the [`COMMON`] options.
    pub fn context(&self) -> Result<Context> {
        let threads = self.positive("threads")?;
        if threads > Some(MOST_THREADS) {
            return Err(Error::argument(format!("option threads is at most {MOST_THREADS}")));
        }
        let plain = Context::new(threads, self.positive("memory")?, self.monitor.clone());
        Ok(Context {
            seed: self.number("seed").unwrap_or(0),
            overwrite: self.flag("overwrite"),
            skip_errors: self.text("on_error") == Some("skip"),
            temp_dir: self.text("temp_dir").map_or(plain.temp_dir, Into::into),
            storage: self
                .list("storage")
                .iter()
                .map(|item| key_and_value(item))
                .collect::<Result<_>>()?,
            ..plain
        })
    }
}

impl Options {
    /// For opening a second dataset, such as one that an option names, with a call's means.
    pub(crate) fn like(context: &Context) -> Self {
        let mut options = Self { monitor: context.monitor.clone(), ..Self::new() }
            .set("threads", context.threads)
            .set("memory", context.memory)
            .set("temp_dir", context.temp_dir.display())
            .set("on_error", if context.skip_errors { "skip" } else { "fail" });
        for (key, value) in context.storage.iter() {
            options = options.append("storage", format!("{key}={value}"));
        }
        options
    }
}

fn key_and_value(item: &str) -> Result<(String, String)> {
    let is_key = |key: &str| key.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c));
    let pair = item.split_once('=').filter(|(key, _)| is_key(key.trim()));
    // The item is not repeated, since it may be a secret.
    let (key, value) =
        pair.ok_or_else(|| Error::argument("option storage takes items like key=value"))?;
    Ok((key.trim().into(), value.into()))
}
