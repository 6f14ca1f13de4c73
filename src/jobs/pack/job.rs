//! What the parts of a run of `pack` share.

use std::ops::Range;

use crate::dataset::{Columns, Dataset};
use crate::runtime::Context;
use crate::shards::{Names, Split, Style};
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

impl Job<'_> {
    /// The training split, then the validation split if there is one.
    pub(super) fn splits(&self) -> Vec<Names> {
        let val =
            (self.style.holdout > 0.0).then(|| Names { split: Split::Val, ..self.names.clone() });
        std::iter::once(self.names.clone()).chain(val).collect()
    }
}
