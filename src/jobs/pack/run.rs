//! A run of `pack`, from its options to its report.

use super::encode;
use super::job::{BATCH_BYTES, Job};
use super::journal::{Committer, Progress};
use super::options::{self, OPTIONS};
use super::output::{Claim, Output};
use super::packer::{self, Packer};
use crate::dataset::{Dataset, Reading};
use crate::error::{Error, Result};
use crate::options::{Options, Settings};
use crate::output::{Page, Section};
use crate::runtime::Report;
use crate::shards::{Dtype, Layout, Manifest, Names, ShardWriter, Split, Tally};
use crate::tokenize::{Id, Tokenizer};

/// Tokenizes a dataset's documents into shards. Without `tokenizer`, the option of that name opens one.
pub fn pack(dataset: &Dataset, tokenizer: Option<&Tokenizer>, options: &Options) -> Result<Report> {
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
    let names = options::names(&settings)?;
    let page = Page::claim(dataset, &settings, &context)?;
    if settings.flag("resume") {
        dataset.need_parts("resume")?;
    }
    let blocks = dataset.blocks_of(names.task, &context)?;
    let columns = dataset.text_column(settings.text("column"), blocks.clone(), &context)?;
    let tokenizer = Tokenizer::for_job(tokenizer, &settings, &context)?;
    let style = options::style(
        &settings,
        &tokenizer,
        columns.schema.field(0).name(),
        dataset.fingerprint(),
    )?;
    let job = Job { dataset, tokenizer, context, folder, names, blocks, columns, style };

    let (manifests, kept_shards) = match Output::claim(&job, settings.flag("resume"))? {
        Claim::Finished(manifests) => {
            let shards = manifests.iter().map(|manifest| manifest.shards.len()).sum();
            (manifests, shards)
        }
        Claim::Open(output, progress) => {
            let shards = progress.iter().map(|progress| progress.shards.len()).sum::<usize>();
            let run = if job.style.dtype == Dtype::U16 { Job::run::<u16> } else { Job::run::<u32> };
            let manifests = run(&job, &output, progress).map_err(Error::in_own_output)?;
            output.finish(&job, &manifests)?;
            (manifests, shards)
        }
    };
    let report = job.report(&manifests).with("resumed_shards", kept_shards).timed(&job.context);
    if let Some(page) = page {
        page.write(&report, &sections(&report, &manifests[0]))?;
    }
    Ok(report)
}

fn sections(report: &Report, manifest: &Manifest) -> Vec<Section> {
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
    vec![
        Section::histogram(
            "Document lengths",
            ["Tokens", "Documents"],
            report.numbers("length_histogram"),
        ),
        Section::bars("Shard fill, without padding", ["Shard", "% of shard_tokens"], fill),
    ]
}

impl Job<'_> {
    fn run<T: Id>(&self, output: &Output, progress: Vec<Progress>) -> Result<Vec<Manifest>> {
        let style = &self.style;
        let context = &self.context;
        let cursors: Vec<_> =
            progress.iter().map(|progress| progress.checkpoint.mark.cursor).collect();
        let first_block = cursors
            .iter()
            .map(|cursor| cursor.block)
            .min()
            .unwrap_or(0)
            .clamp(self.blocks.start, self.blocks.end);
        let blocks = first_block..self.blocks.end;
        let committer = Committer::start(output.journal(), &context.monitor.cancel)?;
        let new_packer = |(names, progress): (Names, Progress)| {
            let split = names.split;
            let writer = ShardWriter::new(
                &self.folder,
                names,
                style.layout,
                style.dtype,
                self.tokenizer.uri(),
                progress.shards.len(),
                context,
            );
            Packer::<T>::new(style, split, writer, &committer, progress)
        };
        let mut packers: Vec<_> = self.splits().into_iter().zip(progress).map(new_packer).collect();

        let reading = Reading {
            blocks: blocks.clone(),
            columns: self.columns.clone(),
            batch_bytes: BATCH_BYTES,
            row_ids: style.holdout > 0.0,
        };
        let encoding = encode::Encoding::new(self, cursors)?;
        let batches = self.dataset.read(reading, context, move || encoding.worker::<T>())?;
        let meter = context.monitor.meter("pack", "bytes", self.dataset.bytes_of(blocks));
        for batch in batches {
            let batch = batch?;
            for (packer, documents) in packers.iter_mut().zip(batch.splits) {
                for skip in &documents.skipped {
                    context.monitor.warn(&skip.to_string());
                }
                packer.add(&documents, &context.monitor.cancel)?;
            }
            meter.advance(batch.stored);
        }
        let finished = packers
            .into_iter()
            .map(|packer| packer.finish(&context.monitor.cancel))
            .collect::<Result<Vec<_>>>()?;
        committer.finish()?;
        meter.finish();
        self.splits()
            .iter()
            .zip(finished)
            .map(|(names, finished)| self.manifest(names, finished))
            .collect()
    }

    fn manifest(&self, names: &Names, finished: packer::Finished) -> Result<Manifest> {
        let packer::Finished { shards, tally, skipped, dropped_tokens } = finished;
        let is_val = names.split == Split::Val;
        let is_whole = names.task.is_none_or(|task| task.count == 1);
        if shards.is_empty() && is_whole {
            let chunk = self.style.shard_tokens;
            match self.style.layout {
                Layout::Litgpt if !is_val => {
                    return Err(Error::data(format!(
                        "the input has {dropped_tokens} tokens, too few for one chunk of {chunk} (lower shard_tokens, or set tail=pad)"
                    )));
                }
                _ => self.context.monitor.warn(&format!("the pack {} has no shards", names.pack())),
            }
        }
        let at_open = if is_val { &[] } else { self.dataset.skipped_at_open() };
        Ok(Manifest {
            prefix: names.pack(),
            holdout_of: is_val.then(|| names.prefix.clone()),
            task: names.task,
            options: self.style.clone(),
            tokenizer: self.tokenizer.uri().into(),
            inputs: self.dataset.files_of(self.blocks.clone()),
            tally,
            dropped_tokens,
            skipped: at_open.iter().cloned().chain(skipped).collect(),
            shards,
        })
    }

    fn report(&self, manifests: &[Manifest]) -> Report {
        let mut report =
            Report::new("pack").with("output", self.folder.join(&self.names.prefix).as_str());
        for (manifest, key) in manifests.iter().zip(["", "val_"]) {
            let tokens: u64 = manifest.shards.iter().map(|shard| shard.tokens).sum();
            let padding: u64 = manifest.shards.iter().map(|shard| shard.padding_tokens).sum();
            let counts = [
                ("documents", manifest.tally.documents),
                ("tokens", tokens - padding),
                ("shards", manifest.shards.len() as u64),
                ("dropped_tokens", manifest.dropped_tokens),
                ("padding_tokens", padding),
            ];
            for (name, count) in counts {
                report = report.with(&format!("{key}{name}"), count);
            }
        }
        let mut all = Tally::default();
        for manifest in manifests.iter() {
            all.add(&manifest.tally);
        }
        let spelled = |id: Option<u32>| id.and_then(|id| self.tokenizer.decode_ids(&[id]).ok());
        let report = report
            .with("null_documents", all.null_documents)
            .with("empty_documents", all.empty_documents)
            .with("text_bytes", all.text_bytes)
            .with("length_histogram", all.length_histogram)
            .with("layout", self.style.layout)
            .with("dtype", self.style.dtype)
            .with("column", &self.style.column)
            .with("bos", self.style.bos)
            .with("bos_token", spelled(self.style.bos))
            .with("eos", self.style.eos)
            .with("eos_token", spelled(self.style.eos))
            .with("code_path", self.tokenizer.code_path());
        self.dataset.report_reading(report, manifests[0].skipped.clone(), all.repaired_rows)
    }
}
