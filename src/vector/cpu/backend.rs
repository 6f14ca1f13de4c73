//! The processor as a back end.

use super::coder::CpuCoder;
use super::pq::ResidentResiduals;
use super::resident_kmeans::ResidentRows;
use super::resources::Resources;
use crate::error::Result;
use crate::runtime::{Buffers, Context, Isa};
use crate::vector::backend::{Backend, Coder, Goal, Resident};
use crate::vector::model::Model;
use crate::vector::vectors::Vectors;

pub(crate) struct Cpu {
    pub(super) resources: Resources,
}

impl Cpu {
    pub fn new(isa: Isa, context: &Context) -> Self {
        let buffers = Buffers::new(context.pipeline_bytes());
        let cancel = context.monitor.cancel.clone();
        Self { resources: Resources { isa, buffers, cancel } }
    }
}

impl Backend for Cpu {
    fn name(&self) -> String {
        self.resources.isa.name().into()
    }

    fn block_bytes(&self) -> usize {
        2 << 20
    }

    fn hold(&self, rows: Vectors, goal: Goal) -> Result<Box<dyn Resident>> {
        Ok(match goal {
            Goal::Centroids(metric) => Box::new(ResidentRows::new(&self.resources, rows, metric)?),
            Goal::Codebook(spaces) => {
                Box::new(ResidentResiduals::new(&self.resources, &rows, spaces)?)
            }
        })
    }

    fn coder(&self, model: &Model) -> Result<Box<dyn Coder>> {
        Ok(Box::new(CpuCoder::new(&self.resources, model)?))
    }
}
