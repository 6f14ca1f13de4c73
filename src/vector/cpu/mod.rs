//! The CPU back end. Its results are the same on every instruction set and any number of threads.

mod coder;
mod earlier;
mod exact;
mod held;
mod pq;
mod rough;
mod screen;
mod search;
mod sketch;
#[cfg(test)]
mod tests;
mod tile;

pub(crate) use earlier::Earlier;
pub(crate) use exact::{admit, normalise, squared_distances};
#[cfg(all(feature = "cuda", target_os = "linux"))]
pub(crate) use rough::centre_of;

use super::Model;
use super::backend::{Backend, Coder, Goal, Held};
use super::vectors::Vectors;
use crate::error::Result;
use crate::runtime::{Buffers, Cancel, Context, Isa};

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
        Ok(Box::new(coder::CpuCoder::new(self, model)?))
    }
}
