//! The files below a folder, or matching a glob.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::{fs, io};

use glob::{MatchOptions, Pattern};

use super::file::File;
use super::location::{Location, unless_missing};
use crate::error::{At, Error, Result};

/// What lies below a folder, by paths from there.
#[derive(Default)]
pub(crate) struct Listing {
    /// Names that start with a dot are passed over.
    pub files: Vec<(String, File)>,
    /// The files and folders that the caller looks out for, wanted or not.
    pub noticed: BTreeSet<String>,
}

pub(crate) struct Glob {
    whole: Pattern,
    /// One for each name of a path.
    names: Vec<Pattern>,
}

struct Walk<'a> {
    /// Whether a path is worth a look.
    is_wanted: &'a dyn Fn(&str) -> bool,
    is_noticed: fn(&str) -> bool,
    /// The device and inode of each folder on the way here, since links can form a loop.
    ancestors: Vec<(u64, u64)>,
    listing: Listing,
}

impl Location {
    /// Every file below this folder, with its path from here. Names that start with a dot are
    /// passed over.
    pub fn walk(&self) -> Result<Vec<(String, File)>> {
        Ok(self.list(|_| false)?.files)
    }

    /// As [`Self::walk`], and looks out for some names on the way.
    pub fn list(&self, is_noticed: fn(&str) -> bool) -> Result<Listing> {
        self.list_where(&|_| true, is_noticed)
    }

    /// As [`Self::list`], with only the files that match.
    pub fn list_matches(&self, glob: &Glob, is_noticed: fn(&str) -> bool) -> Result<Listing> {
        let mut listing = self.list_where(&|path| glob.may_lead_to_match(path), is_noticed)?;
        listing.files.retain(|(path, _)| glob.matches(path));
        Ok(listing)
    }

    fn list_where(
        &self,
        is_wanted: &dyn Fn(&str) -> bool,
        is_noticed: fn(&str) -> bool,
    ) -> Result<Listing> {
        let Some(object) = self.object() else {
            let listing = Listing::default();
            let mut walk = Walk { is_wanted, is_noticed, ancestors: Vec::new(), listing };
            walk.visit(self, "")?;
            return Ok(walk.listing);
        };
        let mut listing = Listing::default();
        'objects: for listed in object.walk().at(self)? {
            let path =
                listed.key.strip_prefix(&object.key).unwrap_or_default().trim_start_matches('/');
            let mut start = 0;
            for name in path.split('/') {
                if is_noticed(name) {
                    listing.noticed.insert(path[..start + name.len()].into());
                }
                if name.is_empty() || name.starts_with('.') {
                    continue 'objects;
                }
                start += name.len() + 1;
            }
            let file = File::known(self.join(path), listed.size, listed.version);
            listing.files.push((path.into(), file));
        }
        Ok(listing)
    }

    pub fn remove_folder(&self) -> Result<()> {
        if !self.is_remote() {
            return unless_missing(fs::remove_dir_all(self.path())).at(self).map(drop);
        }
        for (_, file) in self.walk()? {
            file.location.remove_file()?;
        }
        self.remove_if_empty();
        Ok(())
    }

    /// If this is a glob: the folder before its first wildcard, and the pattern from there.
    pub fn as_glob(&self) -> Option<(Self, &str)> {
        let text = self.object().map_or(self.as_str(), |object| &object.key);
        let wildcard = text.find(['*', '?', '['])?;
        let start = text[..wildcard].rfind('/').map_or(0, |slash| slash + 1);
        let pattern = text[start..].trim_end_matches('/');
        let mut folder = self.clone();
        for _ in pattern.split('/') {
            folder = folder.parent();
        }
        Some((folder, pattern))
    }
}

impl Walk<'_> {
    /// `start` is the local folder's path, with a slash at its end.
    fn visit(&mut self, folder: &Location, start: &str) -> Result<()> {
        for name in folder.names()? {
            let path = format!("{start}{name}");
            if (self.is_noticed)(&name) {
                self.listing.noticed.insert(path.clone());
            }
            if name.starts_with('.') || !(self.is_wanted)(&path) {
                continue;
            }
            let child = folder.join(&name);
            // A broken link is listed, so that reading it fails by name.
            let metadata =
                fs::metadata(child.path()).or_else(|_| fs::symlink_metadata(child.path()));
            let metadata = match metadata {
                // Another task of the job has just removed it.
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                other => other.at(&child)?,
            };
            let identity = (metadata.dev(), metadata.ino());
            if metadata.is_file() || metadata.is_symlink() {
                self.listing.files.push((path, File::local(child, &metadata)));
            } else if metadata.is_dir() && !self.ancestors.contains(&identity) {
                self.ancestors.push(identity);
                self.visit(&child, &format!("{path}/"))?;
                self.ancestors.pop();
            }
        }
        Ok(())
    }
}

impl Glob {
    pub fn new(pattern: &str) -> Result<Self> {
        let parse = |text| Pattern::new(text).map_err(|error| Error::argument(error.msg));
        Ok(Self {
            whole: parse(pattern)?,
            names: pattern.split('/').map(parse).collect::<Result<_>>()?,
        })
    }

    /// Whether a file matches, or lies in a folder that does.
    pub fn matches(&self, path: &str) -> bool {
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        let folders = path.match_indices('/').map(|(at, _)| &path[..at]);
        std::iter::once(path).chain(folders).any(|path| self.whole.matches_with(path, options))
    }

    /// Without `**`, each name of a path has its own pattern, so most folders need no look.
    fn may_lead_to_match(&self, path: &str) -> bool {
        let pairs = self.names.iter().zip(path.split('/'));
        pairs
            .take_while(|(pattern, _)| pattern.as_str() != "**")
            .all(|(pattern, name)| pattern.matches(name))
    }
}
