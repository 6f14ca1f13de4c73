//! `cluster`, `assign` and `index`: one algorithm over a back end's few block operations.

mod assign;
mod backend;
mod cluster;
mod column;
mod cpu;
#[cfg(all(feature = "cuda", target_os = "linux"))]
pub(crate) mod cuda;
mod device;
mod draw;
mod faiss;
mod index;
mod lloyd;
mod model;
mod options;
mod outputs;
mod sample;
mod start;
mod stored;
mod vectors;

pub use assign::{assign, assign_into};
pub(crate) use backend::WORDS;
pub use cluster::cluster;
pub use index::index;
pub use model::Model;
pub(crate) use options::{ASSIGN, CLUSTER, INDEX, MODEL};
