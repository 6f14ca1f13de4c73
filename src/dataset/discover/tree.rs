//! The files that a folder or glob gives, and the folders around them that describe themselves.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

use super::manifest::Manifest;
use crate::error::{At, Result};
use crate::shards::Names;
use crate::storage::{File, Glob, Listing, Location};

pub(super) const DELTA_LOG: &str = "_delta_log";
pub(super) const HUDI_START: &str = ".hoodie";
pub(super) const ICEBERG_METADATA: &str = "metadata";
pub(super) const SAVED_INFO: &str = "dataset_info.json";
pub(super) const SAVED_SPLITS: &str = "dataset_dict.json";
pub(super) const SAVED_STATE: &str = "state.json";

pub(super) struct Tree {
    /// The folder, or the one before a glob's first wildcard.
    pub base: Location,
    /// By their paths from the base.
    pub files: BTreeMap<String, File>,
    glob: Option<Glob>,
    /// The paths of the notes below the base, whether the glob matches them or not.
    notes: BTreeSet<String>,
}

/// A folder that holds notes: files or folders that say which of its files are data.
pub(super) struct Site {
    pub location: Location,
    /// Their names.
    pub notes: Vec<String>,
    /// The way here from the base, if this lies below it. A slash ends it.
    from_base: String,
    /// The way from here to the base, if this lies above it. A slash ends it.
    to_base: String,
}

fn is_note(name: &str) -> bool {
    [DELTA_LOG, ICEBERG_METADATA, SAVED_INFO, SAVED_SPLITS, SAVED_STATE].contains(&name)
        || name.starts_with(HUDI_START)
        || Names::of_journal(name).is_some()
        || Manifest::parse_name(name).is_some()
        || Names::of_manifest(name).is_some()
}

/// The notes in a folder. One that may not be listed has none.
pub(super) fn notes_in(folder: &Location) -> Result<Vec<String>> {
    match folder.names() {
        Ok(names) => Ok(names.into_iter().filter(|name| is_note(name)).collect()),
        Err(error) if error.is_bad_input() => Ok(Vec::new()),
        Err(error) => Err(error),
    }
}

/// Whether a path leads through a folder like `_temporary`, which holds no data.
pub(super) fn is_in_hidden_folder(path: &str) -> bool {
    path.rsplit('/').skip(1).any(|name| name.starts_with('_') && !name.contains('='))
}

impl Tree {
    pub fn empty(folder: &Location) -> Self {
        Self::new(folder, Listing::default(), None)
    }

    pub fn of_folder(folder: &Location) -> Result<Self> {
        Ok(Self::new(folder, folder.list(is_note)?, None))
    }

    pub fn of_glob(folder: &Location, pattern: &str) -> Result<Self> {
        let glob = Glob::new(pattern).at(folder.join(pattern))?;
        Ok(Self::new(folder, folder.list_matches(&glob, is_note)?, Some(glob)))
    }

    /// For files that are listed already, the notes among them.
    pub fn of_files(folder: &Location, files: Vec<(String, File)>) -> Self {
        let mut noticed = BTreeSet::new();
        for (path, _) in &files {
            let mut start = 0;
            for name in path.split('/') {
                if is_note(name) {
                    noticed.insert(path[..start + name.len()].to_owned());
                }
                start += name.len() + 1;
            }
        }
        Self::new(folder, Listing { files, noticed }, None)
    }

    fn new(base: &Location, listing: Listing, glob: Option<Glob>) -> Self {
        let files = listing.files.into_iter().collect();
        Self { base: base.clone(), files, glob, notes: listing.noticed }
    }

    /// Outer ones come first. If the base is a partition, its table is one too.
    pub fn sites(&self) -> Result<Vec<Site>> {
        let mut sites = Vec::new();
        let mut folder = self.base.clone();
        let mut to_base = String::new();
        while folder.name().contains('=') && folder.parent().as_str() != folder.as_str() {
            to_base = format!("{}/{to_base}", folder.name());
            folder = folder.parent();
            let notes = notes_in(&folder)?;
            let location = folder.clone();
            sites.push(Site {
                location,
                notes,
                from_base: String::new(),
                to_base: to_base.clone(),
            });
        }
        sites.reverse();

        let mut notes_by_folder = BTreeMap::<&str, Vec<String>>::new();
        for path in self.notes.iter().filter(|path| !is_in_hidden_folder(path)) {
            let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
            notes_by_folder.entry(folder).or_default().push(name.into());
        }
        for (folder, notes) in notes_by_folder {
            let location = match folder.strip_suffix('/') {
                Some(path) => self.base.join(path),
                None => self.base.clone(),
            };
            sites.push(Site { location, notes, from_base: folder.into(), to_base: String::new() });
        }
        Ok(sites)
    }

    /// The paths from a site of the files below it.
    pub fn paths_below(&self, site: &Site) -> Vec<String> {
        let from = (Bound::Included(site.from_base.as_str()), Bound::Unbounded);
        let paths = self.files.range::<str, _>(from).map(|(path, _)| path);
        let paths = paths.map_while(|path| path.strip_prefix(&site.from_base));
        paths.map(|path| format!("{}{path}", site.to_base)).collect()
    }

    pub fn file(&self, site: &Site, path: &str) -> Option<&File> {
        self.files.get(&site.path_from_base(path)?)
    }

    pub fn remove(&mut self, site: &Site, path: &str) -> Option<File> {
        self.files.remove(&site.path_from_base(path)?)
    }

    /// Whether the input asks for a file that is not there.
    pub fn lacks(&self, site: &Site, path: &str) -> bool {
        site.path_from_base(path).is_some_and(|path| {
            !self.files.contains_key(&path)
                && self.glob.as_ref().is_none_or(|glob| glob.matches(&path))
        })
    }

    /// Lists a file that is not there, so that the job reports it as skipped.
    pub fn add_missing(&mut self, site: &Site, path: &str, size: u64) {
        if let Some(path) = site.path_from_base(path) {
            let file = File::known(self.base.join(&path), size, String::new());
            self.files.insert(path, file);
        }
    }
}

impl Site {
    pub fn has(&self, note: &str) -> bool {
        self.notes.iter().any(|own| own == note)
    }

    /// `None` if a path from here leads beside the base.
    fn path_from_base(&self, path: &str) -> Option<String> {
        Some(format!("{}{}", self.from_base, path.strip_prefix(&self.to_base)?))
    }
}
