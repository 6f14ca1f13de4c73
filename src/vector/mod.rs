//! `cluster`, `assign` and `index`: one algorithm over a back end's few block operations.

mod training;
mod shared_options;
mod model_files;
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
pub(crate) use backend::{Backend, Coder, Metric, WORDS};
pub(crate) use training::Training;
pub use cluster::cluster;
pub(crate) use column::VectorColumn;
pub(crate) use cpu::{Earlier, admit};
pub(crate) use device::open as open_device;
pub use index::index;
pub use model::Model;
pub(crate) use options::{ASSIGN, CLUSTER, INDEX};
pub(crate) use shared_options::{DEVICE, INVALID, MODEL, MODEL_FOLDER, PRECISION, VECTOR_COLUMN};
pub(crate) use vectors::Vectors;
