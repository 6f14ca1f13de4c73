//! What a dataset's card says about one subset.

use serde_json::Value;

use super::patterns::tidy;
use crate::error::{Error, Result, quoted};

/// Settings that change which rows `datasets` reads, and that have no effect here.
const UNAPPLIED: [&str; 12] = [
    "column_names",
    "columns",
    "comment",
    "encoding",
    "escapechar",
    "filters",
    "header",
    "names",
    "quotechar",
    "quoting",
    "sample_by",
    "skiprows",
];

#[derive(Default)]
pub(super) struct Subset {
    /// Where its files are, without a slash at either end.
    pub folder: String,
    /// Empty if the card leaves them to the files' names.
    pub splits: Vec<Split>,
    pub dialect: Dialect,
    pub unapplied: Vec<&'static str>,
}

/// A split's name, and the patterns of its files.
pub(super) struct Split {
    pub name: String,
    pub patterns: Vec<String>,
}

/// How the card says that its files are to be read.
#[derive(Default)]
pub(crate) struct Dialect {
    pub field: Option<String>,
    pub delimiter: Option<u8>,
}

impl Subset {
    /// Without a name, the default one. If the card has no subsets, the name is a folder's.
    pub fn find(card: &Value, name: Option<&str>) -> Result<Self> {
        let configs = items(&card["configs"]);
        let named = |wanted: &str| configs.iter().find(|config| name_of(config) == wanted);
        let marked = configs.iter().find(|config| config["default"] == true);
        let found = match (configs, name) {
            ([], _) => {
                return Ok(Self { folder: tidy(name.unwrap_or_default()), ..Self::default() });
            }
            (_, Some(name)) => named(name),
            ([only], None) => Some(only),
            _ => marked.or_else(|| named("default")),
        };
        let Some(config) = found else {
            let problem =
                name.map_or("no default subset".into(), |name| format!("no subset {name:?}"));
            let names = quoted(configs.iter().map(name_of));
            return Err(Error::argument(format!(
                "{problem}; it has {names} (choose one with subset)"
            )));
        };
        Ok(Self {
            folder: tidy(&word(&config["data_dir"]).unwrap_or_default()),
            splits: splits(config),
            dialect: Dialect { field: word(&config["field"]), delimiter: delimiter(config) },
            unapplied: UNAPPLIED.into_iter().filter(|name| config.get(name).is_some()).collect(),
        })
    }
}

fn name_of(config: &Value) -> String {
    word(&config["config_name"]).unwrap_or_else(|| "default".into())
}

fn splits(config: &Value) -> Vec<Split> {
    let mut splits: Vec<Split> = Vec::new();
    for entry in items(&config["data_files"]) {
        let name = word(&entry["split"]).unwrap_or_else(|| "train".into());
        let paths = if entry.is_object() { &entry["path"] } else { entry };
        let patterns = items(paths).iter().filter_map(word);
        match splits.iter_mut().find(|split| split.name == name) {
            Some(split) => split.patterns.extend(patterns),
            None => splits.push(Split { name, patterns: patterns.collect() }),
        }
    }
    splits
}

fn delimiter(config: &Value) -> Option<u8> {
    match config["delimiter"].as_str().or(config["sep"].as_str())?.as_bytes() {
        b"\\t" => Some(b'\t'),
        &[byte] if !b"\"\r\n".contains(&byte) => Some(byte),
        _ => None,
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

/// YAML makes a number of a name such as 2024.
fn word(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}
