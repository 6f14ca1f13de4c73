//! What folders that describe themselves say of an input's files.

use crate::storage::File;

#[derive(Default)]
pub(super) struct Description {
    /// Files that look like data, but are no part of it.
    pub left_out: Vec<File>,
    /// The partition keys whose values are strings, however they are spelled.
    pub text_keys: Vec<String>,
    /// For each input of `sample`: its subsets, of which a job may read only one.
    pub subsets: Vec<Vec<File>>,
    /// Whether the option `split` had something to choose from.
    pub has_splits: bool,
}
