//! The CPU back end. Its results are the same on every instruction set and any number of threads.

mod backend;
mod coder;
mod exact;
mod int8_bounds;
mod nearest_predecessor;
mod pq;
mod resident_kmeans;
mod resources;
mod search;
mod sketch;
mod sketch_pruning;
#[cfg(test)]
mod tests;
mod tile;

pub(crate) use backend::Cpu;
pub(crate) use exact::{admit, normalise, squared_distances};
#[cfg(all(feature = "cuda", target_os = "linux"))]
pub(super) use int8_bounds::centre_of;
pub(crate) use nearest_predecessor::NearestPredecessor;
