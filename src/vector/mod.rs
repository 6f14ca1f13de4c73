//! K-means and PQ on slices: a few block operations, on the processor or on a card.

mod backend;
mod cpu;
#[cfg(all(feature = "cuda", target_os = "linux"))]
pub(crate) mod cuda;
pub(crate) mod faiss;
mod metric;
mod model;
mod vectors;

pub(crate) use backend::{Backend, Cluster, Coded, Coder, Goal, Resident, Tally};
pub(crate) use cpu::{Cpu, NearestPredecessor, admit, normalise, squared_distances};
pub(crate) use metric::Metric;
pub use model::Model;
pub(crate) use model::WORDS;
pub(crate) use vectors::{MOST_DIMENSIONS, Vectors};
