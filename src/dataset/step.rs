//! All that a step of a chain is written against. The steps themselves are in `crate::steps`.

pub(crate) use super::demand::{Applied, Demand, Findings, Manner};
pub(crate) use super::handle::Step;
pub(crate) use super::state::Description;
