//! The processor as a back end.

use super::{coder, pq, resident_kmeans};
use crate::error::Result;
use crate::runtime::{Buffers, Cancel, Context, Isa};
use crate::vector::backend::{Backend, Coder, Goal, Held};
use crate::vector::model::Model;
use crate::vector::vectors::Vectors;

#[derive(Clone)]
pub(crate) struct Cpu {
    pub(super) isa: Isa,
    pub(super) buffers: Buffers,
    pub(super) cancel: Cancel,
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
            Goal::Centroids(metric) => {
                Box::new(resident_kmeans::HeldRows::new(self, rows, metric)?)
            }
            Goal::Codebook(spaces) => Box::new(pq::HeldResiduals::new(self, &rows, spaces)?),
        })
    }

    fn coder(&self, model: &Model) -> Result<Box<dyn Coder>> {
        Ok(Box::new(coder::CpuCoder::new(self, model)?))
    }
}
