//! The CUDA back end. It repeats itself, and may differ from the CPU by rounding.

mod backend;
mod card;
mod coder;
mod driver;
mod matrix;
mod queue;
mod resident_kmeans;
mod resources;
mod search;
mod self_check;

pub(crate) use backend::Cuda;
pub(crate) use matrix::CardMatrix;
pub(crate) use queue::Queue;
