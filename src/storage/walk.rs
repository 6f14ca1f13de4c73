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
        let mut files = Vec::new();
        self.walk_into("", &|_| true, &mut Vec::new(), &mut files)?;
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
                files.push((relative, File::new(child, &metadata)));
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
        let text = self.as_str();
        let folder_len =
            text[..text.find(['*', '?', '['])?].rfind('/').map_or(0, |slash| slash + 1);
        let folder = Self::parse(if folder_len == 0 { "." } else { &text[..folder_len] }).ok()?;
        Some((folder, text[folder_len..].trim_end_matches('/')))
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
        let mut files = Vec::new();
        self.walk_into("", &may_match, &mut Vec::new(), &mut files)?;
        files.retain(|(path, _)| {
            matches(path) || path.match_indices('/').any(|(at, _)| matches(&path[..at]))
        });
        Ok(files)
    }
}
