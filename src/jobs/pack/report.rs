//! What `pack` tells of its work: the report, its warnings, and the sections of its page.

use super::job::Job;
use super::readers;
use super::samples::{self, Choice};
use crate::error::Result;
use crate::options::Task;
use crate::output::Section;
use crate::runtime::Report;
use crate::shards::{Manifest, Pack, Tally};
use crate::tokenize::Tokenizer;

const OVERFLOW_COUNTS: [&str; 4] =
    ["split_documents", "truncated_documents", "overlong_documents", "overflow_tokens"];
const PAGE_SAMPLES: Choice = Choice { start: 0, count: 5, max_tokens: 2048 };

pub(super) fn report(job: &Job, manifests: &[Manifest]) -> Report {
    let style = &job.style;
    let mut all = Tally::default();
    let mut report =
        Report::new("pack").with("output", job.folder.join(&job.names.prefix).as_str());
    if let Some(Task { index, count }) = job.names.task {
        report = report.with("task", format!("{index}/{count}"));
    }
    if let Some(folder) = &job.val_folder {
        report = report.with("val_output", folder.join(&job.val_names().pack()).as_str());
    }
    for (manifest, key) in manifests.iter().zip(["", "val_"]) {
        all.add(&manifest.tally);
        let tokens: u64 = manifest.shards.iter().map(|shard| shard.tokens).sum();
        let padding: u64 = manifest.shards.iter().map(|shard| shard.padding_tokens).sum();
        let mut counts = vec![
            ("documents", manifest.tally.documents),
            ("tokens", tokens - padding),
            ("shards", manifest.shards.len() as u64),
            ("dropped_tokens", manifest.dropped_tokens),
            ("padding_tokens", padding),
        ];
        if style.extras.has_mask {
            counts.push(("trained_tokens", manifest.tally.count("trained_tokens")));
        }
        for (name, count) in counts {
            report = report.with(&format!("{key}{name}"), count);
        }
    }
    all.counts.remove("trained_tokens");
    if style.seq_len.is_some() {
        for name in OVERFLOW_COUNTS {
            report = report.with(name, all.count(name));
        }
        report = report.with("overflow", style.extras.overflow);
    }
    if style.extras.has_mask {
        report = report.with("untrained_documents", all.count("untrained_documents"));
    }
    report = job.input.report(report, &all.counts, &job.context);
    let cautions = readers::cautions(job, manifests);
    for warning in losses(job, &all).iter().chain(&cautions) {
        job.context.monitor.warn(warning);
    }
    let tokenizer = job.vocabulary.tokenizer.as_ref();
    let spelled = |id: Option<u32>| tokenizer?.decode_ids(&[id?]).ok();
    let report = report
        .with("null_documents", all.null_documents)
        .with("empty_documents", all.empty_documents)
        .with("text_bytes", all.text_bytes)
        .with("length_histogram", all.length_histogram)
        .with("layout", style.layout)
        .with("dtype", style.dtype)
        .with("column", &style.column)
        .with("bos", style.bos)
        .with("bos_token", spelled(style.bos))
        .with("eos", style.eos)
        .with("eos_token", spelled(style.eos))
        .with("cautions", cautions)
        .with("code_path", tokenizer.map_or("none".into(), Tokenizer::code_path));
    job.dataset.report_reading(report, manifests[0].skipped.clone(), all.repaired_rows)
}

/// A warning for each kind of document that did not reach the shards as it came.
fn losses(job: &Job, all: &Tally) -> Vec<String> {
    let mut losses = Vec::new();
    if let count @ 1.. = all.count("overlong_documents") {
        losses.push(format!(
            "{count} documents are longer than seq_len, and were left out (raise seq_len, or set overflow to truncate or split)"
        ));
    }
    if let count @ 1.. = all.count("untrained_documents") {
        losses.push(format!(
            "{count} documents have no token to train on, and were left out (check their roles or labels, train_on, and what overflow cuts off)"
        ));
    }
    let origin = job.dataset.shards().and_then(|set| set.origin.as_ref());
    if let Some(count @ 1..) = origin.map(|origin| origin.split_documents) {
        losses.push(format!(
            "best_fit had split {count} documents of the input, and each piece is now a document (to keep them whole, repack a pack made with packing=concat)"
        ));
    }
    losses
}

/// `manifests` start with the training split's.
pub(super) fn sections(job: &Job, report: &Report, manifests: &[Manifest]) -> Result<Vec<Section>> {
    let mut sections = Vec::new();
    let cautions = readers::cautions(job, manifests);
    if !cautions.is_empty() {
        let rows = cautions.into_iter().map(|caution| [caution]).collect();
        sections.push(Section::table("Other trainers' readers", ["Caution"], rows));
    }
    sections.extend(first_documents(job, &manifests[0])?);
    let lengths = report.numbers("length_histogram");
    sections.push(Section::histogram("Document lengths", ["Tokens", "Documents"], lengths));
    sections.push(shard_fill(&manifests[0]));
    Ok(sections)
}

fn first_documents(job: &Job, manifest: &Manifest) -> Result<Option<Section>> {
    let tokenizer = match &job.vocabulary.tokenizer {
        Some(tokenizer) => Ok(tokenizer.clone()),
        None => Tokenizer::open_in(&job.vocabulary.uri, &job.context),
    };
    let Some(tokenizer) = tokenizer.ok().filter(|own| own.hash() == job.vocabulary.hash) else {
        let warning = "the report shows no documents without the pack's tokenizer (give tokenizer)";
        job.context.monitor.warn(warning);
        return Ok(None);
    };
    let pack = Pack { folder: job.folder.clone(), parts: vec![manifest.clone()] };
    let samples = samples::of(&pack, PAGE_SAMPLES, &tokenizer, &job.context)?;
    let samples: Vec<_> = samples.iter().map(|sample| serde_json::json!(sample)).collect();
    let title = if job.style.seq_len.is_some() { "The first rows" } else { "The first documents" };
    Ok(Some(Section::marked_samples(title, &samples)))
}

fn shard_fill(manifest: &Manifest) -> Section {
    const MOST_BARS: usize = 100;
    let shards = &manifest.shards;
    let room = manifest.options.shard_tokens as f64;
    let step = shards.len().div_ceil(MOST_BARS).max(1);
    let fill = (0..).step_by(step).zip(shards.chunks(step)).map(|(first, own)| {
        let tokens: u64 = own.iter().map(|shard| shard.tokens - shard.padding_tokens).sum();
        let label = if step == 1 {
            first.to_string()
        } else {
            format!("{first}–{}", first + own.len() - 1)
        };
        (label, 100.0 * tokens as f64 / room / own.len() as f64)
    });
    Section::bars("Shard fill, without padding", ["Shard", "% of shard_tokens"], fill)
}
