//! The flags of the scripts that stook replaces, with those scripts' defaults.

use std::path::Path;

use stook::tables::{Kind, Spec};
use stook::{Dataset, Result};

use crate::arguments::Call;
use crate::usage::wrong_call;

pub const TINYLLAMA: &[Spec] = &[Spec::new(
    "source_path",
    Kind::Text,
    "The input, as for TinyLlama's scripts, with `--split` naming its folder: `litgpt` chunks with the prefix `{split}_starcoder` or `{split}_slimpajama`",
)];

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

pub const SUBSAMPLING: &[Spec] = &[
    Spec::new(
        "name",
        Kind::Text,
        "The input, as for the subsampling script: a dataset on the hub, or `json`, `csv`, `parquet` or `text` with `--data_files`",
    ),
    Spec::new("data_files", Kind::List, "With `--name`: the files"),
    Spec::new("shuffle_seed", Kind::Count, "The same as `--seed`"),
];

pub fn subsampling(call: &mut Call) -> Result<()> {
    if let Some(seed) = call.take("shuffle_seed").pop() {
        if call.value("seed").is_some_and(|own| own != seed) {
            return Err(wrong_call("option seed is given twice"));
        }
        call.set_default("seed", &seed);
    }
    let files: Vec<String> =
        call.take("data_files").iter().flat_map(|files| Spec::split_list(files)).collect();
    match call.take("name").pop().as_deref() {
        // That script's `json` stands for lines and arrays alike, and so does ours.
        Some(format @ ("json" | "csv" | "parquet")) => call.set_default("format", format),
        Some("text") => call.set_default("format", "lines"),
        Some(name) if !Path::new(name).exists() => {
            let root = format!("hf://datasets/{name}");
            call.inputs.extend(
                files
                    .iter()
                    .map(|file| format!("{root}/{file}"))
                    .chain(files.is_empty().then(|| root.clone())),
            );
            return Ok(());
        }
        local => call.inputs.extend(local.map(Into::into)),
    }
    call.inputs.extend(files);
    Ok(())
}
