//! What the algorithm asks of a processor.

use serde::{Deserialize, Serialize};

use super::Model;
use super::vectors::Vectors;
use crate::error::Result;
use crate::options::Settings;

/// The words of a subspace.
pub(crate) const WORDS: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Metric {
    L2,
    Cosine,
    Dot,
}

impl Metric {
    pub fn of(settings: &Settings) -> Self {
        [Self::L2, Self::Cosine, Self::Dot][settings.choice("metric")]
    }

    pub fn name(self) -> &'static str {
        ["l2", "cosine", "dot"][self as usize]
    }
}

/// What is trained.
#[derive(Clone, Copy)]
pub(crate) enum Goal {
    Centroids(Metric),
    /// With this many subspaces. Their words follow one another, and count as that many centroids.
    Codebook(usize),
}

pub(crate) trait Backend: Send + Sync {
    /// For the report.
    fn name(&self) -> String;

    /// How many rows its own memory holds. `None` if it works in the host's.
    fn room(&self, dim: usize) -> Option<usize>;

    /// The bytes of vectors that are worth a call of [`Coder::code`].
    fn block_bytes(&self) -> usize;

    /// Makes valid rows ready for rounds of training. Under `cosine` they are normalised already.
    fn hold(&self, rows: Vectors, goal: Goal) -> Result<Box<dyn Held>>;

    fn coder(&self, model: &Model) -> Result<Box<dyn Coder>>;
}

pub(crate) trait Held: Send {
    /// Adds each row to the tally of its nearest centroid.
    fn round(&mut self, centroids: &[f32], tally: &mut Tally) -> Result<()>;

    /// Each row's centroid in the last round, for [`Goal::Centroids`].
    fn labels(&self) -> Result<Vec<u32>>;
}

pub(crate) trait Coder: Send + Sync {
    /// Takes rows as they were read.
    fn code(&self, rows: Vectors, with_residuals: bool) -> Result<Coded>;
}

/// The results for the valid rows.
pub(crate) struct Coded {
    /// Their numbers.
    pub kept: Vec<usize>,
    pub partitions: Vec<u32>,
    pub distances: Vec<f32>,
    /// Empty without a codebook.
    pub codes: Vec<u8>,
    pub residuals: Option<Vectors>,
}

/// Sums in the order of the rows, so that neither threads nor blocks change them.
pub(crate) struct Tally {
    /// For each centroid, the sum of its rows.
    pub sums: Vec<f64>,
    pub clusters: Vec<Cluster>,
    /// The rows in the blocks before this one.
    pub first_row: u64,
}

#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(crate) struct Cluster {
    pub rows: u64,
    /// The sum of squared distances; under `dot`, of |x| − x·c.
    pub loss: f64,
    /// The largest of them, and the first row that has it.
    pub worst_loss: f64,
    pub worst_row: u64,
}

impl Cluster {
    #[inline(always)]
    pub fn add(&mut self, row: u64, loss: f64) {
        (self.rows, self.loss) = (self.rows + 1, self.loss + loss);
        if loss > self.worst_loss {
            (self.worst_loss, self.worst_row) = (loss, row);
        }
    }
}
