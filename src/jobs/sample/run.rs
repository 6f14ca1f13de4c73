//! A run of `sample`, from its options to its report.

use super::job::Job;
use super::options::{OPTIONS, VAL};
use super::passes::Passes;
use super::records::Coding;
use super::subset::Subset;
use crate::dataset::{Dataset, OutputKind};
use crate::error::Result;
use crate::options::{Options, Settings};
use crate::output::write::Claim;
use crate::runtime::Report;
use crate::steps::sample::limit::Limit;
use crate::tokenize::Tokenizer;

/// Writes subsets of which each smaller one is a prefix of each larger one.
///
/// `tokenizer` is for `by=tokens`. Without it, the option of that name opens one.
pub fn sample(
    dataset: &Dataset,
    tokenizer: Option<&Tokenizer>,
    options: &Options,
) -> Result<Report> {
    dataset.run(&OPTIONS, options, |dataset, options| sample_once(dataset, tokenizer, options))
}

fn sample_once(
    dataset: &Dataset,
    tokenizer: Option<&Tokenizer>,
    options: &Options,
) -> Result<Report> {
    let settings = Settings::new(&OPTIONS, options)?;
    let job = Job::new(dataset, tokenizer, &settings)?;
    let context = &job.context;
    let _watch = job.context.watch();
    let folder = dataset.output(settings.required("output")?, context)?;
    let names: Vec<&str> = job
        .wanted
        .iter()
        .map(|wanted| &*wanted.name)
        .chain((job.holdout.share > 0.0).then_some(VAL))
        .collect();
    let files: Vec<String> = names
        .iter()
        .map(|name| format!("{}_{name}{}", dataset.stem(), job.encoder.style.extension()))
        .collect();
    let claim = Claim {
        folder: folder.clone(),
        label: OutputKind::label_of_subsets(dataset.stem()),
        task: None,
        text_keys: Vec::new(),
        resumes: false,
        fingerprint: dataset.fingerprint(),
        input: Some(dataset),
    };
    let mut output = claim.take(context, || {
        Ok(folder.names()?.into_iter().filter(|name| files.contains(name)).collect())
    })?;

    let subsets = names
        .iter()
        .zip(&files)
        .map(|(name, file)| Subset::new(name, file, &mut output, &job.encoder, &job.coding));
    let mut subsets = subsets.collect::<Result<Vec<_>>>()?;
    let held_out = subsets.split_off(job.wanted.len()).pop();
    let mut passes = Passes::new(&job, subsets, held_out);
    match job.group {
        Some(_) => passes.balanced(),
        None if job.shuffles => passes.shuffled(),
        None => passes.in_order(),
    }?;
    let summaries = passes
        .subsets
        .into_iter()
        .chain(passes.held_out)
        .map(|subset| subset.finish(&mut output, &folder))
        .collect::<Result<Vec<_>>>()?;
    output.finish()?;

    let by = settings.required("by")?;
    for (wanted, summary) in job.wanted.iter().zip(&summaries) {
        match (wanted.limit, passes.total) {
            (Limit::Size(size), Some(total)) if total < size => context
                .monitor
                .warn(&format!("{}: the whole input has only {total} {by}", wanted.name)),
            _ if summary.rows == 0 => context.monitor.warn(&format!(
                "{}: it is empty, since no first row is within its limit",
                wanted.name
            )),
            _ => {}
        }
    }
    let report = Report::new("sample")
        .with("output", folder.as_str())
        .with("by", by)
        .with("total", passes.total)
        .with("rows", summaries[..job.wanted.len()].iter().map(|summary| summary.rows).max())
        .with("subsets", summaries)
        .with("groups", passes.groups)
        .with("passes", passes.count)
        .with("spilled_bytes", passes.spilled_bytes)
        .with(
            "code_path",
            if matches!(*job.coding, Coding::Copied) { "lines copied" } else { "rows encoded" },
        );
    Ok(dataset.report_faults(report, &passes.faults).timed(context))
}
