//! What a reading asks of a step, and what the step answers.

use arrow_array::ArrayRef;
use arrow_schema::FieldRef;
use bytes::Bytes;
use roaring::RoaringTreemap;

use crate::runtime::Report;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Manner {
    /// It works a batch at a time, and keeps every row.
    Maps,
    /// It works a batch at a time, and may drop rows.
    Filters,
    /// It sees all rows first, and keeps every one.
    Annotates,
    /// It sees all rows first, and then knows which to drop for this reason.
    Selects(&'static str),
}

/// What a reading wants of a step.
#[derive(Clone, Default)]
pub(crate) struct Demand {
    /// Some of those that it makes.
    pub columns: Vec<FieldRef>,
    /// False where the rows that it would drop are gone already.
    pub verdicts: bool,
}

#[derive(Default)]
pub(crate) struct Applied {
    /// The demanded columns, for the rows that stay.
    pub columns: Vec<ArrayRef>,
    /// The batch's rows that go, in order, each with its reason.
    pub dropped: Vec<(usize, &'static str)>,
}

/// What a step found by seeing all rows.
#[derive(Default)]
pub(crate) struct Findings {
    /// The ids of the rows that go.
    pub dropped: RoaringTreemap,
    /// What `apply` needs for making columns, in a layout of the step's own.
    pub notes: Bytes,
    pub report: Report,
}
