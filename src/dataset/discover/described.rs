//! A folder that describes itself is read as it says.

use super::tree::Tree;
use super::{delta, outputs, saved, tables};
use crate::error::Result;
use crate::options::Settings;
use crate::runtime::Context;
use crate::storage::File;

/// What the folders of an input say of its files.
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

/// Takes the files that are no data out of the tree, and refuses one that is not whole.
pub(super) fn describe(
    tree: &mut Tree,
    settings: &Settings,
    context: &Context,
) -> Result<Description> {
    let mut description = Description::default();
    tables::warn_of_iceberg_data(&tree.base, context);
    for site in &tree.sites()? {
        if tree.paths_below(site).is_empty() {
            continue;
        }
        tables::refuse(site)?;
        outputs::check(tree, site, &mut description, context)?;
        delta::keep_live_files(tree, site, &mut description)?;
        saved::keep_split(tree, site, &mut description, settings, context)?;
        saved::keep_listed_files(tree, site, &mut description)?;
    }
    Ok(description)
}
