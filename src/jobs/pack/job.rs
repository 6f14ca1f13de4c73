//! What the parts of a run of `pack` share.

use std::ops::Range;

use crate::dataset::{Columns, Dataset};
use crate::runtime::Context;
use crate::shards::{Names, Style};
use crate::storage::Location;
use crate::tokenize::Tokenizer;

/// Small enough to stay in a core's cache, large enough to hide the cost of handing it over.
pub(super) const BATCH_BYTES: usize = 512 << 10;

pub(super) struct Job<'a> {
    pub(super) dataset: &'a Dataset,
    pub(super) tokenizer: Tokenizer,
    pub(super) context: Context,
    pub(super) folder: Location,
    /// Of the training split.
    pub(super) names: Names,
    pub(super) blocks: Range<usize>,
    pub(super) columns: Columns,
    pub(super) style: Style,
}
