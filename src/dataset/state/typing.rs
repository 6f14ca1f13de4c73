//! The types of a dataset's columns, as far as they are known.

use std::sync::OnceLock;

use arrow_schema::SchemaRef;

use crate::dataset::inventory::{Bound, Opened};

/// Worked out when a job first needs it.
#[derive(Default)]
pub(in crate::dataset) struct Typing {
    /// The columns inside the files.
    pub stored: OnceLock<SchemaRef>,
    pub bound: OnceLock<Bound>,
    /// How many of the first blocks had all their rows read for it.
    pub surveyed_blocks: usize,
    /// CSV columns that are text because a job said so.
    pub text_columns: Vec<String>,
}

impl Typing {
    pub fn first(opened: &Opened) -> Self {
        Self { stored: opened.stored_schema.clone(), ..Self::default() }
    }
}
