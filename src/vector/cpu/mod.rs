//! The CPU back end. Its results are the same on every instruction set and any number of threads.

mod earlier;
mod exact;
mod held;
mod pq;
mod rough;
mod search;
#[cfg(test)]
mod tests;
mod tile;

pub(crate) use earlier::Earlier;
pub(crate) use exact::{admit, normalise, squared_distances};
#[cfg(all(feature = "cuda", target_os = "linux"))]
pub(crate) use rough::centre_of;
use rough::{Frame, Panels, RoughRows};
use search::{Best, Search};

use super::Model;
use super::backend::{Backend, Coded, Coder, Goal, Held, Metric};
use super::vectors::Vectors;
use crate::error::Result;
use crate::runtime::{Buffers, Cancel, Context, Isa};

/// So many rows' f32 and int8 forms stay in the cache from one step to the next.
const CODED_AT_ONCE: usize = 96;

#[derive(Clone)]
pub(crate) struct Cpu {
    isa: Isa,
    buffers: Buffers,
    cancel: Cancel,
}

impl Cpu {
    pub fn new(isa: Isa, context: &Context) -> Self {
        Self {
            isa,
            buffers: Buffers::new(context.pipeline_bytes()),
            cancel: context.monitor.cancel.clone(),
        }
    }
}

impl Backend for Cpu {
    fn name(&self) -> String {
        self.isa.name().into()
    }

    fn block_bytes(&self) -> usize {
        2 << 20
    }

    fn hold(&self, rows: Vectors, goal: Goal) -> Result<Box<dyn Held>> {
        Ok(match goal {
            Goal::Centroids(metric) => Box::new(held::HeldRows::new(self, rows, metric)?),
            Goal::Codebook(spaces) => Box::new(pq::HeldResiduals::new(self, &rows, spaces)?),
        })
    }

    fn coder(&self, model: &Model) -> Result<Box<dyn Coder>> {
        let frame = Frame::around(
            self.isa,
            &Vectors::dense(model.centroids.clone(), model.dimension()),
            model.metric,
        );
        let panels = Panels::new(&frame, model.centroids());
        Ok(Box::new(CpuCoder { cpu: self.clone(), panels, frame, model: model.clone() }))
    }
}

struct CpuCoder {
    cpu: Cpu,
    model: Model,
    frame: Frame,
    panels: Panels,
}

impl Coder for CpuCoder {
    fn code(&self, rows: Vectors, with_residuals: bool) -> Result<Coded> {
        let (Cpu { isa, buffers, cancel }, model) = (&self.cpu, &self.model);
        let ((rows, kept), dim, spaces) =
            (admit(*isa, rows, model.metric, buffers)?, model.dimension(), model.subvectors());
        let mut best = vec![Best::NONE; rows.len()];
        let (mut search, mut rough) = (
            Search::new(&self.frame, &self.panels, model.centroids()),
            RoughRows::new(CODED_AT_ONCE, dim, buffers)?,
        );
        let (mut codes, mut encoder) =
            (vec![0; rows.len() * spaces], pq::Encoder::new(*isa, model));
        // Without `with_residuals`, every run of rows uses the same memory for them.
        let residuals = Vectors::filled(
            if with_residuals { rows.len() } else { CODED_AT_ONCE },
            dim,
            buffers,
            |residuals| {
                for (first, best) in
                    (0..).step_by(CODED_AT_ONCE).zip(best.chunks_mut(CODED_AT_ONCE))
                {
                    cancel.check().and_then(|()| Cancel::check_watched())?;
                    let own: Vec<&[f32]> =
                        (first..first + best.len()).map(|row| rows.row(row)).collect();
                    rough.set(&self.frame, &own);
                    search.run(&own, rough.view(0..own.len()), best, None);
                    if spaces > 0 || with_residuals {
                        let residuals = &mut residuals
                            [if with_residuals { first * dim } else { 0 }..][..own.len() * dim];
                        for ((out, row), best) in
                            residuals.chunks_exact_mut(dim).zip(own).zip(&*best)
                        {
                            let centroid = &model.centroids()[best.label as usize * dim..][..dim];
                            match model.metric {
                                Metric::Dot => out.copy_from_slice(row),
                                _ => out
                                    .iter_mut()
                                    .zip(row)
                                    .zip(centroid)
                                    .for_each(|((out, value), centre)| *out = value - centre),
                            }
                        }
                        encoder.encode(residuals, &mut codes[first * spaces..]);
                    }
                }
                Ok(())
            },
        )?;
        let sign = if model.metric == Metric::Dot { -1.0 } else { 1.0 };
        let (partitions, distances) =
            best.iter().map(|best| (best.label, (sign * best.cost) as f32)).unzip();
        Ok(Coded {
            kept,
            partitions,
            distances,
            codes,
            residuals: with_residuals.then_some(residuals),
        })
    }
}
