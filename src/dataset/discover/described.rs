//! A folder that describes itself is read as it says.

use super::description::Description;
use super::tree::Tree;
use super::{delta, outputs, saved, tables};
use crate::error::Result;
use crate::options::Settings;
use crate::runtime::Context;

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
