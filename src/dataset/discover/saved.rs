//! The folders that `save_to_disk` of Hugging Face `datasets` writes.

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::description::Description;
use super::tree::{SAVED_INFO, SAVED_SPLITS, SAVED_STATE, Site, Tree};
use crate::error::{Error, ErrorKind, Result, quoted};
use crate::options::Settings;
use crate::runtime::Context;

#[derive(Deserialize)]
struct Splits {
    /// Each is a folder.
    splits: Vec<String>,
}

#[derive(Deserialize)]
struct State {
    /// Another program's file of this name lacks it.
    #[serde(rename = "_data_files")]
    data_files: Option<Vec<DataFile>>,
    /// Early releases kept a selection of rows apart from the rows.
    #[serde(rename = "_indices_data_files")]
    indices: Option<Vec<DataFile>>,
}

#[derive(Deserialize)]
struct DataFile {
    filename: String,
}

/// Of a `DatasetDict`. A glob that leaves its note out has chosen the splits itself.
pub(super) fn keep_split(
    tree: &mut Tree,
    site: &Site,
    description: &mut Description,
    settings: &Settings,
    context: &Context,
) -> Result<()> {
    let is_given = settings.is_given("split");
    if !site.has(SAVED_SPLITS) || (!is_given && tree.file(site, SAVED_SPLITS).is_none()) {
        return Ok(());
    }
    let Splits { splits } = read(site, SAVED_SPLITS)?;
    let folder = &site.location;
    let split = match &splits[..] {
        [only] if !is_given => only,
        _ => settings.required("split")?,
    };
    if !splits.iter().any(|own| own == split) {
        return Err(Error::argument(format!(
            "{folder}: no split {split:?}; there are {} (choose one with split)",
            quoted(&splits)
        )));
    }
    if !is_given && splits.len() > 1 {
        context.monitor.warn(&format!(
            "{folder} holds the splits {}; {split:?} is read (choose another with split)",
            quoted(&splits)
        ));
    }
    let start = format!("{split}/");
    for path in tree.paths_below(site).iter().filter(|path| !path.starts_with(&start)) {
        tree.remove(site, path);
    }
    description.has_splits = true;
    if tree.lacks(site, &format!("{start}{SAVED_STATE}")) {
        return Err(missing(site, &format!("{start}{SAVED_STATE}"), SAVED_SPLITS));
    }
    Ok(())
}

/// Of a `Dataset`, beside whose files `map` and `filter` leave their results.
pub(super) fn keep_listed_files(
    tree: &mut Tree,
    site: &Site,
    description: &mut Description,
) -> Result<()> {
    if !site.has(SAVED_STATE) || !site.has(SAVED_INFO) {
        return Ok(());
    }
    let mut names = tree.paths_below(site);
    names.retain(|path| !path.contains('/'));
    let is_whole_folder = tree.file(site, SAVED_STATE).is_some();
    // A glob may ask for other files on purpose.
    if !is_whole_folder && !names.iter().any(|name| name.ends_with(".arrow")) {
        return Ok(());
    }
    let state: State = read(site, SAVED_STATE)?;
    let Some(data_files) = state.data_files else { return Ok(()) };
    if state.indices.is_some_and(|files| !files.is_empty()) {
        let message = format!(
            "{}: an early release of datasets saved it, with a list of chosen rows (load it, and save it again)",
            site.location
        );
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    let listed: Vec<String> = data_files.into_iter().map(|file| file.filename).collect();
    if let Some(name) = listed.iter().find(|name| tree.lacks(site, name)) {
        return Err(missing(site, name, SAVED_STATE));
    }
    if !names.iter().any(|name| listed.contains(name)) && !is_whole_folder {
        return Ok(());
    }
    for name in names.iter().filter(|name| !listed.contains(name)) {
        let file = tree.remove(site, name);
        if name != SAVED_STATE && name != SAVED_INFO {
            description.left_out.extend(file);
        }
    }
    Ok(())
}

fn read<T: DeserializeOwned>(site: &Site, note: &str) -> Result<T> {
    let location = site.location.join(note);
    let bytes = location.read_if_present()?.unwrap_or_default();
    serde_json::from_slice(&bytes).map_err(|error| {
        Error::data(format!(
            "{location}: not as save_to_disk writes it: {error} (name the data files themselves)"
        ))
    })
}

fn missing(site: &Site, path: &str, note: &str) -> Error {
    Error::data(format!(
        "{}: it is missing, though {note} lists it (copy or save the dataset again)",
        site.location.join(path)
    ))
}
