//! `load`: one rank's batches of a sequence that all ranks agree on without talking.

mod batch;
mod cache;
mod data;
mod feed;
mod lane;
mod loader;
mod open;
mod options;
mod piece;
mod schedule;
mod source;
mod state;
mod table;
mod tensor;
#[cfg(test)]
mod tests;
mod tokens;

pub use batch::Batch;
pub use loader::Loader;
pub(crate) use options::OPTIONS;
pub use tensor::Tensor;
