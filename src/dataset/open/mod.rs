//! Makes a dataset of files, a plan or the caller's rows, and saves one as a plan.

mod first_files;
mod inputs;
mod plan;
mod saved_chain;
mod vectors;
