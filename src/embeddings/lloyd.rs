//! Lloyd's rounds, for centroids and for all subspaces of a codebook at once.

use rayon::prelude::*;

use super::sample::Sample;
use crate::error::Result;
use crate::runtime::{Cancel, Meter};
use crate::vector::{Backend, Cluster, Goal, Metric, Resident, Tally, WORDS};

/// A centroid moves `reach` times the way to its mean, plus `momentum` times its last move.
#[derive(Clone, Copy, PartialEq)]
struct Stride {
    reach: f64,
    momentum: f64,
}

const TO_THE_MEAN: Stride = Stride { reach: 1.0, momentum: 0.0 };
/// With a reach below 2 the loss still falls, in about half the rounds.
const CAREFUL: Stride = Stride { reach: 1.95, momentum: 0.0 };
/// It saves a third of those rounds again, but the loss can rise.
const BOLD: Stride = Stride { reach: 2.4, momentum: 0.5 };
/// Each doubles the clusters that can give a row to an empty one.
const MOST_REFILLING_ROUNDS: u64 = 32;

#[derive(Clone, Copy)]
pub(crate) struct Stop {
    pub max_iters: u64,
    pub tolerance: f64,
}

pub(super) struct Lloyd<'a> {
    backend: &'a dyn Backend,
    sample: &'a Sample,
    goal: Goal,
    cancel: &'a Cancel,
    /// The sample's blocks, if the back end can keep them all.
    held: Vec<Box<dyn Resident>>,
    pub centroids: Vec<f32>,
    /// What the last step added to them.
    moves: Vec<f32>,
    /// Of the last round.
    pub tally: Tally,
    /// The mean loss of a row in each round.
    pub losses: Vec<f64>,
    /// Momentum is given up when it first fails to lower the loss.
    quickest: Stride,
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
            moves: vec![0.0; centroids.len()],
            centroids,
            tally,
            losses: Vec::new(),
            quickest: BOLD,
        }
    }

    /// For a few rounds on a few rows, where momentum gains nothing.
    pub fn careful(self) -> Self {
        Self { quickest: CAREFUL, ..self }
    }

    /// Afterwards the tally and the last loss are those of the centroids.
    pub fn run(
        &mut self,
        Stop { max_iters, tolerance }: Stop,
        meter: Option<&Meter>,
    ) -> Result<()> {
        self.measure()?;
        let mut stride = TO_THE_MEAN;
        for round in 1..=max_iters {
            let gain =
                self.losses.last_chunk().map(|[before, now]| (before - now, tolerance * now));
            let is_slow = gain.is_some_and(|(gain, least)| gain <= least);
            // Only a step that cannot raise the loss shows that it has settled.
            let is_last = (is_slow && stride != BOLD && tolerance > 0.0) || round == max_iters;
            let has_stalled = is_slow && stride == BOLD;
            if has_stalled {
                self.quickest = CAREFUL;
            }
            // The first step is long, and the last must end on the means.
            stride = if is_last || round == 1 || has_stalled { TO_THE_MEAN } else { self.quickest };
            self.step(stride)?;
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
            self.step(TO_THE_MEAN)?;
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

    fn step(&mut self, stride: Stride) -> Result<()> {
        let width = self.centroids.len() / self.tally.clusters.len();
        let refills = self.refills();
        let sums = self.tally.sums.par_chunks(width).zip(&self.tally.clusters);
        self.centroids
            .par_chunks_mut(width)
            .zip(self.moves.par_chunks_mut(width))
            .zip(sums)
            .with_min_len(64)
            .filter(|(_, (_, cluster))| cluster.rows > 0)
            .for_each(|((centroid, moves), (sum, cluster))| {
                let divisor = match self.goal {
                    Goal::Centroids(Metric::Dot) => {
                        sum.iter().map(|value| value * value).sum::<f64>().sqrt()
                    }
                    _ => cluster.rows as f64,
                };
                // A few rows follow their centroid, and nothing is gained by passing them.
                let Stride { reach, momentum } =
                    if cluster.rows < 4 { TO_THE_MEAN } else { stride };
                for ((value, moved), sum) in
                    centroid.iter_mut().zip(moves).zip(sum).filter(|_| divisor > 0.0)
                {
                    let mean = sum / divisor;
                    let beyond =
                        (reach - 1.0) * (mean - f64::from(*value)) + momentum * f64::from(*moved);
                    let new = finite(mean + beyond);
                    *moved = finite(f64::from(new) - f64::from(*value));
                    *value = new;
                }
            });
        let rows = self.sample.rows(refills.iter().map(|(_, row)| *row))?;
        for ((empty, _), row) in refills.iter().zip(rows.rows()) {
            let space = if let Goal::Codebook(_) = self.goal { empty / WORDS } else { 0 };
            self.centroids[empty * width..][..width]
                .copy_from_slice(&row[space * width..][..width]);
            self.moves[empty * width..][..width].fill(0.0);
        }
        if let Goal::Centroids(Metric::Dot) = self.goal {
            self.centroids.chunks_exact_mut(width).for_each(crate::vector::normalise);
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

fn finite(value: f64) -> f32 {
    (value as f32).clamp(f32::MIN, f32::MAX)
}
