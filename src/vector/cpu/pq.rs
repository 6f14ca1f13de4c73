//! Product quantisation. Subvectors are short, so the lanes hold rows, and distances are direct differences.

use rayon::prelude::*;

use super::Cpu;
use super::exact::{TRUSTED, wide_cost};
use crate::error::Result;
use crate::runtime::{Buffer, Isa};
use crate::vector::Model;
use crate::vector::backend::{Held, Tally, WORDS};
use crate::vector::vectors::Vectors;

const ROWS: usize = 32;
/// One dimension of so many rows.
type Axis = [f32; ROWS];

/// The nearest word for each lane, and its squared distance.
#[inline(always)]
fn nearest(isa: Isa, axes: &[Axis], words: &[f32]) -> ([u32; ROWS], [f64; ROWS]) {
    let (mut labels, mut least) = ([0; ROWS], [0.0; ROWS]);
    // Two registers for each word give four sums that do not wait for each other.
    match isa {
        #[cfg(target_arch = "x86_64")]
        Isa::Avx512 => in_groups::<ROWS>(axes, words, &mut labels, &mut least),
        _ => in_groups::<16>(axes, words, &mut labels, &mut least),
    }
    let mut costs = least.map(f64::from);
    for lane in 0..ROWS {
        if !TRUSTED.contains(&least[lane]) {
            (labels[lane], costs[lane]) = settle(axes, lane, words, labels[lane]);
        }
    }
    (labels, costs)
}

#[inline(always)]
fn in_groups<const LANES: usize>(
    axes: &[Axis],
    words: &[f32],
    labels: &mut [u32; ROWS],
    least: &mut [f32; ROWS],
) {
    for group in 0..ROWS / LANES {
        (labels.as_chunks_mut().0[group], least.as_chunks_mut().0[group]) = match axes.len() {
            // With a known width the loop over it is unrolled.
            4 => sweep::<LANES>(&axes[..4], group, words),
            8 => sweep::<LANES>(&axes[..8], group, words),
            _ => sweep::<LANES>(axes, group, words),
        };
    }
}

#[inline(always)]
fn sweep<const LANES: usize>(
    axes: &[Axis],
    group: usize,
    words: &[f32],
) -> ([u32; LANES], [f32; LANES]) {
    let (width, mut labels, mut least) = (axes.len(), [0; LANES], [f32::INFINITY; LANES]);
    for (label, pair) in (0..).step_by(2).zip(words.chunks_exact(2 * width)) {
        let (mut first, mut second) = ([0.0; LANES], [0.0; LANES]);
        for ((axis, a), b) in axes.iter().zip(&pair[..width]).zip(&pair[width..]) {
            let axis = &axis.as_chunks::<LANES>().0[group];
            for lane in 0..LANES {
                first[lane] = (axis[lane] - a).mul_add(axis[lane] - a, first[lane]);
                second[lane] = (axis[lane] - b).mul_add(axis[lane] - b, second[lane]);
            }
        }
        for (label, costs) in [(label, first), (label + 1, second)] {
            for lane in 0..LANES {
                labels[lane] = if costs[lane] < least[lane] { label } else { labels[lane] };
                least[lane] = if costs[lane] < least[lane] { costs[lane] } else { least[lane] };
            }
        }
    }
    (labels, least)
}

/// For a distance that f32 cannot be trusted with.
#[cold]
fn settle(axes: &[Axis], lane: usize, words: &[f32], found: u32) -> (u32, f64) {
    if axes
        .iter()
        .zip(&words[found as usize * axes.len()..])
        .all(|(axis, value)| axis[lane] == *value)
    {
        return (found, 0.0);
    }
    let own: Vec<f32> = axes.iter().map(|axis| axis[lane]).collect();
    let costs = (0..)
        .zip(words.chunks_exact(own.len()))
        .map(|(label, word)| (label, wide_cost(false, &own, word)));
    costs.min_by(|a, b| a.1.total_cmp(&b.1)).expect("there are words")
}

/// Lanes beyond the rows repeat the last.
#[inline(always)]
fn transpose<'a>(count: usize, row: impl Fn(usize) -> &'a [f32], axes: &mut [Axis]) {
    for lane in 0..ROWS {
        for (axis, value) in axes.iter_mut().zip(row(lane.min(count - 1))) {
            axis[lane] = *value;
        }
    }
}

pub(super) struct Encoder<'a> {
    isa: Isa,
    model: &'a Model,
    axes: Vec<Axis>,
}

impl<'a> Encoder<'a> {
    pub fn new(isa: Isa, model: &'a Model) -> Self {
        Self { isa, model, axes: vec![[0.0; ROWS]; model.codebook().len() / WORDS] }
    }

    pub fn encode(&mut self, residuals: &[f32], codes: &mut [u8]) {
        let (dim, spaces) = (self.model.dimension(), self.model.subvectors());
        let Some(width) = dim.checked_div(spaces) else { return };
        self.isa.run(
            #[inline(always)]
            || {
                for (rows, codes) in
                    residuals.chunks(ROWS * dim).zip(codes.chunks_mut(ROWS * spaces))
                {
                    transpose(rows.len() / dim, |row| &rows[row * dim..][..dim], &mut self.axes);
                    for (space, (axes, words)) in self
                        .axes
                        .chunks_exact(width)
                        .zip(self.model.codebook().chunks_exact(WORDS * width))
                        .enumerate()
                    {
                        let (labels, _) = nearest(self.isa, axes, words);
                        for row in 0..rows.len() / dim {
                            codes[row * spaces + space] = labels[row] as u8;
                        }
                    }
                }
            },
        );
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
            self.cpu.isa.run(
                #[inline(always)]
                || {
                    for (first, run) in (0..).step_by(ROWS).zip(all.chunks_exact(self.dim)) {
                        let axes = &run[space * width..][..width];
                        let (labels, costs) = nearest(self.cpu.isa, axes, words);
                        for lane in 0..ROWS.min(self.rows - first) {
                            clusters[labels[lane] as usize]
                                .add(first_row + (first + lane) as u64, costs[lane]);
                            for (sum, axis) in
                                sums[labels[lane] as usize * width..][..width].iter_mut().zip(axes)
                            {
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
