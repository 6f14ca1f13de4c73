//! The rounds that train the words, on residuals in memory.

use rayon::prelude::*;

use super::exact::{self, Axis, ROWS};
use super::subspace::{Space, transpose};
use crate::error::Result;
use crate::runtime::Buffer;
use crate::vector::backend::{Resident, Tally};
use crate::vector::cpu::resources::Resources;
use crate::vector::model::WORDS;
use crate::vector::vectors::Vectors;

/// So many runs of rows gather enough doubtful ones to fill the lanes, and stay in the cache.
const RUNS_AT_ONCE: usize = 64;

pub(in crate::vector::cpu) struct ResidentResiduals {
    resources: Resources,
    /// For each run of rows, all its axes.
    axes: Buffer,
    rows: usize,
    dim: usize,
    width: usize,
}

impl ResidentResiduals {
    pub fn new(resources: &Resources, rows: &Vectors, spaces: usize) -> Result<Self> {
        let mut axes =
            resources.buffers.take(rows.len().div_ceil(ROWS) * rows.dim * size_of::<Axis>())?;
        bytemuck::cast_slice_mut(&mut axes).par_chunks_mut(rows.dim).enumerate().for_each(
            |(run, axes)| {
                transpose(rows.len() - run * ROWS, |row| rows.row(run * ROWS + row), axes);
            },
        );
        Ok(Self {
            resources: resources.clone(),
            axes,
            rows: rows.len(),
            dim: rows.dim,
            width: rows.dim / spaces,
        })
    }
}

impl Resident for ResidentResiduals {
    fn round(&mut self, words: &[f32], tally: &mut Tally) -> Result<()> {
        let all: &[Axis] = bytemuck::cast_slice(&self.axes);
        let width = self.width;
        let first_row = tally.first_row;
        let spaces = tally
            .sums
            .par_chunks_mut(WORDS * width)
            .zip(tally.clusters.par_chunks_mut(WORDS))
            .zip(words.par_chunks(WORDS * width));
        spaces.enumerate().with_max_len(1).try_for_each(|(space, ((sums, clusters), words))| {
            let own = Space::new(self.resources.isa, words);
            self.resources.isa.run(
                #[inline(always)]
                || {
                    for (first, runs) in
                        (0..).step_by(RUNS_AT_ONCE * ROWS).zip(all.chunks(RUNS_AT_ONCE * self.dim))
                    {
                        let axes = |run: usize| &runs[run * self.dim + space * width..][..width];
                        let labels = own.labels(runs.len() / self.dim, axes);
                        for (row, label) in labels.into_iter().enumerate().take(self.rows - first) {
                            let axes = axes(row / ROWS);
                            let lane = row % ROWS;
                            let label = label as usize;
                            let cost = exact::cost(axes, lane, &words[label * width..][..width]);
                            clusters[label].add(first_row + (first + row) as u64, cost);
                            for (sum, axis) in sums[label * width..][..width].iter_mut().zip(axes) {
                                *sum += f64::from(axis[lane]);
                            }
                        }
                    }
                },
            );
            self.resources.cancel.check()
        })
    }
}
