//! Datasets on the hub: `hf://datasets/owner/name[@revision][/path]`.

use std::collections::BTreeSet;

use percent_encoding::percent_decode_str;

use super::card::{Dialect, Subset};
use super::formats::Commonest;
use super::repository::{info, is_plain, site};
use super::splits;
use crate::error::{self, At, Error, Result, quoted};
use crate::storage::file::File;
use crate::storage::location::Location;
use crate::storage::names::UNFINISHED;
use crate::storage::remote::{Listed, Object, Site, connect_site};
use crate::storage::stores::Stores;

pub(crate) const PREFIX: &str = "hf://datasets/";

/// The revisions whose slashes a URL need not encode. One more name follows.
const SPECIAL_REVISIONS: [&str; 2] = ["refs/convert/", "refs/pr/"];

/// Names that show a folder to have its own list of files, which `datasets` would not heed.
const OWN_LISTS: [&str; 3] = ["_delta_log", "_versions", "state.json"];

pub(crate) struct Repository {
    /// `owner/name`.
    pub name: String,
    /// Whether the URL names the whole of it, and not a path inside.
    pub is_whole: bool,
    commit: String,
}

/// The files of one split.
pub(crate) struct Selection {
    /// Each with its path in the repository.
    pub files: Vec<(String, File)>,
    /// The format of them all. Without it, they are still to be sifted as any folder's files are.
    pub format: Option<&'static str>,
    /// How many of the split's files are of other kinds.
    pub left_out: u64,
    pub dialect: Dialect,
}

struct Url<'a> {
    name: &'a str,
    revision: Option<String>,
    path: &'a str,
}

impl<'a> Url<'a> {
    /// From the text after `hf://`.
    fn parse(text: &'a str) -> Option<Self> {
        let text = text.strip_prefix("datasets/")?;
        let after_owner = text.find('/')? + 1;
        let name_end =
            text[after_owner..].find(['/', '@']).map_or(text.len(), |at| after_owner + at);
        let (name, rest) = text.split_at(name_end);
        if !is_plain(name) {
            return None;
        }
        let Some(rest) = rest.strip_prefix('@') else {
            return Some(Self { name, revision: None, path: rest.trim_start_matches('/') });
        };
        let special = SPECIAL_REVISIONS.iter().find(|start| rest.starts_with(**start));
        let last_name = special.map_or(0, |start| start.len());
        let revision_end = rest[last_name..].find('/').map_or(rest.len(), |at| last_name + at);
        let (revision, path) = rest.split_at(revision_end);
        let revision = percent_decode_str(revision).decode_utf8_lossy().into();
        Some(Self { name, revision: Some(revision), path: path.trim_start_matches('/') })
    }
}

/// The location, pinned to a commit. `rest` is the URL after `hf://`.
pub(crate) fn locate(
    rest: &str,
    revision: Option<&str>,
    stores: &Stores,
) -> Result<(Location, Repository)> {
    let Some(Url { name, revision: in_url, path }) = Url::parse(rest) else {
        let expected = format!("{PREFIX}owner/name[@revision][/path]");
        return Err(Error::argument(format!("hf://{rest}: expected {expected}")));
    };
    if revision.zip(in_url.as_deref()).is_some_and(|(given, own)| given != own) {
        return Err(Error::argument(format!("hf://{rest}: the option revision names another one")));
    }
    let revision = revision.or(in_url.as_deref()).unwrap_or("main");
    let connect = || {
        let hub = site(stores.context);
        let is_commit =
            revision.len() == 40 && revision.bytes().all(|byte| byte.is_ascii_hexdigit());
        let commit = if is_commit {
            revision.into()
        } else {
            info(hub.clone(), &format!("datasets/{name}"), revision, stores.context)?.sha
        };
        let tree = Some(format!("{}/api/datasets/{name}/tree/{commit}?recursive=true", hub.base));
        let files =
            Site { base: format!("{}/datasets/{name}/resolve/{commit}", hub.base), tree, ..hub };
        Ok((format!("{PREFIX}{name}@{commit}"), connect_site(files, stores.context)?))
    };
    let location = stores
        .within(&format!("{PREFIX}{name}@{revision}"), path, connect)
        .at(format_args!("{PREFIX}{name}"))?;
    let pinned = location.as_str().strip_prefix("hf://").and_then(Url::parse);
    let commit = pinned.and_then(|url| url.revision).unwrap_or_default();
    Ok((location, Repository { name: name.into(), is_whole: path.is_empty(), commit }))
}

impl Repository {
    /// The files that `datasets` reads for one subset and split. With `format`, those of that format.
    pub fn select(
        &self,
        root: &Location,
        subset: Option<&str>,
        split: &str,
        format: Option<&str>,
        stores: &Stores,
    ) -> Result<Selection> {
        let place = format!("{PREFIX}{}", self.name);
        let warn = |message: String| stores.context.monitor.warn(&format!("{place}: {message}"));
        let repository = format!("datasets/{}", self.name);
        let card =
            info(site(stores.context), &repository, &self.commit, stores.context).at(&place)?.card;
        let subset = Subset::find(&card, subset).at(&place)?;
        if !subset.unapplied.is_empty() {
            let cure = "give the like option, such as header, quoted, skip_lines or columns";
            warn(format!("the card's {} is not applied ({cure})", quoted(&subset.unapplied)));
        }

        // Not `Location::walk`, since a card may name a hidden file.
        let listed = root.object().map(Object::walk).transpose().at(root)?.unwrap_or_default();
        let paths: Vec<&str> = listed.iter().map(|file| file.key.as_str()).collect();
        let mut members = splits::members(&subset, &paths, split).at(&place)?;

        let is_any_folder =
            format == Some("text") || (subset.splits.is_empty() && has_own_list(&members));
        if is_any_folder {
            add_saved_infos(&mut members, &paths);
        }
        let commonest = if is_any_folder { None } else { Commonest::among(&members, format) };
        let mut left_out = 0;
        if let Some(commonest) = &commonest {
            let others: Vec<&str> = members.extract_if(.., |path| !commonest.holds(path)).collect();
            left_out = others.len() as u64;
            if let Some(first) = others.first() {
                let format = commonest.format;
                warn(format!("read as {format}; {}", error::left_out(others.len(), first)));
            }
        }
        let with_path = |Listed { key, size, version, .. }: &Listed| {
            (key.clone(), File::known(root.join(key), *size, version.clone()))
        };
        let files = listed.iter().filter(|file| members.contains(file.key.as_str()));
        Ok(Selection {
            files: files.map(with_path).collect(),
            format: commonest.map(|commonest| commonest.format),
            left_out,
            dialect: subset.dialect,
        })
    }
}

/// No pattern matches `dataset_info.json`, but beside `state.json` it marks a saved dataset.
fn add_saved_infos<'a>(members: &mut BTreeSet<&'a str>, paths: &[&'a str]) {
    for path in paths {
        let Some(folder) = path.strip_suffix("dataset_info.json") else { continue };
        if members.contains(format!("{folder}state.json").as_str()) {
            members.insert(path);
        }
    }
}

fn has_own_list(paths: &BTreeSet<&str>) -> bool {
    let mut names = paths.iter().flat_map(|path| path.split('/'));
    names.any(|name| {
        OWN_LISTS.contains(&name)
            || name.starts_with(UNFINISHED)
            || name.ends_with(".metadata.json")
    })
}
