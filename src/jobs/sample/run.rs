//! A run of `sample`, from its options to its report.

use std::sync::Arc;

use arrow_schema::{FieldRef, Schema};

use super::job::Job;
use super::options::{self, OPTIONS, VAL};
use super::passes::Passes;
use super::records::{Coding, Recording};
use super::subset::Subset;
use crate::dataset::{Columns, Dataset, OutputKind};
use crate::error::{At, Result};
use crate::options::{Options, Settings};
use crate::output::write::{Claim, Encoder, Format, Style};
use crate::runtime::Report;
use crate::runtime::random::Holdout;
use crate::schema::find_column;
use crate::steps::sample::limit::Limit;
use crate::steps::sample::measure::Measure;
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
        input: dataset,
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

impl<'a> Job<'a> {
    pub(super) fn new(
        dataset: &'a Dataset,
        tokenizer: Option<&Tokenizer>,
        settings: &Settings,
    ) -> Result<Self> {
        let wanted = options::subsets(settings)?;
        let context = settings.context()?;
        let _watch = context.watch();
        let style = Style::new(settings, "", Format::JsonLines)?;
        let holdout = Holdout { seed: context.seed, share: settings.holdout()? };
        let measure = Measure::new(tokenizer, settings, &context)?;
        let find_text = || {
            dataset.text_column(
                settings.text("column"),
                dataset.blocks_of(None, &context)?,
                &context,
            )
        };
        let text = (!matches!(measure, Measure::Rows)).then(find_text).transpose()?;
        let group = settings
            .text("balance_by")
            .map(|name| dataset.field(name))
            .transpose()
            .at("option balance_by")?;
        let (coding, schema) = match style.format {
            // Copying needs no columns, and so works on lines that have no common schema.
            Format::JsonLines if dataset.has_lines() => (Coding::Copied, Arc::new(Schema::empty())),
            format if format.is_text() => (Coding::Line, dataset.schema()?),
            _ => (Coding::by_row(dataset.schema()?)?, dataset.schema()?),
        };
        let encoder = Encoder::new(style, &schema)?;
        let coding = Arc::new(coding);
        Ok(Self {
            dataset,
            wanted,
            measure,
            text,
            group,
            shuffles: settings.flag("shuffle"),
            holdout,
            encoder,
            coding,
            context,
        })
    }

    /// The measured text, if it is no column of the dataset and lines are not copied.
    pub(super) fn computed_text(&self) -> Result<Option<FieldRef>> {
        let Some(text) = self.text.as_ref().filter(|_| !matches!(*self.coding, Coding::Copied))
        else {
            return Ok(None);
        };
        let field = &text.schema.fields()[0];
        Ok(self.dataset.schema()?.fields().find(field.name()).is_none().then(|| field.clone()))
    }

    /// What a pass reads, and the place of the text among that.
    pub(super) fn columns(&self, is_measuring: bool) -> Result<(Columns, usize)> {
        let measured = || self.text.clone().map_or_else(|| self.dataset.rows_alone(), Ok);
        let all = match *self.coding {
            _ if is_measuring => {
                let Some(group) = &self.group else { return Ok((measured()?, 0)) };
                let text = self.text.iter().map(|text| text.schema.fields()[0].clone());
                let mut fields = Vec::from_iter(text);
                fields.extend(
                    fields.iter().all(|own| own.name() != group.name()).then(|| group.clone()),
                );
                return Ok((self.dataset.columns(Arc::new(Schema::new(fields)))?, 0));
            }
            Coding::Copied => return Ok((measured()?.with_lines(), 0)),
            Coding::Line => {
                self.dataset.all_columns_and(self.computed_text()?.as_slice())?.with_views()
            }
            Coding::Row(..) => self.dataset.all_columns_and(self.computed_text()?.as_slice())?,
        };
        let place = self
            .text
            .as_ref()
            .map_or(Ok(0), |text| find_column(&all.schema, text.schema.field(0).name()))?;
        Ok((all, place))
    }

    /// One that keeps no rows.
    pub(super) fn recording(&self) -> Recording {
        Recording {
            measure: self.measure.clone(),
            text_column: 0,
            has_computed_text: false,
            has_groups: false,
            shuffle_seed: self.shuffles.then_some(self.context.seed),
            holdout: self.holdout,
            buckets: 0..0,
            keeps_held_out: false,
            coding: self.coding.clone(),
            encoder: self.encoder.clone(),
            context: self.context.clone(),
            spare: Default::default(),
        }
    }
}
