//! Product quantisation: coding rows, and the rounds that train the words.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod exact;

use exact::{Axis, ROWS};
use rayon::prelude::*;

use super::backend::Cpu;
use crate::error::Result;
use crate::runtime::{Buffer, Buffers, Isa};
use crate::vector::backend::{Held, Tally, WORDS};
use crate::vector::model::Model;
use crate::vector::vectors::Vectors;

/// So many runs of rows gather enough doubtful ones to fill the lanes, and stay in the cache.
const RUNS_AT_ONCE: usize = 64;

/// A subspace's words.
struct Space {
    isa: Isa,
    words: Vec<f32>,
    #[cfg(target_arch = "x86_64")]
    rounded: Option<avx2::Rounded>,
}

impl Space {
    fn new(isa: Isa, words: &[f32]) -> Self {
        Self {
            isa,
            words: words.into(),
            #[cfg(target_arch = "x86_64")]
            rounded: (isa == Isa::Avx2).then(|| avx2::Rounded::new(words)).flatten(),
        }
    }

    /// The nearest word for each lane of each run, in a row.
    #[inline(always)]
    fn labels<'a>(&self, runs: usize, run: impl Fn(usize) -> &'a [Axis]) -> Vec<u32> {
        let mut labels = Vec::with_capacity(runs * ROWS);
        let mut doubtful = Vec::new();
        for axes in (0..runs).map(&run) {
            let (own, mut doubts) = self.guess(axes);
            while doubts != 0 {
                doubtful.push(labels.len() + doubts.trailing_zeros() as usize);
                doubts &= doubts - 1;
            }
            labels.extend(own);
        }
        let mut gathered = vec![[0.0; ROWS]; self.words.len() / WORDS];
        for rows in doubtful.chunks(ROWS) {
            for (lane, row) in rows.iter().enumerate() {
                for (out, axis) in gathered.iter_mut().zip(run(row / ROWS)) {
                    out[lane] = axis[row % ROWS];
                }
            }
            let found = exact::nearest(self.isa, &gathered, rows.len(), &self.words);
            rows.iter().zip(found).for_each(|(row, label)| labels[*row] = label);
        }
        labels
    }

    /// With a bit for each lane that is in doubt.
    #[inline(always)]
    fn guess(&self, axes: &[Axis]) -> ([u32; ROWS], u32) {
        #[cfg(target_arch = "x86_64")]
        if let Some(rounded) = &self.rounded {
            // SAFETY: it is made only for an `Isa`, which exists only where it was detected.
            return unsafe { rounded.nearest(axes) };
        }
        (exact::nearest(self.isa, axes, ROWS, &self.words), 0)
    }
}

/// Lanes beyond the rows repeat the last.
#[inline(always)]
fn transpose<'a>(count: usize, row: impl Fn(usize) -> &'a [f32], axes: &mut [Axis]) {
    // Each part's writes stay in the cache.
    for (first, axes) in (0..).step_by(64).zip(axes.chunks_mut(64)) {
        for lane in 0..ROWS {
            for (axis, value) in axes.iter_mut().zip(&row(lane.min(count - 1))[first..]) {
                axis[lane] = *value;
            }
        }
    }
}

pub(super) struct Encoder {
    spaces: Vec<Space>,
    dim: usize,
}

impl Encoder {
    pub fn new(isa: Isa, model: &Model) -> Self {
        let spaces =
            model.codebook().chunks((model.codebook().len() / model.subvectors().max(1)).max(1));
        Self {
            spaces: spaces.map(|words| Space::new(isa, words)).collect(),
            dim: model.dimension(),
        }
    }

    /// Fills `codes`, for rows that `residual` writes out.
    pub fn encode(
        &self,
        codes: &mut [u8],
        buffers: &Buffers,
        residual: impl Fn(usize, &mut [f32]),
    ) -> Result<()> {
        let dim = self.dim;
        let spaces = self.spaces.len();
        let Some(first) = self.spaces.first() else { return Ok(()) };
        let rows = codes.len() / spaces;
        let width = dim / spaces;
        let mut room = buffers.take((1 + rows.div_ceil(ROWS)) * dim * size_of::<Axis>())?;
        let (residuals, axes) = bytemuck::cast_slice_mut::<_, Axis>(&mut room).split_at_mut(dim);
        let residuals = residuals.as_flattened_mut();
        first.isa.run(
            #[inline(always)]
            || {
                for (start, axes) in (0..).step_by(ROWS).zip(axes.chunks_exact_mut(dim)) {
                    for (row, out) in (start..rows).zip(residuals.chunks_exact_mut(dim)) {
                        residual(row, out);
                    }
                    transpose(rows - start, |row| &residuals[row * dim..], axes);
                }
                for (number, space) in self.spaces.iter().enumerate() {
                    let labels = space.labels(rows.div_ceil(ROWS), |run| {
                        &axes[run * dim + number * width..][..width]
                    });
                    for (row, label) in labels[..rows].iter().enumerate() {
                        codes[row * spaces + number] = *label as u8;
                    }
                }
            },
        );
        Ok(())
    }
}

pub(super) struct HeldResiduals {
    cpu: Cpu,
    /// For each run of rows, all its axes.
    axes: Buffer,
    rows: usize,
    dim: usize,
    width: usize,
}

impl HeldResiduals {
    pub fn new(cpu: &Cpu, rows: &Vectors, spaces: usize) -> Result<Self> {
        let mut axes =
            cpu.buffers.take(rows.len().div_ceil(ROWS) * rows.dim * size_of::<Axis>())?;
        bytemuck::cast_slice_mut(&mut axes).par_chunks_mut(rows.dim).enumerate().for_each(
            |(run, axes)| {
                transpose(rows.len() - run * ROWS, |row| rows.row(run * ROWS + row), axes);
            },
        );
        Ok(Self {
            cpu: cpu.clone(),
            axes,
            rows: rows.len(),
            dim: rows.dim,
            width: rows.dim / spaces,
        })
    }
}

impl Held for HeldResiduals {
    fn round(&mut self, words: &[f32], tally: &mut Tally) -> Result<()> {
        let (all, width, first_row): (&[Axis], _, _) =
            (bytemuck::cast_slice(&self.axes), self.width, tally.first_row);
        let spaces = tally
            .sums
            .par_chunks_mut(WORDS * width)
            .zip(tally.clusters.par_chunks_mut(WORDS))
            .zip(words.par_chunks(WORDS * width));
        spaces.enumerate().with_max_len(1).try_for_each(|(space, ((sums, clusters), words))| {
            let own = Space::new(self.cpu.isa, words);
            self.cpu.isa.run(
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
            self.cpu.cancel.check()
        })
    }
}
