//! Finds a tokenizer's files: in a folder, on the hub, or beside a given file.

use bytes::Bytes;
use serde_json::Value;

use crate::error::{Error, ErrorKind, Result, quoted};
use crate::runtime::Context;
use crate::storage::hub::ModelRepo;
use crate::storage::{Found, Location};

/// In order of preference.
const MODEL_NAMES: [&str; 3] = ["tokenizer.model", "spiece.model", "tokenizer.json"];
const CONFIG_NAMES: [&str; 3] = ["tokenizer_config.json", "special_tokens_map.json", "config.json"];

pub(super) struct Files {
    /// Names the model file in errors.
    pub path: String,
    pub model: Bytes,
    /// The configuration files that may name BOS and EOS.
    pub configs: Vec<Value>,
}

pub(super) fn locate(uri: &str, context: &Context) -> Result<Files> {
    let _watch = context.watch();
    if let Some(name) = uri.strip_prefix("hf://") {
        let repo = ModelRepo::open(name, context)?;
        return among(uri, &MODEL_NAMES, |name| repo.read(name));
    }
    let location = Location::parse(uri, context)?;
    let read_in = |folder: &Location, name: &str| folder.join(name).read_if_present();
    match location.find()? {
        Found::File(_) if MODEL_NAMES.contains(&location.name()) => {
            let folder = location.parent();
            among(&folder.to_string(), &[location.name()], |name| read_in(&folder, name))
        }
        // Under another name it is not the file that its neighbours describe.
        Found::File(file) => {
            Ok(Files { path: location.to_string(), model: file.read_all()?, configs: Vec::new() })
        }
        Found::Folder => {
            let names = location.names()?;
            let other_models: Vec<&str> =
                names.iter().map(String::as_str).filter(|name| name.ends_with(".model")).collect();
            let lone_model = if other_models.len() == 1 { &other_models[..] } else { &[] };
            among(location.as_str(), &[&MODEL_NAMES[..], lone_model].concat(), |name| {
                read_in(&location, name)
            })
        }
        Found::Nothing => Err(Error::new(
            ErrorKind::NotFound,
            format!(
                "tokenizer {location}: no such file or folder (a model on the hub is hf://owner/name)"
            ),
        )),
    }
}

fn among(
    folder: &str,
    names: &[&str],
    read: impl Fn(&str) -> Result<Option<Bytes>>,
) -> Result<Files> {
    let path = |name: &str| format!("{}/{name}", folder.trim_end_matches('/'));
    for name in names {
        let Some(model) = read(name)? else { continue };
        let mut configs = Vec::new();
        for name in CONFIG_NAMES {
            if let Some(bytes) = read(name)? {
                let config = serde_json::from_slice(super::without_bom(&bytes));
                configs
                    .push(config.map_err(|error| Error::data(format!("{}: {error}", path(name))))?);
            }
        }
        return Ok(Files { path: path(name), model, configs });
    }
    Err(Error::new(
        ErrorKind::NotFound,
        format!("tokenizer {folder}: found none of {}", quoted(names)),
    ))
}
