//! Reports, for people.

use indicatif::{DecimalBytes, HumanCount};
use serde_json::Value;

use crate::values::{count, list, one_line, plural, text};

const BAR_WIDTH: u64 = 40;

pub fn plan(report: &Value) -> String {
    report["output"].as_str().map(|plan| format!("The plan is in {plan}\n")).unwrap_or_default()
}

pub fn dedup(report: &Value) -> String {
    match text(report, "stage") {
        "sign" => return format!("Signed {}\n", plural(count(report, "input_rows"), "row")),
        "match" => return format!("Found {}\n", plural(count(report, "pairs"), "pair")),
        _ => {}
    }
    // With lines, the funnel tells what went.
    let Some(duplicates) = report["duplicates"].as_u64() else { return scan(report) };
    let found = plural(duplicates, "duplicate");
    let outcome = match text(report, "stage") {
        "join" => format!(
            "{}: a plan of {}\n",
            text(report, "output"),
            plural(count(report, "rows"), "row")
        ),
        _ => scan(report),
    };
    let rows = plural(count(report, "input_rows"), "row");
    format!(
        "{found} among {rows} (column {}, method {})\n{outcome}",
        text(report, "column"),
        text(report, "method")
    )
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

pub fn mark(report: &Value) -> String {
    let state = if report["finished"] == true { "finished" } else { "marked as unfinished" };
    format!("{} is {state}\n", report["output"].as_str().unwrap_or_default())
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
        ("trained_tokens", "tokens are trained"),
        ("split_documents", "documents are longer than a row, and were split"),
        ("truncated_documents", "documents are longer than a row, and were truncated"),
        ("overlong_documents", "documents left out: longer than a row (see overflow)"),
        ("untrained_documents", "documents left out: nothing to train on"),
        ("overflow_tokens", "tokens lost to overflow"),
        ("resumed_shards", "shards kept from the earlier run"),
    ];
    let notes = notes.iter().filter(|(key, _)| count(report, key) > 0);
    notes
        .map(|(key, note)| format!("{} {note}\n", HumanCount(count(report, key))))
        .collect::<String>()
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
        "{rows} in {files} ({}), {}{}\n{}{schema}",
        text(report, "format"),
        DecimalBytes(count(report, "bytes")),
        memory.unwrap_or_default(),
        packed(report)
    )
}

/// Shards without a manifest tell only their tokens.
fn packed(report: &Value) -> String {
    let Some(tokens) = report["tokens"].as_u64() else { return String::new() };
    let tokens = plural(tokens, "token");
    let Some(documents) = report["documents"].as_u64() else { return tokens + "\n" };
    format!(
        "{}, {tokens}\nTokenizer: {}, with {}\n",
        plural(documents, "document"),
        one_line(text(report, "tokenizer")),
        plural(count(report, "vocab_size"), "id")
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
    let task = report["task"].as_str().map(|task| format!(", task {task}"));
    let mut lines = vec![format!(
        "{}{}: {} ({}, {})",
        text(report, "output"),
        task.unwrap_or_default(),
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
    if count(report, "resumed_shards") == 0 && bytes > 0 {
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
        "{output}: {clusters} from {rows} in {rounds} ({code_path})\nError: {}{coded}\nImbalance: {:.2}\n",
        error("error"),
        error("imbalance")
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
