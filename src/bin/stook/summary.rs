//! Reports, for people.

use indicatif::{DecimalBytes, HumanCount};
use serde_json::Value;

const BAR_WIDTH: u64 = 40;

/// For standard error.
pub fn of(report: &Value) -> String {
    let body = match text(report, "job") {
        "info" if report["output"].is_string() => {
            format!("The plan is in {}\n", text(report, "output"))
        }
        "scan" | "assign" => scan(report),
        "dedup" => {
            let (found, all) = (count(report, "duplicates"), count(report, "input_rows"));
            format!("{} among {}\n{}", plural(found, "duplicate"), plural(all, "row"), scan(report))
        }
        "cluster" => cluster(report),
        "index" => format!(
            "{}: {}, {}\n",
            text(report, "output"),
            plural(count(report, "rows"), "row"),
            DecimalBytes(count(report, "bytes"))
        ),
        "load" => format!(
            "Rank {} of {}: {} in {} steps\n",
            count(report, "rank"),
            count(report, "world_size"),
            plural(count(report, "rows"), "row"),
            count(report, "batches")
        ),
        "sample" => {
            list(report, "subsets").iter().map(|own| subset(own, text(report, "by"))).collect()
        }
        "pack" => pack(report),
        "verify" if report["val_documents"].is_u64() => format!(
            "The pack is whole: {}\nSo is its holdout: {}\n",
            holding(report, ""),
            holding(report, "val_")
        ),
        "verify" => format!("The pack is whole: {}\n", holding(report, "")),
        _ => String::new(),
    };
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
    body + &notes
        .map(|(key, note)| format!("{} {note}\n", HumanCount(count(report, key))))
        .collect::<String>()
}

/// For standard output: what the job was asked to show.
pub fn data(report: &Value) -> String {
    if text(report, "job") == "info" {
        return info(report);
    }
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

fn info(report: &Value) -> String {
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
    let (rows, files) =
        (plural(count(report, "rows"), "row"), plural(count(report, "files"), "file"));
    format!(
        "{rows} in {files} ({}), {}{}\n{schema}",
        text(report, "format"),
        DecimalBytes(count(report, "bytes")),
        memory.unwrap_or_default()
    )
}

fn scan(report: &Value) -> String {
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

fn pack(report: &Value) -> String {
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
    let (bytes, seconds) = (count(report, "text_bytes"), report["seconds"].as_f64().unwrap_or(0.0));
    if count(report, "resumed_shards") == 0 {
        lines.push(format!(
            "{} of text in {seconds:.2} s, {}/s",
            DecimalBytes(bytes),
            DecimalBytes((bytes as f64 / seconds) as u64)
        ));
    }
    lines.join("\n") + "\n" + &histogram(list(report, "length_histogram"), ["Tokens", "Documents"])
}

fn cluster(report: &Value) -> String {
    let error = |key: &str| report[key].as_f64().unwrap_or(f64::INFINITY) as f32;
    let coded = match count(report, "subvectors") {
        0 => String::new(),
        parts => format!("; {} with codes of {}", error("pq_error"), plural(parts, "byte")),
    };
    let [clusters, rows, rounds] =
        ["cluster", "row", "round"].map(|noun| plural(count(report, &format!("{noun}s")), noun));
    let (output, code_path) = (text(report, "output"), text(report, "code_path"));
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
