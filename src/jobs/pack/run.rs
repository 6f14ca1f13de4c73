//! A run of `pack`, from its options to its report.

use std::sync::Arc;

use super::committer::Committer;
use super::job::Job;
use super::journal::Progress;
use super::options::{self, OPTIONS};
use super::output::{Claim, Output};
use super::packer::Packer;
use super::placer::{Placed, Placer};
use super::vocabulary::Vocabulary;
use super::{readers, repack, report};
use crate::dataset::{Dataset, Position, Reading};
use crate::error::{Error, Result};
use crate::jobs::encode::{BATCH_BYTES, Documents, Encoding, Input, Splits};
use crate::options::{Options, Settings};
use crate::output::Page;
use crate::runtime::random::Holdout;
use crate::runtime::{Buffers, Report};
use crate::shards::{Backlog, Dtype, Layout, Manifest, Names, ShardWriter, Split, Tally};
use crate::tokenize::{Delimiters, Id, Tokenizer};

/// Tokenizes a dataset's documents into shards. Without `tokenizer`, the option of that name opens one.
///
/// A pack as the dataset needs neither: its documents are packed again as they are.
pub fn pack(dataset: &Dataset, tokenizer: Option<&Tokenizer>, options: &Options) -> Result<Report> {
    let by_document = repack::by_document(dataset)?;
    let dataset = by_document.as_ref().unwrap_or(dataset);
    dataset.run(&OPTIONS, options, |dataset, options| pack_once(dataset, tokenizer, options))
}

fn pack_once(
    dataset: &Dataset,
    tokenizer: Option<&Tokenizer>,
    options: &Options,
) -> Result<Report> {
    let settings = Settings::new(&OPTIONS, options)?;
    let context = settings.context()?;
    let _watch = context.watch();
    let folder = dataset.output(settings.required("output")?, &context)?;
    let val_folder = options::val_folder(dataset, &folder, &settings, &context)?;
    let names = options::names(&settings)?;
    let page = Page::claim(dataset, &settings, &context)?;
    if settings.flag("resume") {
        dataset.need_parts("resume")?;
    }
    let blocks = dataset.blocks_of(names.task, &context)?;
    let vocabulary = Vocabulary::open(dataset, tokenizer, &settings, &context)?;
    let tokenizer = vocabulary.tokenizer.as_ref();
    let input = Input::open(dataset, &settings, blocks.clone(), tokenizer, &context)?;
    let mut style = options::style(&settings, &vocabulary, &input, dataset.fingerprint())?;
    style.extras.holdout_apart = val_folder.is_some();
    let job = Job { dataset, vocabulary, context, folder, val_folder, names, blocks, input, style };

    let (manifests, kept_shards) = match Output::claim(&job, settings.flag("resume"))? {
        Claim::Finished(manifests) => {
            let shards = manifests.iter().map(|manifest| manifest.shards.len()).sum();
            (manifests, shards)
        }
        Claim::Open(output, progress) => {
            let shards = progress.iter().map(|progress| progress.shards.len()).sum::<usize>();
            let run = if job.style.dtype == Dtype::U16 { write::<u16> } else { write::<u32> };
            let manifests = run(&job, &output, progress).map_err(Error::in_own_output)?;
            output.finish(&job, &manifests)?;
            (manifests, shards)
        }
    };
    let report = report::report(&job, &manifests);
    let report = report.with("resumed_shards", kept_shards).timed(&job.context);
    if let Some(page) = page {
        page.write(&report, &report::sections(&job, &report, &manifests)?)?;
    }
    Ok(report)
}

/// Writes the shards that are not there yet, and gives each split's manifest.
fn write<T: Id>(job: &Job, output: &Output, progress: Vec<Progress>) -> Result<Vec<Manifest>> {
    let Job { style, context, dataset, .. } = job;
    let splits = job.splits();
    let cursors: Vec<_> = progress.iter().map(|progress| progress.checkpoint.mark.cursor).collect();
    let first_block = cursors.iter().map(|cursor| cursor.block).min().unwrap_or(0);
    let blocks = first_block.clamp(job.blocks.start, job.blocks.end)..job.blocks.end;
    let committer = Committer::start(output.journal(), &context.monitor.cancel)?;
    let name = (style.layout == Layout::Raw).then(|| readers::auto_tokenizer_name(job)).flatten();
    let tokenizer = name.as_ref().unwrap_or(&job.vocabulary.uri);
    let new_packer = |(names, progress): (&Names, Progress)| {
        let scratch = output.scratch_of(names);
        let number = progress.shards.len();
        let writer = ShardWriter::new(scratch, names.clone(), style, tokenizer, number, context);
        let placer = Placer::new(style, names.split, writer, &committer, progress);
        Packer::new(style, names, placer, context)
    };
    let mut packers: Vec<_> = splits.iter().zip(progress).map(new_packer).collect();

    let reading = Reading {
        blocks: blocks.clone(),
        columns: job.input.columns.clone(),
        batch_bytes: BATCH_BYTES,
        row_ids: style.holdout > 0.0 || job.input.needs_row_ids,
    };
    let encoding = encoding(job, cursors);
    let batches = dataset.read(reading, context, move || encoding.worker::<T>())?;
    // Ids can take several times the room of their text.
    let batches = batches.weighing(|own| own.splits.iter().map(Documents::bytes).sum());
    let all_bytes = dataset.bytes_of(blocks);
    let meter = context.monitor.meter("pack", "bytes", all_bytes);
    let mut bytes = 0;
    for batch in batches {
        let batch = batch?;
        bytes += batch.stored;
        let share = all_bytes.filter(|_| bytes > 0).map(|all| bytes as f64 / all as f64);
        for (packer, documents) in packers.iter_mut().zip(batch.splits) {
            for skip in &documents.skipped {
                context.monitor.warn(&skip.to_string());
            }
            packer.add::<T>(&documents, share)?;
        }
        meter.advance(batch.stored);
    }
    if style.extras.shuffle {
        meter.finish();
    }
    let mut finished = packers.into_iter().map(Packer::finish).collect::<Result<Vec<_>>>()?;
    for (split, shard) in committer.finish()? {
        let (placed, _) = &mut finished[split];
        placed.shards.push(shard);
    }
    if !style.extras.shuffle {
        meter.finish();
    }
    let finished = splits.iter().zip(finished);
    finished.map(|(names, (placed, tally))| manifest(job, names, placed, tally)).collect()
}

fn encoding(job: &Job, cursors: Vec<Position>) -> Arc<Encoding> {
    let Job { style, context, dataset, input, .. } = job;
    // A pack's documents already have theirs.
    let added = |id: Option<u32>| id.filter(|_| dataset.shards().is_none());
    let delimiters = Delimiters { bos: added(style.bos), eos: added(style.eos) };
    let splits = Splits { holdout: Holdout { seed: context.seed, share: style.holdout }, cursors };
    let buffers = Buffers::new(context.pipeline_bytes() + Backlog::most_bytes(context));
    Encoding::new(dataset, input, style.vocab_size, delimiters, splits, buffers, context)
}

fn manifest(job: &Job, names: &Names, placed: Placed, tally: Tally) -> Result<Manifest> {
    let Placed { shards, skipped, dropped_tokens } = placed;
    let is_val = names.split == Split::Val;
    let is_whole = names.task.is_none_or(|task| task.count == 1);
    if shards.is_empty() && is_whole {
        let chunk = job.style.shard_tokens;
        match job.style.layout {
            Layout::Litgpt if !is_val => {
                return Err(Error::data(format!(
                    "the input has {dropped_tokens} tokens, too few for one chunk of {chunk} (lower shard_tokens, or set tail=pad)"
                )));
            }
            _ => job.context.monitor.warn(&format!("the pack {} has no shards", names.pack())),
        }
    }
    let at_open = if is_val { &[] } else { job.dataset.skipped_at_open() };
    Ok(Manifest {
        prefix: names.pack(),
        holdout_of: is_val.then(|| names.prefix.clone()),
        task: names.task,
        options: job.style.clone(),
        tokenizer: job.vocabulary.uri.clone(),
        inputs: job.dataset.files_of(job.blocks.clone()),
        tally,
        dropped_tokens,
        skipped: at_open.iter().cloned().chain(skipped).collect(),
        shards,
    })
}
