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

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::runtime::random::Random;

    const NAMES: [&str; 12] = [
        "data",
        "train",
        "test.csv",
        "dev-1.jsonl",
        "train-00000-of-00002.parquet",
        "-of-é-00000-of-00001.a",
        "日本",
        "a[1]",
        "*",
        ".hidden",
        "__cache__",
        "README.md",
    ];
    const PATTERNS: [&str; 10] = ["*", "**", "**", "***", "[", "[!a]*", "t?*", ".", "..", ""];

    fn path(random: &mut Random, names: &[&str]) -> String {
        Vec::from_iter((0..=random.below(3)).map(|_| random.pick(names))).join("/")
    }

    /// Mostly what a card has in that place, and now and then any other value.
    fn spoiled(random: &mut Random, usual: Value) -> Value {
        match random.below(20) {
            0 => Value::Null,
            1 => json!(-1.5),
            2 => json!(true),
            3 => json!([usual, [null]]),
            4 => json!({ "path": usual }),
            _ => usual,
        }
    }

    fn card(random: &mut Random) -> Value {
        let [name, folder, separator] = [["default", "en"], ["", "./日本/"], ["é", "\\t"]]
            .map(|words| json!(random.pick(&words)));
        let pattern = json!(path(random, &[&NAMES[..4], &PATTERNS].concat()));
        let files =
            json!([{ "split": spoiled(random, json!("train")), "path": spoiled(random, pattern) }]);
        let config = json!({
            "config_name": spoiled(random, name),
            "data_dir": spoiled(random, folder),
            "data_files": spoiled(random, files),
            "sep": spoiled(random, separator),
        });
        let configs = Vec::from_iter((0..random.below(3)).map(|_| spoiled(random, config.clone())));
        json!({ "configs": spoiled(random, json!(configs)) })
    }

    #[test]
    fn any_card_gives_an_error_or_files_of_its_own_folder() {
        let mut random = Random::new(1);
        let mut outcomes = [0; 3];
        for _ in 0..20_000 {
            let card = card(&mut random);
            let listed = Vec::from_iter((0..random.below(30)).map(|_| path(&mut random, &NAMES)));
            let paths = Vec::from_iter(listed.iter().map(String::as_str));
            let name = random.pick(&[None, None, Some("en"), Some("a[1]"), Some("*")]);
            let Ok(subset) = Subset::find(&card, name) else { continue };
            let Ok(chosen) = members(&subset, &paths, random.pick(&["train", "test"])) else {
                outcomes[0] += 1;
                continue;
            };
            let is_inside = |path: &&str| std::path::Path::new(path).starts_with(&subset.folder);
            assert!(!chosen.is_empty() && chosen.iter().all(is_inside), "{card} {chosen:?}");
            outcomes[1 + usize::from(subset.splits.is_empty())] += 1;
        }
        assert!(outcomes.iter().all(|&count| count > 100), "{outcomes:?}");
    }
}
