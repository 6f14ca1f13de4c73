//! What the passes of a run of `sample` share.

use std::sync::Arc;

use arrow_schema::FieldRef;

use super::options::Wanted;
use super::records::Coding;
use crate::dataset::{Columns, Dataset};
use crate::output::write::Encoder;
use crate::runtime::Context;
use crate::runtime::random::Holdout;
use crate::steps::sample::measure::Measure;

pub(super) const BATCH_BYTES: usize = 1 << 20;

pub(super) struct Job<'a> {
    pub(super) dataset: &'a Dataset,
    pub(super) context: Context,
    pub(super) wanted: Vec<Wanted>,
    pub(super) measure: Measure,
    /// The column that is measured.
    pub(super) text: Option<Columns>,
    /// The column of `balance_by`.
    pub(super) group: Option<FieldRef>,
    pub(super) shuffles: bool,
    pub(super) holdout: Holdout,
    pub(super) encoder: Arc<Encoder>,
    pub(super) coding: Arc<Coding>,
}
