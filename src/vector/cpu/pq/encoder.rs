//! Gives residuals their codes.

use super::exact::{Axis, ROWS};
use super::subspace::{Space, transpose};
use crate::error::Result;
use crate::runtime::{Buffers, Isa};
use crate::vector::model::Model;

pub(in crate::vector::cpu) struct Encoder {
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
