//! Reports, for people.

use indicatif::{DecimalBytes, HumanCount};
use serde_json::Value;

const BAR_WIDTH: u64 = 40;

/// What each step of a chain let through.
pub fn funnel(report: &Value) -> String {
    let steps = list(report, "steps");
    // The job `dedup` tells of its own step.
    if steps.is_empty() || (steps.len() == 1 && report["duplicates"].is_u64()) {
        return String::new();
    }
    let bytes =
        |step: &Value, key: &str| step[key].as_u64().map(|bytes| DecimalBytes(bytes).to_string());
    let line = |name: &str, rows: u64, text: Option<String>, removed: &str| {
        let line = format!(
            "{name:<10}{:>15}{:>12}  {removed}",
            HumanCount(rows).to_string(),
            text.unwrap_or_default()
        );
        line.trim_end().to_owned() + "\n"
    };
    let mut lines = format!("{:<10}{:>15}{:>12}  Removed\n", "Step", "Rows", "Text");
    lines += &line("(input)", count(&steps[0], "rows_in"), bytes(&steps[0], "text_bytes_in"), "");
    for step in steps {
        let reasons = step["removed"].as_object().into_iter().flatten();
        let removed = reasons
            .map(|(reason, _)| format!("{} {reason}", HumanCount(count(&step["removed"], reason))));
        let removed = Vec::from_iter(removed).join(", ");
        lines += &line(
            text(step, "step"),
            count(step, "rows_out"),
            bytes(step, "text_bytes_out"),
            &removed,
        );
    }
    lines
}

pub fn plan(report: &Value) -> String {
    report["output"].as_str().map(|plan| format!("The plan is in {plan}\n")).unwrap_or_default()
}

pub fn dedup(report: &Value) -> String {
    let found = plural(count(report, "duplicates"), "duplicate");
    format!("{found} among {}\n{}", plural(count(report, "input_rows"), "row"), scan(report))
}

pub fn index(report: &Value) -> String {
    let rows = plural(count(report, "rows"), "row");
    format!("{}: {rows}, {}\n", text(report, "output"), DecimalBytes(count(report, "bytes")))
}

pub fn load(report: &Value) -> String {
    format!(
        "Rank {} of {}: {} in {} steps\n",
        count(report, "rank"),
        count(report, "world_size"),
        plural(count(report, "rows"), "row"),
        count(report, "batches")
    )
}

pub fn subsets(report: &Value) -> String {
    list(report, "subsets").iter().map(|own| subset(own, text(report, "by"))).collect()
}

pub fn verify(report: &Value) -> String {
    let holdout = report["val_documents"]
        .is_u64()
        .then(|| format!("So is its holdout: {}\n", holding(report, "val_")));
    format!("The pack is whole: {}\n{}", holding(report, ""), holdout.unwrap_or_default())
}

/// The counts that any job may have, where they are not 0.
pub fn notes(report: &Value) -> String {
    let notes = [
        ("null_documents", "null documents left out"),
        ("empty_documents", "empty documents left out"),
        ("invalid_rows", "rows left out: null, not finite, or zero under cosine"),
        ("uncompared_rows", "rows stay without being compared: null, zero or not finite"),
        ("empty_clusters", "clusters are empty"),
        ("skipped_files", "files skipped, whole or in part"),
        ("skipped_rows", "rows skipped"),
        ("repaired_rows", "rows had a lone surrogate, now U+FFFD"),
        ("dropped_tokens", "tokens dropped, too few for a last chunk (tail=pad keeps them)"),
        ("val_dropped_tokens", "held-out tokens dropped, too few for a last chunk"),
        ("padding_tokens", "tokens of padding"),
        ("remainder_tokens", "tokens at the shards' ends fill no row"),
        ("resumed_shards", "shards kept from the earlier run"),
    ];
    let notes = notes.iter().filter(|(key, _)| count(report, key) > 0);
    notes
        .map(|(key, note)| format!("{} {note}\n", HumanCount(count(report, key))))
        .collect::<String>()
}

pub fn samples(report: &Value) -> String {
    let sample = |sample: &Value| {
        let cut = if sample["is_cut"] == true { ", cut short" } else { "" };
        format!(
            "--- {} ({}{cut})\n{}\n",
            count(sample, "index"),
            plural(count(sample, "tokens"), "token"),
            text(sample, "text")
        )
    };
    list(report, "samples").iter().map(sample).collect()
}

fn count(report: &Value, key: &str) -> u64 {
    report[key].as_u64().unwrap_or(0)
}

fn text<'a>(report: &'a Value, key: &str) -> &'a str {
    report[key].as_str().unwrap_or_default()
}

fn list<'a>(report: &'a Value, key: &str) -> &'a [Value] {
    report[key].as_array().map_or(&[], Vec::as_slice)
}

fn plural(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(count), if count == 1 { "" } else { "s" })
}

fn holding(report: &Value, split: &str) -> String {
    let [documents, tokens, shards] = ["document", "token", "shard"]
        .map(|noun| plural(count(report, &format!("{split}{noun}s")), noun));
    format!("{documents}, {tokens} in {shards}")
}

pub fn info(report: &Value) -> String {
    let columns = list(report, "schema");
    let width =
        columns.iter().map(|column| text(column, "name").chars().count()).max().unwrap_or(0);
    let schema: String = columns
        .iter()
        .map(|column| format!("  {:width$}  {}\n", text(column, "name"), text(column, "type")))
        .collect();
    let memory = report["memory_bytes"]
        .as_u64()
        .map(|bytes| format!(", about {} in memory", DecimalBytes(bytes)));
    let rows = plural(count(report, "rows"), "row");
    let files = plural(count(report, "files"), "file");
    format!(
        "{rows} in {files} ({}), {}{}\n{schema}",
        text(report, "format"),
        DecimalBytes(count(report, "bytes")),
        memory.unwrap_or_default()
    )
}

pub fn scan(report: &Value) -> String {
    let rows = plural(count(report, "rows"), "row");
    match text(report, "output") {
        "" => rows + "\n",
        output => format!(
            "{output}: {rows} in {}, {}\n",
            plural(count(report, "files"), "file"),
            DecimalBytes(count(report, "bytes"))
        ),
    }
}

fn subset(subset: &Value, by: &str) -> String {
    let size = match by {
        "bytes" => format!(", {} of text", DecimalBytes(count(subset, "size"))),
        "tokens" => format!(", {}", plural(count(subset, "size"), "token")),
        _ => String::new(),
    };
    format!("{}: {}{size}\n", text(subset, "path"), plural(count(subset, "rows"), "row"))
}

pub fn pack(report: &Value) -> String {
    let mut lines = vec![format!(
        "{}: {} ({}, {})",
        text(report, "output"),
        holding(report, ""),
        text(report, "layout"),
        text(report, "dtype")
    )];
    if report["val_documents"].is_u64() {
        lines.push(format!("Held out: {}", holding(report, "val_")));
    }
    let delimiter = |role: &str| {
        report[role].as_u64().map(|id| {
            format!(", {} {id} {:?}", role.to_uppercase(), text(report, &format!("{role}_token")))
        })
    };
    lines.push(format!(
        "Tokenizer: {}{}",
        text(report, "code_path"),
        ["bos", "eos"].into_iter().filter_map(delimiter).collect::<String>()
    ));
    let bytes = count(report, "text_bytes");
    let seconds = report["seconds"].as_f64().unwrap_or(0.0);
    if count(report, "resumed_shards") == 0 {
        lines.push(format!(
            "{} of text in {seconds:.2} s, {}/s",
            DecimalBytes(bytes),
            DecimalBytes((bytes as f64 / seconds) as u64)
        ));
    }
    lines.join("\n") + "\n" + &histogram(list(report, "length_histogram"), ["Tokens", "Documents"])
}

pub fn cluster(report: &Value) -> String {
    let error = |key: &str| report[key].as_f64().unwrap_or(f64::INFINITY) as f32;
    let coded = match count(report, "subvectors") {
        0 => String::new(),
        parts => format!("; {} with codes of {}", error("pq_error"), plural(parts, "byte")),
    };
    let [clusters, rows, rounds] =
        ["cluster", "row", "round"].map(|noun| plural(count(report, &format!("{noun}s")), noun));
    let output = text(report, "output");
    let code_path = text(report, "code_path");
    format!(
        "{output}: {clusters} from {rows} in {rounds} ({code_path})\nError: {}{coded}\n",
        error("error")
    ) + &histogram(list(report, "size_histogram"), ["Rows", "Clusters"])
}

fn histogram(buckets: &[Value], [sizes, things]: [&str; 2]) -> String {
    let counts: Vec<u64> = buckets.iter().filter_map(Value::as_u64).collect();
    let Some(&most) = counts.iter().max() else { return String::new() };
    let rows =
        counts.iter().enumerate().skip_while(|(_, count)| **count == 0).map(|(bucket, &count)| {
            let range = format!("{} to {}", HumanCount(1 << bucket), HumanCount((2 << bucket) - 1));
            format!(
                "{range:>26} {:>13} {}\n",
                HumanCount(count).to_string(),
                "#".repeat((count * BAR_WIDTH).div_ceil(most) as usize)
            )
        });
    format!("{sizes:>26} {things:>13}\n{}", rows.collect::<String>())
}
