//! The flags of the scripts that stook replaces, with those scripts' defaults.

use std::path::Path;

use stook::Dataset;
use stook::tables::{Kind, Spec};

use crate::arguments::Call;

pub const TINYLLAMA: &[Spec] = &[
    Spec::new(
        "source_path",
        Kind::Text,
        "The input, as for TinyLlama's scripts: `litgpt` chunks with the prefix `{split}_starcoder` or `{split}_slimpajama`",
    ),
    Spec::new("split", Kind::Text, "With `--source_path`: the split's name and folder")
        .default("train"),
];

/// If the call is TinyLlama's, gives it that script's defaults and returns its split.
pub fn tinyllama(call: &mut Call) -> Option<String> {
    if !["source_path", "tokenizer_path", "destination_path"]
        .iter()
        .any(|flag| call.was_spelled(flag))
    {
        return None;
    }
    let sources = call.take("source_path");
    call.inputs.extend(sources);
    call.set_default("layout", "litgpt");
    let split = call.take("split").pop().unwrap_or_else(|| "train".into());
    for input in &mut call.inputs {
        // Reading all of SlimPajama's tree would mix the splits, so a missing one is an error.
        if [&split, "train", "validation"]
            .iter()
            .any(|folder| Path::new(input).join(folder).is_dir())
        {
            *input = format!("{}/{split}", input.trim_end_matches('/'));
        }
    }
    Some(split)
}

pub fn tinyllama_prefix(split: &str, dataset: &Dataset) -> String {
    format!(
        "{split}_{}",
        if matches!(dataset.format(), Some("jsonl" | "json")) { "slimpajama" } else { "starcoder" }
    )
}
