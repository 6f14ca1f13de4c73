//! The first centroids: a few groups by k-means, and each group's share of centroids likewise.
//!
//! That is cheap and close, and leaves neighbours side by side, which the CPU's bounds gain by.

use rayon::prelude::*;

use super::lloyd::{Lloyd, Stop};
use super::sample::Sample;
use crate::error::Result;
use crate::runtime::random::hash;
use crate::runtime::{Context, Isa};
use crate::vector::{Backend, Cluster, Goal, Metric, Vectors, normalise, squared_distances};

/// A group has about so many centroids, and up to the second number are trained together.
const GROUP: usize = 64;
const MOST_TOGETHER: usize = 128;
const ROWS_FOR_EACH: usize = 128;
/// It is not `memory`, which must not change the result.
const MOST_BYTES: usize = 384 << 20;
/// For the groups, which need few rows, and for the centroids within one.
const STOP: [Stop; 2] =
    [Stop { max_iters: 10, tolerance: 1e-3 }, Stop { max_iters: 5, tolerance: 1e-3 }];
const SEEDING_ROWS_FOR_EACH: usize = 12;
const SEEDING_TRIES: u64 = 3;

pub(crate) struct Start<'a> {
    pub backend: &'a dyn Backend,
    pub metric: Metric,
    pub isa: Isa,
    pub context: &'a Context,
}

impl Start<'_> {
    pub fn centroids(&self, sample: &Sample, count: usize) -> Result<Vec<f32>> {
        let most = (MOST_BYTES / size_of::<f32>() / sample.dim).max(4 * count);
        let seed = hash(self.context.seed, 1);
        self.split(sample.some((ROWS_FOR_EACH * count).min(most), seed)?, count, seed)
    }

    fn split(&self, rows: Vectors, count: usize, seed: u64) -> Result<Vec<f32>> {
        let sample = Sample::of(rows.clone(), self.context);
        if count <= MOST_TOGETHER {
            return self.flat(&sample, count, STOP[1], seed);
        }
        let groups = count.div_ceil(GROUP).min(GROUP);
        let centres = self.flat(
            &Sample::of(sample.some(8 * ROWS_FOR_EACH * groups, seed)?, self.context),
            groups,
            STOP[0],
            seed,
        )?;
        let mut grouping = Lloyd::new(
            self.backend,
            &sample,
            Goal::Centroids(self.metric),
            centres,
            &self.context.monitor.cancel,
        );
        grouping.measure()?;
        let tally = grouping.into_tally();
        let shares = shares(&tally.clusters, count);
        // Rows that will not part, such as copies of one, would be split for ever.
        if shares.iter().any(|share| *share > count - count / 16) {
            return self.flat(&sample, count, STOP[1], seed);
        }
        let of_group = |(group, &share): (usize, &usize)| {
            let own = rows.pick((0..rows.len()).filter(|&row| tally.labels[row] as usize == group));
            if share == 0 {
                Ok(Vec::new())
            } else {
                self.split(own, share, hash(seed, group as u64))
            }
        };
        // Each would take all the room of a card for its own.
        let in_turn = self
            .backend
            .room(rows.dim, Goal::Centroids(self.metric), 0)
            .is_some_and(|room| room < rows.len());
        let parts = shares
            .par_iter()
            .enumerate()
            .with_min_len(if in_turn { groups } else { 1 })
            .with_max_len(1);
        Ok(parts.map(of_group).collect::<Result<Vec<_>>>()?.concat())
    }

    fn flat(&self, sample: &Sample, count: usize, stop: Stop, seed: u64) -> Result<Vec<f32>> {
        let mut seeds = match count <= MOST_TOGETHER {
            true => self.spread_rows(
                &sample.some(SEEDING_ROWS_FOR_EACH * count.max(48), seed)?,
                count,
                seed,
            ),
            false => sample.some(count, seed)?.values().to_vec(),
        };
        if self.metric == Metric::Dot {
            seeds.chunks_exact_mut(sample.dim).for_each(normalise);
        }
        let mut lloyd = Lloyd::new(
            self.backend,
            sample,
            Goal::Centroids(self.metric),
            seeds,
            &self.context.monitor.cancel,
        )
        .careful();
        lloyd.run(stop, None)?;
        Ok(lloyd.centroids)
    }

    /// Greedy k-means++: of a few rows drawn by their squared distance, each time the one that helps most.
    fn spread_rows(&self, rows: &Vectors, count: usize, seed: u64) -> Vec<f32> {
        let first = (hash(seed, 0) % rows.len() as u64) as usize;
        let mut seeds = rows.row(first).to_vec();
        let mut nearest = squared_distances(self.isa, rows, rows.row(first));
        for number in 1..count as u64 {
            let total: f64 = nearest.iter().sum();
            let tried = (0..SEEDING_TRIES).map(|attempt| {
                let numerator = (hash(seed, number * SEEDING_TRIES + attempt) >> 11) as f64;
                let drawn = total * numerator / (1u64 << 53) as f64;
                let row = row_at_weight(&nearest, drawn).unwrap_or(first);
                let mut own = squared_distances(self.isa, rows, rows.row(row));
                for (own, before) in own.iter_mut().zip(&nearest) {
                    *own = own.min(*before);
                }
                (own.iter().sum::<f64>(), row, own)
            });
            let (_, row, own) = tried.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there is a try");
            seeds.extend(rows.row(row));
            nearest = own;
        }
        seeds
    }
}

/// The row in whose span a point falls, when the rows' weights are laid end to end.
fn row_at_weight(weights: &[f64], mut point: f64) -> Option<usize> {
    for (row, weight) in weights.iter().enumerate() {
        point -= weight;
        if point < 0.0 {
            return Some(row);
        }
    }
    None
}

/// Deals out centroids by the groups' losses. A group gets at least one, and no more than it has rows.
fn shares(groups: &[Cluster], count: usize) -> Vec<usize> {
    let mut shares: Vec<usize> = groups.iter().map(|group| group.rows.min(1) as usize).collect();
    for _ in shares.iter().sum()..count {
        let open = (0..groups.len()).filter(|&group| (shares[group] as u64) < groups[group].rows);
        let need = |group: &usize| groups[*group].loss / (shares[*group] as f64 + 0.5);
        let neediest = open
            .max_by(|a, b| need(a).total_cmp(&need(b)))
            .expect("there are as many rows as centroids");
        shares[neediest] += 1;
    }
    shares
}
