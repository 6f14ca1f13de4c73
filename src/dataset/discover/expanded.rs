//! A shell turns a glob into many inputs. Their folder's description still counts.

use std::collections::{BTreeMap, HashMap};

use super::described::describe;
use super::description::Description;
use super::manifest::writer_of;
use super::tree::{Tree, notes_in};
use crate::error::{Error, Result};
use crate::options::Settings;
use crate::runtime::Context;
use crate::storage::Location;

/// The descriptions for local files that were named one by one.
///
/// If they are all that a glob would match, what is wrong is refused. Of a choice, it is only told.
pub(super) fn describe_files(
    files: &[&Location],
    settings: &Settings,
    context: &Context,
) -> Result<Vec<Description>> {
    if matches!(files, [only] if writer_of(only.name()).is_none()) {
        return Ok(Vec::new());
    }
    let mut descriptions = Vec::new();
    for (folder, pattern, count) in globs_of(files)? {
        let mut tree = Tree::of_glob(&folder, &pattern)?;
        let is_all = count > 1 && count == tree.files.len();
        match describe(&mut tree, settings, context) {
            Ok(description) if !is_all => {
                descriptions.push(Description {
                    text_keys: description.text_keys,
                    ..Description::default()
                });
            }
            Ok(description) => {
                if let Some(file) = description.left_out.first() {
                    return Err(Error::argument(format!(
                        "{file} is no part of the data that {folder} describes (name the folder, not its files)"
                    )));
                }
                descriptions.push(description);
            }
            Err(error) if !is_all && error.is_bad_input() => {
                context.monitor.warn(&error.to_string())
            }
            Err(error) => return Err(error),
        }
    }
    Ok(descriptions)
}

/// For the files in or below a folder with notes: that folder, a pattern like `*/*.parquet`, and how many they are.
fn globs_of(files: &[&Location]) -> Result<Vec<(Location, String, usize)>> {
    let mut has_notes = HashMap::<String, bool>::new();
    let mut globs = BTreeMap::<(String, String), (Location, usize)>::new();
    for file in files {
        let Some((_, extension)) = file.name().rsplit_once('.') else { continue };
        let mut pattern = format!("*.{}", glob::Pattern::escape(extension));
        let mut folder = file.parent();
        loop {
            let name = folder.to_string();
            let is_described = match has_notes.get(&name) {
                Some(&known) => known,
                None => !notes_in(&folder)?.is_empty(),
            };
            has_notes.insert(name.clone(), is_described);
            if is_described {
                globs.entry((name, pattern)).or_insert((folder, 0)).1 += 1;
                break;
            }
            if !folder.name().contains('=') {
                break;
            }
            pattern.insert_str(0, "*/");
            folder = folder.parent();
        }
    }
    Ok(globs.into_iter().map(|((_, pattern), (folder, count))| (folder, pattern, count)).collect())
}
