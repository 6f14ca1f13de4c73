//! A pattern for a dataset's files, matched as the `datasets` library matches it.

use glob::MatchOptions;

use crate::error::{Error, Result};

/// These describe a dataset. Only a pattern that spells the name matches one.
const DESCRIPTIONS: [&str; 6] = [
    "README.md",
    "config.json",
    "dataset_dict.json",
    "dataset_info.json",
    "dataset_infos.json",
    "dummy_data.zip",
];

pub(super) struct Pattern(glob::Pattern);

impl Pattern {
    /// `text` is relative to `folder`.
    pub fn new(folder: &str, text: &str) -> Result<Self> {
        let whole = tidy(&format!("{}/{text}", glob::Pattern::escape(folder)));
        glob::Pattern::new(&whole).map(Self).map_err(|error| {
            let cure = "name the files with a path after the dataset's name";
            Error::data(format!("the card's pattern {text:?} is wrong: {} ({cure})", error.msg))
        })
    }

    pub fn matches(&self, path: &str) -> bool {
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        let pattern = self.0.as_str();
        let name = file_name(path);
        self.0.matches_with(path, options)
            && (!DESCRIPTIONS.contains(&name) || name == file_name(pattern))
            && hidden_names(path) == hidden_names(pattern)
    }
}

/// Without `./` and spare slashes.
pub(super) fn tidy(path: &str) -> String {
    let names: Vec<&str> = path.split('/').filter(|name| !["", "."].contains(name)).collect();
    names.join("/")
}

pub(super) fn has_wildcard(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

pub(super) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

/// Counts the names that no wildcard stands for: those after a dot, and folders such as `__pycache__`.
fn hidden_names(path: &str) -> usize {
    let dotted = path.split('/').filter(|name| name.starts_with('.'));
    let special_folders = path.rsplit('/').skip(1).filter(|name| name.starts_with("__"));
    dotted.count() + special_folders.count()
}
