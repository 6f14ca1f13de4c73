//! The files below a folder, or matching a glob.

use std::fs;
use std::os::unix::fs::MetadataExt;

use glob::{MatchOptions, Pattern};

use super::{File, Location};
use crate::error::{At, Error, Result};

impl Location {
    /// Every file below this folder, with its path from here. Names that start with a dot are
    /// passed over.
    pub fn walk(&self) -> Result<Vec<(String, File)>> {
        self.walk_where(&|_| true)
    }

    fn walk_where(&self, is_wanted: &dyn Fn(&str) -> bool) -> Result<Vec<(String, File)>> {
        let mut files = Vec::new();
        let Some(object) = self.object() else {
            return self.walk_into("", is_wanted, &mut Vec::new(), &mut files).map(|()| files);
        };
        for listed in object.walk().at(self)? {
            let path =
                listed.key.strip_prefix(&object.key).unwrap_or_default().trim_start_matches('/');
            if path.split('/').all(|name| !name.is_empty() && !name.starts_with('.')) {
                files.push((
                    path.to_owned(),
                    File::known(self.join(path), listed.size, listed.version),
                ));
            }
        }
        Ok(files)
    }

    fn walk_into(
        &self,
        relative: &str,
        is_wanted: &dyn Fn(&str) -> bool,
        ancestors: &mut Vec<(u64, u64)>,
        files: &mut Vec<(String, File)>,
    ) -> Result<()> {
        for name in self.names()?.into_iter().filter(|name| !name.starts_with('.')) {
            let (child, relative) = (self.join(&name), format!("{relative}{name}"));
            if !is_wanted(&relative) {
                continue;
            }
            // A broken link is listed, so that reading it fails by name.
            let metadata =
                fs::metadata(child.path()).or_else(|_| fs::symlink_metadata(child.path()));
            let metadata = metadata.at(&child)?;
            let identity = (metadata.dev(), metadata.ino());
            if metadata.is_file() || metadata.is_symlink() {
                files.push((relative, File::local(child, &metadata)));
            } else if metadata.is_dir() && !ancestors.contains(&identity) {
                ancestors.push(identity);
                child.walk_into(&format!("{relative}/"), is_wanted, ancestors, files)?;
                ancestors.pop();
            }
        }
        Ok(())
    }

    /// If this is a glob: the folder before its first wildcard, and the pattern from there.
    pub fn as_glob(&self) -> Option<(Self, &str)> {
        let text = self.object().map_or(self.as_str(), |object| &object.key);
        let start = text[..text.find(['*', '?', '['])?].rfind('/').map_or(0, |slash| slash + 1);
        let pattern = text[start..].trim_end_matches('/');
        Some((pattern.split('/').fold(self.clone(), |location, _| location.parent()), pattern))
    }

    /// The files below this folder that match, or lie in a folder that matches.
    pub fn glob(&self, pattern: &str) -> Result<Vec<(String, File)>> {
        let bad = |error: glob::PatternError| {
            Error::argument(format!("{}: {}", self.join(pattern), error.msg))
        };
        let matcher = Pattern::new(pattern).map_err(bad)?;
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        let matches = |path: &str| matcher.matches_with(path, options);
        let names =
            pattern.split('/').map(Pattern::new).collect::<Result<Vec<_>, _>>().map_err(bad)?;
        // Without `**`, each name of a path has its own pattern, so most folders need no look.
        let may_match = |path: &str| {
            let pairs = names.iter().zip(path.split('/'));
            pairs
                .take_while(|(pattern, _)| pattern.as_str() != "**")
                .all(|(pattern, name)| pattern.matches(name))
        };
        let mut files = self.walk_where(&may_match)?;
        files.retain(|(path, _)| {
            matches(path) || path.match_indices('/').any(|(at, _)| matches(&path[..at]))
        });
        Ok(files)
    }
}
