//! Which of a repository's files make a split.

use std::collections::BTreeSet;

use super::card::{Split, Subset};
use super::patterns::{Pattern, file_name, has_wildcard};
use crate::error::{Error, ErrorKind, Result, quoted};

/// Without a card, one of these words in a path names its split.
const KEYWORDS: [(&str, &[&str]); 3] = [
    ("train", &["train", "training"]),
    ("validation", &["validation", "valid", "dev", "val"]),
    ("test", &["test", "testing", "eval", "evaluation"]),
];

/// What follows the split's name in `data/train-00000-of-00009.parquet`.
const SHARD_ENDING: &str = "-[0-9][0-9][0-9][0-9][0-9]-of-[0-9][0-9][0-9][0-9][0-9]*.*";

pub(super) fn members<'a>(
    subset: &Subset,
    paths: &[&'a str],
    split: &str,
) -> Result<BTreeSet<&'a str>> {
    match subset.splits.is_empty() {
        true => by_name(&subset.folder, paths, split),
        false => declared(&subset.splits, &subset.folder, paths, split),
    }
}

/// The paths of a split that the card declares. Its patterns are relative to `folder`.
fn declared<'a>(
    splits: &[Split],
    folder: &str,
    paths: &[&'a str],
    wanted: &str,
) -> Result<BTreeSet<&'a str>> {
    let Some(split) = splits.iter().find(|split| split.name == wanted) else {
        return Err(no_split(wanted, splits.iter().map(|split| split.name.as_str()).collect()));
    };
    let mut chosen = BTreeSet::new();
    for text in &split.patterns {
        let matched = matching(folder, text, paths)?;
        if matched.is_empty() && !has_wildcard(text) {
            let message = format!("the card names the file {text:?}, which is not there");
            return Err(Error::new(ErrorKind::NotFound, message));
        }
        chosen.extend(matched);
    }
    if chosen.is_empty() {
        let patterns = quoted(&split.patterns);
        let message = format!("no file matches {patterns}, the card's split {wanted:?}");
        return Err(Error::new(ErrorKind::NotFound, message));
    }
    Ok(chosen)
}

/// The paths of a split, by the first rule that any file fits: the name of a shard, a word in a folder's
/// name, a word in a file's name. If none does, all files are `train`.
fn by_name<'a>(folder: &str, paths: &[&'a str], wanted: &str) -> Result<BTreeSet<&'a str>> {
    let all = matching(folder, "**", paths)?;
    if all.is_empty() {
        let problem = match folder {
            "" => "no files found".into(),
            _ => format!("no subset or folder {folder:?}"),
        };
        return Err(Error::new(ErrorKind::NotFound, problem));
    }
    let shards = matching(folder, &format!("data/*{SHARD_ENDING}"), paths)?;
    let mut members: Vec<(&str, &str)> =
        shards.into_iter().filter_map(|path| Some((split_of_shard(path)?, path))).collect();
    if members.is_empty() {
        members =
            by_keyword(&all, |path| path[folder.len()..].rsplit_once('/').map_or("", |s| s.0));
    }
    if members.is_empty() {
        members = by_keyword(&all, without_last_word);
    }
    if members.is_empty() {
        members = all.into_iter().map(|path| ("train", path)).collect();
    }
    let of_wanted = members.iter().filter(|(split, _)| *split == wanted);
    let chosen: BTreeSet<&str> = of_wanted.map(|(_, path)| *path).collect();
    if chosen.is_empty() {
        return Err(no_split(wanted, members.iter().map(|(split, _)| *split).collect()));
    }
    Ok(chosen)
}

fn matching<'a>(folder: &str, text: &str, paths: &[&'a str]) -> Result<Vec<&'a str>> {
    let pattern = Pattern::new(folder, text)?;
    Ok(paths.iter().copied().filter(|path| pattern.matches(path)).collect())
}

fn split_of_shard(path: &str) -> Option<&str> {
    let (numbered, _) = file_name(path).split_once("-of-")?;
    Some(numbered.rsplit_once('-')?.0)
}

/// Each split with each path that has one of its words in the part that counts.
fn by_keyword<'a>(paths: &[&'a str], part: impl Fn(&str) -> &str) -> Vec<(&'a str, &'a str)> {
    let mut members = Vec::new();
    for path in paths {
        for (split, keywords) in KEYWORDS {
            if part(path).split(separates_words).any(|word| keywords.contains(&word)) {
                members.push((split, *path));
            }
        }
    }
    members
}

/// In a file's name, a keyword counts only if a separator follows it.
fn without_last_word(path: &str) -> &str {
    file_name(path).trim_end_matches(|c| !separates_words(c))
}

fn separates_words(c: char) -> bool {
    "-._ /".contains(c) || c.is_ascii_digit()
}

fn no_split(wanted: &str, splits: BTreeSet<&str>) -> Error {
    let message = format!("no split {wanted:?}; it has {} (choose one with split)", quoted(splits));
    Error::new(ErrorKind::NotFound, message)
}
