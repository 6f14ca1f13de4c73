//! Puts steps and transforms after a dataset.

mod rejected;
mod stage;
mod stages;
mod transform;
