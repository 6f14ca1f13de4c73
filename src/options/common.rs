//! Options that several jobs share, so that a name has one type everywhere.

use super::{Kind, Spec};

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
    "A `tokenizer.json`, a SentencePiece `.model`, a folder or `hf://owner/name` that holds one, \
     or `bytes`",
);

pub(crate) const HOLDOUT: Spec =
    Spec::new("holdout", Kind::Fraction, "The share of documents to set apart for validation")
        .default("0");

pub(crate) const TASK: Spec =
    Spec::new("task", Kind::Task, "Do only part `i/n` of the input, counted from 0");
