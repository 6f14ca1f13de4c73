//! `cluster`: from a dataset to a model.

use super::examples;
use super::options::CLUSTER;
use crate::dataset::{Dataset, OutputKind};
use crate::embeddings::{Stop, Training, VectorColumn, device};
use crate::error::{Error, Result};
use crate::options::{Options, Settings};
use crate::output::write::Marker;
use crate::output::{Page, Section};
use crate::runtime::Report;
use crate::vector::{Metric, Model};

const MOST_CLUSTERS: u64 = 1 << 24;

/// Trains on a uniform sample of the rows, from `init` or the option of that name if there is one.
///
/// With the option `output`, the model is also saved there.
pub fn cluster(
    dataset: &Dataset,
    init: Option<&Model>,
    options: &Options,
) -> Result<(Model, Report)> {
    dataset.run(&CLUSTER, options, |dataset, options| cluster_once(dataset, init, options))
}

fn cluster_once(
    dataset: &Dataset,
    init: Option<&Model>,
    options: &Options,
) -> Result<(Model, Report)> {
    let settings = Settings::new(&CLUSTER, options)?;
    let context = settings.context()?;
    let _watch = context.watch();
    let init = Model::given(init, "init", &settings, |uri| {
        Model::open_or_centroids(uri, Metric::of(&settings), &context)
    })?;
    let output = settings.text("output").map(|uri| dataset.output(uri, &context)).transpose()?;
    output.iter().try_for_each(|folder| Model::check_free(folder, &context))?;
    let take_over = |folder| {
        Marker::take(folder, OutputKind::Parts, CLUSTER.name, None, Some(dataset), &context)
    };
    let marker = output.as_ref().map(take_over).transpose()?.map(Passing);
    let page = Page::claim(dataset, &settings, &context)?;
    let metric = init
        .as_ref()
        .filter(|_| !settings.is_given("metric"))
        .map_or(Metric::of(&settings), |init| init.metric);
    let count = match (settings.number("clusters"), &init) {
        (Some(count), Some(init)) if count != init.clusters() as u64 => {
            return Err(Error::argument(format!(
                "option clusters is {count}, but init has {} centroids",
                init.clusters()
            )));
        }
        (_, Some(init)) => init.clusters(),
        (Some(count @ ..=MOST_CLUSTERS), None) if count > 0 || settings.is_given("subvectors") => {
            count as usize
        }
        _ => {
            return Err(Error::argument(format!(
                "cluster needs the option clusters, from 1 to {MOST_CLUSTERS}; or 0, with subvectors"
            )));
        }
    };
    let dataset = &dataset.with_vectors(settings.text("column"))?;
    let column = VectorColumn::find(
        dataset,
        settings.text("column"),
        init.as_ref().map(Model::dimension),
        &settings,
        &context,
    )?;
    let training = Training {
        count,
        is_count_fixed: true,
        metric,
        init,
        subvectors: settings.positive("subvectors")?.map(|count| count as usize),
        rotates: settings.flag("rotate"),
        balance: settings.fraction("balance").unwrap_or(0.0),
        sample_rate: settings.positive("sample_rate")?.unwrap_or(1),
        stop: Stop {
            max_iters: settings.number("max_iters").unwrap_or(0),
            tolerance: settings.fraction("tolerance").unwrap_or(0.0),
        },
    };
    let backend = &*device::open(&settings, &context)?;
    let (model, report) = training.run(dataset, &column, backend, &context)?;
    let report = report.with("column", column.field.name());
    output.iter().try_for_each(|folder| model.write(folder, &context))?;
    drop(marker);
    let report =
        dataset.report_steps(report).with("output", settings.text("output")).timed(&context);
    if let Some(page) = page {
        let mut sections = sections(&report);
        sections.extend(examples::sections(dataset, &column, &model, backend, &report, &context)?);
        page.write(&report, &sections)?;
    }
    Ok((model, report))
}

/// Keeps other jobs out of the folder while this one runs. A model is whole once its `model.json` is
/// there, so a failed job leaves no mark.
struct Passing(Marker);

impl Drop for Passing {
    fn drop(&mut self) {
        self.0.location.remove_if_empty();
    }
}

fn sections(report: &Report) -> Vec<Section> {
    let errors = report.numbers("errors").into_iter().enumerate();
    vec![
        Section::curve(
            "The error after each round",
            ["Round", "Error"],
            errors.map(|(round, error)| (round.to_string(), error)),
        ),
        Section::histogram(
            "Cluster sizes, in the sample",
            ["Rows", "Clusters"],
            report.numbers("size_histogram"),
        ),
    ]
}
