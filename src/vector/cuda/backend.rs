//! A card as a back end.

use std::collections::BTreeMap;
use std::sync::Mutex;

use super::card::Card;
use super::matrix::CardMatrix;
use super::queue::Queue;
use super::search::{self, Frame};
use super::{coder, driver, resident_kmeans, self_check};
use crate::error::{Error, Result};
use crate::runtime::{Cancel, Context, Isa, lock};
use crate::vector::backend::{Backend, Coder, Goal, Held, Metric};
use crate::vector::cpu::{Cpu, centre_of};
use crate::vector::model::Model;
use crate::vector::vectors::Vectors;

#[derive(Clone)]
pub(crate) struct Cuda {
    pub(crate) card: &'static Card,
    pub(super) uses_tensor_cores: bool,
    /// When the job began. Blocks are sized by it.
    pub(super) free_bytes: usize,
    isa: Isa,
    pub(super) cancel: Cancel,
}

impl Cuda {
    pub fn open(ordinal: u32, wants_tensor_cores: bool, context: &Context) -> Result<Self> {
        let card = Card::open(ordinal)?;
        let plain = Self {
            card,
            uses_tensor_cores: false,
            free_bytes: card.free_bytes()?,
            isa: Isa::choose()?,
            cancel: context.monitor.cancel.clone(),
        };
        if wants_tensor_cores && card.tensor.is_some() {
            let fast = Self { uses_tensor_cores: true, ..plain.clone() };
            if fast.passes_its_check(context)? {
                return Ok(fast);
            }
            context.monitor.warn("CUDA: the tensor-core kernel failed its self-check, so the f32 one is used (please report it)");
        }
        match plain.passes_its_check(context)? {
            true => Ok(plain),
            false => Err(driver::unusable(format_args!(
                "the kernels failed their self-check on the {} (use device=cpu, and please report it)",
                card.name
            ))),
        }
    }

    fn passes_its_check(&self, context: &Context) -> Result<bool> {
        static VERDICTS: Mutex<BTreeMap<(u32, bool), bool>> = Mutex::new(BTreeMap::new());
        let key = (self.card.ordinal, self.uses_tensor_cores);
        if let Some(verdict) = lock(&VERDICTS).get(&key) {
            return Ok(*verdict);
        }
        let check = || {
            Ok::<_, Error>(self_check::agree(
                &self_check::results(self)?,
                &self_check::results(&Cpu::new(self.isa, context))?,
            ))
        };
        let verdict = crate::runtime::Pool::new(1)?.rayon().install(check)?;
        Ok(*lock(&VERDICTS).entry(key).or_insert(verdict))
    }

    pub(super) fn frame(
        &self,
        queue: &mut Queue,
        around: &Vectors,
        metric: Metric,
    ) -> Result<Frame> {
        let centre =
            if metric == Metric::Dot { vec![0.0; around.dim] } else { centre_of(self.isa, around) };
        Frame::new(queue, &centre, metric, self.uses_tensor_cores)
    }
}

impl Backend for Cuda {
    fn name(&self) -> String {
        format!(
            "cuda:{} ({}), {}",
            self.card.ordinal,
            self.card.name,
            if self.uses_tensor_cores { "tensor cores" } else { "f32" }
        )
    }

    fn room(&self, dim: usize, goal: Goal, centroid_values: usize) -> Option<usize> {
        let items = if let Goal::Codebook(spaces) = goal { spaces } else { 1 };
        // A centroid's values are there as f32 and f16, and as sums in f64. The rest is for the sort.
        let left = (self.free_bytes / 5 * 4).saturating_sub(16 * centroid_values);
        Some((left / (search::bytes_for_row(dim) + 32 * items)).clamp(1, (1 << 31) / items))
    }

    fn block_bytes(&self) -> usize {
        16 << 20
    }

    fn reaches(&self, origin: &dyn std::any::Any) -> bool {
        origin
            .downcast_ref::<CardMatrix>()
            .is_some_and(|matrix| matrix.card.ordinal == self.card.ordinal)
    }

    fn hold(&self, rows: Vectors, goal: Goal) -> Result<Box<dyn Held>> {
        Ok(Box::new(resident_kmeans::HeldRows::new(self, &rows, goal)?))
    }

    fn coder(&self, model: &Model) -> Result<Box<dyn Coder>> {
        Ok(Box::new(coder::CudaCoder::new(self, model)?))
    }
}
