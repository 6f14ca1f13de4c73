//! Lloyd's rounds, for centroids and for all subspaces of a codebook at once.

use rayon::prelude::*;

use super::backend::{Backend, Cluster, Goal, Held, Metric, Tally, WORDS};
use super::sample::Sample;
use crate::error::Result;
use crate::runtime::{Cancel, Meter};

/// Each centroid moves this far times the way to its mean. Below 2 the loss still falls, in about half the rounds.
const OVERSHOOT: f64 = 1.95;
/// Each doubles the clusters that can give a row to an empty one.
const MOST_REFILLING_ROUNDS: u64 = 32;

#[derive(Clone, Copy)]
pub(super) struct Stop {
    pub max_iters: u64,
    pub tolerance: f64,
}

pub(super) struct Lloyd<'a> {
    backend: &'a dyn Backend,
    sample: &'a Sample,
    goal: Goal,
    cancel: &'a Cancel,
    /// The sample's blocks, if the back end can keep them all.
    held: Vec<Box<dyn Held>>,
    pub centroids: Vec<f32>,
    /// Of the last round.
    pub tally: Tally,
    /// The mean loss of a row in each round.
    pub losses: Vec<f64>,
}

impl<'a> Lloyd<'a> {
    pub fn new(
        backend: &'a dyn Backend,
        sample: &'a Sample,
        goal: Goal,
        centroids: Vec<f32>,
        cancel: &'a Cancel,
    ) -> Self {
        let count = if let Goal::Codebook(spaces) = goal {
            spaces * WORDS
        } else {
            centroids.len() / sample.dim
        };
        let tally = Tally::new(count, centroids.len() / count, sample.len);
        Self {
            backend,
            sample,
            goal,
            cancel,
            held: Vec::new(),
            centroids,
            tally,
            losses: Vec::new(),
        }
    }

    /// Afterwards the tally and the last loss are those of the centroids.
    pub fn run(
        &mut self,
        Stop { max_iters, tolerance }: Stop,
        meter: Option<&Meter>,
    ) -> Result<()> {
        self.measure()?;
        for round in 1..=max_iters {
            let has_settled = self
                .losses
                .last_chunk()
                .is_some_and(|[before, now]| before - now <= tolerance * now && tolerance > 0.0);
            let is_last = has_settled || round == max_iters;
            // The first step is long, and the last must end on the means.
            self.step(if is_last || round == 1 { 1.0 } else { OVERSHOOT })?;
            meter.inspect(|meter| meter.advance_with(1, self.losses.last().copied()));
            if is_last {
                break;
            }
        }
        // A subspace may well have fewer distinct values than words.
        let is_refilled = max_iters > 0 && matches!(self.goal, Goal::Centroids(_));
        for _ in (0..MOST_REFILLING_ROUNDS).filter(|_| is_refilled) {
            if self.refills().is_empty() {
                break;
            }
            self.step(1.0)?;
        }
        Ok(())
    }

    pub fn into_tally(self) -> Tally {
        self.tally
    }

    pub fn measure(&mut self) -> Result<()> {
        let room = self.backend.room(self.sample.dim, self.goal, self.centroids.len());
        let is_kept = room.map_or(!self.sample.is_spilled(), |room| self.sample.len <= room);
        self.tally.sums.fill(0.0);
        self.tally.clusters.fill(Cluster::default());
        for (number, block) in self.sample.blocks(room.unwrap_or(usize::MAX)).enumerate() {
            self.cancel.check()?;
            self.tally.first_row = block.start as u64;
            if number >= self.held.len() || !is_kept {
                self.held.retain(|_| is_kept);
                self.held.push(self.backend.hold(self.sample.rows(block)?, self.goal)?);
            }
            self.held[if is_kept { number } else { 0 }].round(&self.centroids, &mut self.tally)?;
        }
        self.losses.push(
            self.tally.clusters.iter().map(|cluster| cluster.loss).sum::<f64>()
                / self.sample.len as f64,
        );
        Ok(())
    }

    fn step(&mut self, reach: f64) -> Result<()> {
        let (width, refills) = (self.centroids.len() / self.tally.clusters.len(), self.refills());
        let sums = self.tally.sums.par_chunks(width).zip(&self.tally.clusters);
        self.centroids
            .par_chunks_mut(width)
            .zip(sums)
            .with_min_len(64)
            .filter(|(_, (_, cluster))| cluster.rows > 0)
            .for_each(|(centroid, (sum, cluster))| {
                let divisor = match self.goal {
                    Goal::Centroids(Metric::Dot) => {
                        sum.iter().map(|value| value * value).sum::<f64>().sqrt()
                    }
                    _ => cluster.rows as f64,
                };
                // A few rows follow their centroid, and nothing is gained by passing them.
                let reach = if cluster.rows < 4 { 1.0 } else { reach };
                for (value, sum) in centroid.iter_mut().zip(sum).filter(|_| divisor > 0.0) {
                    let mean = sum / divisor;
                    *value = ((mean + (reach - 1.0) * (mean - f64::from(*value))) as f32)
                        .clamp(f32::MIN, f32::MAX);
                }
            });
        let rows = self.sample.rows(refills.iter().map(|(_, row)| *row))?;
        for ((empty, _), row) in refills.iter().zip(rows.rows()) {
            let space = if let Goal::Codebook(_) = self.goal { empty / WORDS } else { 0 };
            self.centroids[empty * width..][..width]
                .copy_from_slice(&row[space * width..][..width]);
        }
        if let Goal::Centroids(Metric::Dot) = self.goal {
            self.centroids.chunks_exact_mut(width).for_each(super::cpu::normalise);
        }
        self.measure()
    }

    /// Each empty cluster, with the row that it starts again from: the worst of a cluster with a large loss.
    fn refills(&self) -> Vec<(usize, usize)> {
        let count =
            if let Goal::Codebook(_) = self.goal { WORDS } else { self.tally.clusters.len() };
        let of_space = |(space, clusters): (usize, &[Cluster])| {
            let empty: Vec<usize> = (0..count).filter(|&own| clusters[own].rows == 0).collect();
            let mut large: Vec<&Cluster> = clusters
                .iter()
                .filter(|own| !empty.is_empty() && own.rows > 1 && own.worst_loss > 0.0)
                .collect();
            large.sort_by(|a, b| b.loss.total_cmp(&a.loss));
            Vec::from_iter(
                empty
                    .into_iter()
                    .zip(large)
                    .map(|(empty, large)| (space * count + empty, large.worst_row as usize)),
            )
        };
        self.tally.clusters.chunks(count).enumerate().flat_map(of_space).collect()
    }
}
