//! Which of a repository's files make a subset's split.

use glob::{MatchOptions, Pattern};
use serde_json::Value;

use crate::error::{Error, ErrorKind, Result, quoted};

/// Without a card, one of these words in a path names its split.
const KEYWORDS: [(&str, &[&str]); 3] = [
    ("train", &["train", "training"]),
    ("validation", &["validation", "valid", "dev", "val"]),
    ("test", &["test", "testing", "eval", "evaluation"]),
];

/// For each path, whether it belongs.
pub(super) fn choose(
    card: &Value,
    paths: &[&str],
    subset: Option<&str>,
    split: &str,
) -> Result<Vec<bool>> {
    let config = config(items(&card["configs"]), subset)?;
    let folder = config
        .map_or(subset, |config| config["data_dir"].as_str())
        .unwrap_or_default()
        .trim_matches('/');
    let inside = |path| {
        if folder.is_empty() {
            Some(path)
        } else {
            str::strip_prefix(path, folder)?.strip_prefix('/')
        }
    };
    let paths: Vec<Option<&str>> = paths.iter().map(|path| inside(path)).collect();
    if paths.iter().all(Option::is_none) && !folder.is_empty() {
        return Err(Error::new(ErrorKind::NotFound, format!("no subset or folder {folder:?}")));
    }
    let declared = config.map_or(&[][..], |config| items(&config["data_files"]));
    let (chosen, mut splits) =
        if declared.is_empty() { by_name(&paths, split) } else { by_card(declared, &paths, split) };
    splits.sort_unstable();
    splits.dedup();
    match splits.contains(&split) {
        true => Ok(chosen),
        false => Err(Error::new(
            ErrorKind::NotFound,
            format!("no split {split:?}; it has {} (choose one with split)", quoted(splits)),
        )),
    }
}

/// A card may give one item where a list is meant.
fn items(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        one => std::slice::from_ref(one),
    }
}

fn config<'a>(configs: &'a [Value], subset: Option<&str>) -> Result<Option<&'a Value>> {
    let name = |config: &'a Value| config["config_name"].as_str().unwrap_or("default");
    let named = |wanted: &str| configs.iter().find(|config| name(config) == wanted);
    let found = match (configs, subset) {
        ([], _) => return Ok(None),
        (_, Some(subset)) => named(subset),
        ([only], None) => Some(only),
        _ => configs.iter().find(|config| config["default"] == true).or_else(|| named("default")),
    };
    found.map(Some).ok_or_else(|| {
        let problem =
            subset.map_or("no default subset".into(), |subset| format!("no subset {subset:?}"));
        Error::argument(format!(
            "{problem}; it has {} (choose one with subset)",
            quoted(configs.iter().map(name))
        ))
    })
}

fn by_card<'a>(
    declared: &'a [Value],
    paths: &[Option<&str>],
    split: &str,
) -> (Vec<bool>, Vec<&'a str>) {
    let split_of = |entry: &'a Value| entry["split"].as_str().unwrap_or("train");
    let globs = declared.iter().filter(|entry| split_of(entry) == split);
    let globs = globs
        .flat_map(|entry| items(if entry.is_object() { &entry["path"] } else { entry }))
        .filter_map(Value::as_str);
    let globs: Vec<Pattern> =
        globs.filter_map(|glob| Pattern::new(glob.trim_start_matches("./")).ok()).collect();
    let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
    let matches = |path: &str| globs.iter().any(|glob| glob.matches_with(path, options));
    (
        paths.iter().map(|path| path.is_some_and(matches)).collect(),
        declared.iter().map(split_of).collect(),
    )
}

/// The first of these that any file fits decides: `data/{split}-00000-of-00009.*`, a word in a
/// folder's name, a word in a file's name. If none does, all files are `train`.
fn by_name<'a>(paths: &[Option<&'a str>], split: &str) -> (Vec<bool>, Vec<&'a str>) {
    fn keyword(text: &str) -> Option<&'static str> {
        let has = |words: &[&str]| {
            text.split(|c: char| "-._ /".contains(c) || c.is_ascii_digit())
                .any(|word| words.contains(&word))
        };
        KEYWORDS.iter().find(|(_, words)| has(words)).map(|(split, _)| *split)
    }
    let rules: [fn(&str) -> Option<&str>; 4] = [
        |path| {
            let (start, _) = path
                .strip_prefix("data/")
                .filter(|name| !name.contains('/'))?
                .split_once("-of-")?;
            start
                .rsplit_once('-')
                .filter(|(_, number)| number.parse::<u32>().is_ok())
                .map(|found| found.0)
        },
        |path| keyword(path.rsplit_once('/')?.0),
        |path| keyword(path.rsplit('/').next()?),
        |_| Some("train"),
    ];
    let splits =
        rules.iter().map(|rule| paths.iter().map(|path| path.and_then(rule)).collect::<Vec<_>>());
    let splits =
        splits.into_iter().find(|splits| splits.iter().any(Option::is_some)).unwrap_or_default();
    (splits.iter().map(|own| *own == Some(split)).collect(), splits.into_iter().flatten().collect())
}
