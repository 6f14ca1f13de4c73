//! What every piece of work on a card needs.

use super::card::Card;
use super::queue::Queue;
use super::search::Frame;
use crate::error::Result;
use crate::runtime::{Cancel, Isa};
use crate::vector::cpu::centre_of;
use crate::vector::metric::Metric;
use crate::vector::vectors::Vectors;

#[derive(Clone)]
pub(super) struct Resources {
    pub card: &'static Card,
    pub uses_tensor_cores: bool,
    /// For the little that the host computes.
    pub isa: Isa,
    pub cancel: Cancel,
}

impl Resources {
    pub fn frame(&self, queue: &mut Queue, around: &Vectors, metric: Metric) -> Result<Frame> {
        let centre =
            if metric == Metric::Dot { vec![0.0; around.dim] } else { centre_of(self.isa, around) };
        Frame::new(queue, &centre, metric, self.uses_tensor_cores)
    }
}
