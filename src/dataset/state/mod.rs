//! What a dataset holds besides its files: its types, its transforms, and the records of its steps.

mod description;
mod examples;
mod found;
mod funnel;
mod selection;
mod transform;
mod typing;
mod witness;

pub(crate) use description::Description;
pub(super) use examples::{Examples, PlacesByReason};
pub(super) use found::{Found, Prepared};
pub(super) use funnel::{Flow, Ledger, Passage};
pub(super) use selection::Selection;
pub(super) use transform::{Function, Transform};
pub(super) use typing::Typing;
pub(super) use witness::Witness;
