//! From a sample of a dataset to centroids and a codebook.

use rayon::prelude::*;

use super::column::VectorColumn;
use super::lloyd::{Lloyd, Stop};
use super::sample::Sample;
use super::start::Start;
use crate::dataset::Dataset;
use crate::error::{At, Error, Result};
use crate::runtime::random::hash;
use crate::runtime::{Buffers, Context, Isa, Report};
use crate::vector::{Backend, Goal, Metric, Model, Vectors, WORDS, admit, normalise};

const CODEBOOK_ROWS: usize = 65_536;
const CODEBOOK_STOP: Stop = Stop { max_iters: 8, tolerance: 1e-3 };

pub(crate) struct Training {
    /// 0 for one centroid of zeros.
    pub count: usize,
    pub is_count_fixed: bool,
    pub metric: Metric,
    pub init: Option<Model>,
    pub subvectors: Option<usize>,
    pub sample_rate: u64,
    pub stop: Stop,
}

impl Training {
    /// For a job that needs no more than rough clusters by cosine. It takes fewer if the rows are too few.
    pub fn rough(most_clusters: usize) -> Self {
        // More rounds or rows would find no more duplicates.
        let stop = Stop { max_iters: 3, tolerance: 1e-3 };
        Self {
            count: most_clusters,
            is_count_fixed: false,
            metric: Metric::Cosine,
            init: None,
            subvectors: None,
            sample_rate: 128,
            stop,
        }
    }

    pub fn run(
        mut self,
        dataset: &Dataset,
        column: &VectorColumn,
        backend: &dyn Backend,
        context: &Context,
    ) -> Result<(Model, Report)> {
        let dim = column.dim;
        let is_trained = self.count > 0 && (self.init.is_none() || self.stop.max_iters > 0);
        if let Some(parts) = self.subvectors.filter(|parts| !dim.is_multiple_of(*parts)) {
            let divisors: Vec<String> = (1..=dim)
                .filter(|parts| dim.is_multiple_of(*parts))
                .map(|parts| parts.to_string())
                .collect();
            return Err(Error::argument(format!(
                "option subvectors is {parts}, which does not divide {dim} (these do: {})",
                divisors.join(", ")
            )));
        }
        let for_centroids = if is_trained {
            self.sample_rate.saturating_mul(self.count as u64)
        } else {
            CODEBOOK_ROWS as u64
        };
        let wanted = for_centroids.max(self.subvectors.map_or(0, |_| CODEBOOK_ROWS as u64));
        let (sample, left_out) = Sample::draw(dataset, column, self.metric, wanted, context)?;
        if !self.is_count_fixed {
            self.count = self.count.min(sample.distinct_rows(self.count)?);
            if self.count == 0 {
                return Ok((Model::of(self.metric, dim, vec![0.0; dim])?, Report::default()));
            }
        }
        self.check_rows(&sample, is_trained)
            .at(format_args!("column {:?}", column.field.name()))?;

        let report = Report::new("cluster")
            .with("clusters", self.count)
            .with("dimension", dim)
            .with("subvectors", self.subvectors.unwrap_or(0))
            .with("metric", self.metric)
            .with("rows", sample.len)
            .with("invalid_rows", left_out.invalid_rows)
            .with(
                "spilled_bytes",
                if sample.is_spilled() { sample.len * dim * size_of::<f32>() } else { 0 },
            );
        let (model, report) = context.pool()?.rayon().install(|| {
            let fewer = (for_centroids < sample.len as u64)
                .then(|| sample.some(for_centroids as usize, hash(context.seed, 2)));
            let fewer = fewer.transpose()?.map(|rows| Sample::of(rows, context));
            let (model, report) = self.centroids(
                fewer.as_ref().unwrap_or(&sample),
                is_trained,
                backend,
                report,
                context,
            )?;
            let Some(parts) = self.subvectors else { return Ok((model, report)) };
            let (words, error) = codebook(&model, parts, &sample, backend, context)?;
            Ok::<_, Error>((model.with_codebook(parts, words)?, report.with("pq_error", error)))
        })?;
        context.monitor.cancel.check()?;
        Ok((
            model,
            dataset.report_faults(report.with("code_path", backend.name()), &left_out.faults),
        ))
    }

    fn check_rows(&self, sample: &Sample, is_trained: bool) -> Result<()> {
        let rows = sample.len;
        let count = if is_trained { self.count } else { 1 };
        Err(Error::data(match sample.distinct_rows(count)? {
            _ if rows < count => format!(
                "there are {rows} valid rows, fewer than the {count} clusters (lower clusters)"
            ),
            distinct if distinct < count => format!(
                "the sample has {distinct} distinct rows, fewer than the {count} clusters (lower clusters, or raise sample_rate)"
            ),
            _ if self.subvectors.is_some() && rows < WORDS => {
                format!("there are {rows} valid rows, and subvectors needs at least {WORDS}")
            }
            _ => return Ok(()),
        }))
    }

    fn centroids(
        &self,
        sample: &Sample,
        is_trained: bool,
        backend: &dyn Backend,
        report: Report,
        context: &Context,
    ) -> Result<(Model, Report)> {
        let meter = context.monitor.meter("cluster", "rounds", Some(self.stop.max_iters));
        let mut start = match &self.init {
            Some(init) => init.centroids().to_vec(),
            None if self.count == 0 => vec![0.0; sample.dim],
            None => Start { backend, metric: self.metric, isa: Isa::choose()?, context }
                .centroids(sample, self.count)?,
        };
        if is_trained && self.metric == Metric::Dot {
            start.chunks_exact_mut(sample.dim).for_each(normalise);
        }
        let mut lloyd = Lloyd::new(
            backend,
            sample,
            Goal::Centroids(self.metric),
            start,
            &context.monitor.cancel,
        );
        lloyd.run(
            Stop { max_iters: if is_trained { self.stop.max_iters } else { 0 }, ..self.stop },
            Some(&meter),
        )?;
        meter.finish();
        let sizes = lloyd.tally.clusters.iter().map(|cluster| cluster.rows);
        let mut histogram = Vec::new();
        for bucket in sizes.clone().filter_map(u64::checked_ilog2).map(|bucket| bucket as usize) {
            histogram.resize(histogram.len().max(bucket + 1), 0);
            histogram[bucket] += 1;
        }
        let report = report
            .with("rounds", lloyd.losses.len() - 1)
            .with("error", lloyd.losses.last())
            .with("errors", &lloyd.losses)
            .with("empty_clusters", sizes.filter(|rows| *rows == 0).count())
            .with("size_histogram", histogram);
        Ok((Model::of(self.metric, sample.dim, lloyd.centroids)?, report))
    }
}

/// The words, and the mean squared error of a coded row.
fn codebook(
    model: &Model,
    parts: usize,
    sample: &Sample,
    backend: &dyn Backend,
    context: &Context,
) -> Result<(Vec<f32>, f64)> {
    let seed = hash(context.seed, 3);
    let width = sample.dim / parts;
    let coder = backend.coder(model)?;
    let rows = sample.some(CODEBOOK_ROWS, seed)?;
    let isa = Isa::choose()?;
    let step = (backend.block_bytes() / size_of::<f32>() / rows.dim).max(1);
    let blocks = (0..rows.len()).into_par_iter().step_by(step).map(|first| {
        let coded = coder.code(rows.pick(first..rows.len().min(first + step)), true)?;
        // The difference of two huge numbers can overflow.
        Ok(admit(isa, coded.residuals.expect("they were asked for"), Metric::L2, &Buffers::new(0))?
            .0)
    });
    let residuals = Sample::of(Vectors::joined(blocks.collect::<Result<_>>()?, rows.dim), context);
    let seeds = residuals.some(WORDS, seed)?;
    let words =
        (0..parts).flat_map(|part| seeds.rows().map(move |row| &row[part * width..][..width]));
    let words = words.collect::<Vec<_>>().concat();
    if seeds.len() < WORDS {
        return Err(Error::data("the residuals overflow f32 (scale the vectors down)"));
    }
    let meter = context.monitor.meter("codebook", "rounds", Some(CODEBOOK_STOP.max_iters));
    let mut lloyd =
        Lloyd::new(backend, &residuals, Goal::Codebook(parts), words, &context.monitor.cancel);
    lloyd.run(CODEBOOK_STOP, Some(&meter))?;
    meter.finish();
    Ok((lloyd.centroids, lloyd.losses[lloyd.losses.len() - 1]))
}
