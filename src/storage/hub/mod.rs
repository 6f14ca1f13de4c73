//! The Hugging Face hub, reached as its own tools reach it.

mod card;
pub(crate) mod dataset;
mod formats;
mod model;
mod patterns;
mod repository;
mod splits;

pub(crate) use card::Dialect;
pub(crate) use model::ModelRepo;
