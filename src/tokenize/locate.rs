//! Finds a tokenizer's files: in a folder, on the hub, or beside a given file.

use bytes::Bytes;

use super::config::Config;
use crate::error::{Error, ErrorKind, Result, quoted};
use crate::runtime::Context;
use crate::storage::hub::ModelRepo;
use crate::storage::{Found, Location};

const JSON_NAME: &str = "tokenizer.json";
const TIKTOKEN_NAME: &str = "tiktoken.model";
/// In order of preference.
const MODEL_NAMES: [&str; 5] =
    [JSON_NAME, "tokenizer.model", "spiece.model", TIKTOKEN_NAME, "tekken.json"];

pub(super) struct Files {
    /// Names the model file in errors.
    pub path: String,
    pub model: Bytes,
    /// A `.model` that was passed over for a `tokenizer.json`.
    pub sentencepiece: Option<Bytes>,
    pub config: Config,
    pub home: Home,
}

/// Where the files that describe a model are.
pub(super) enum Home {
    None,
    /// The URI of the folder, or of the model in it.
    Folder(String),
    /// `owner/name`, perhaps with a revision.
    Hub(String),
}

impl Home {
    pub fn read(&self, name: &str, context: &Context) -> Result<Option<Bytes>> {
        let _watch = context.watch();
        match self {
            Self::None => Ok(None),
            Self::Folder(uri) => {
                let location = Location::parse(uri, context)?;
                let is_file = matches!(location.find()?, Found::File(_));
                let folder = if is_file { location.parent() } else { location };
                folder.join(name).read_if_present()
            }
            Self::Hub(repo_name) => ModelRepo::open(repo_name, context)?.read(name),
        }
    }
}

pub(super) fn locate(uri: &str, context: &Context) -> Result<Files> {
    let _watch = context.watch();
    if let Some(name) = uri.strip_prefix("hf://") {
        return on_hub(name, context);
    }
    let location = Location::parse(uri, context)?;
    let read_in = |folder: &Location, name: &str| folder.join(name).read_if_present();
    let home = Home::Folder(uri.into());
    match location.find()? {
        Found::File(_) if MODEL_NAMES.contains(&location.name()) => {
            let folder = location.parent();
            among(&folder.to_string(), home, &[location.name()], |name| read_in(&folder, name))
        }
        // Under another name it is not the file that its neighbours describe.
        Found::File(file) => Ok(Files {
            path: location.to_string(),
            model: file.read_small()?,
            sentencepiece: None,
            config: Config::default(),
            home: Home::None,
        }),
        Found::Folder => {
            let listed = location.names()?;
            let lone = |suffix: &str| {
                let mut found = listed.iter().filter(|name| name.ends_with(suffix));
                found.next().filter(|_| found.next().is_none()).map(String::as_str)
            };
            let mut names = MODEL_NAMES.to_vec();
            let lone_names = [".model", ".tiktoken"].into_iter().filter_map(lone);
            let before_tekken = names.len() - 1;
            names.splice(before_tekken..before_tekken, lone_names);
            among(location.as_str(), home, &names, |name| read_in(&location, name))
        }
        Found::Nothing => Err(Error::new(
            ErrorKind::NotFound,
            format!(
                "tokenizer {location}: no such file or folder (a model on the hub is hf://owner/name)"
            ),
        )),
    }
}

/// `path` names a repository, and perhaps one of [`MODEL_NAMES`] in it.
fn on_hub(path: &str, context: &Context) -> Result<Files> {
    let (repo_name, names) = match path.rsplit_once('/') {
        Some((repo_name, file)) if MODEL_NAMES.contains(&file) => (repo_name, vec![file]),
        _ => (path, MODEL_NAMES.to_vec()),
    };
    let repo = ModelRepo::open(repo_name, context)?;
    among(&format!("hf://{repo_name}"), Home::Hub(repo_name.into()), &names, |name| repo.read(name))
}

fn among(
    folder: &str,
    home: Home,
    names: &[&str],
    read: impl Fn(&str) -> Result<Option<Bytes>>,
) -> Result<Files> {
    let folder = folder.trim_end_matches('/');
    let first_of = |names: &[&str]| -> Result<Option<(String, Bytes)>> {
        for name in names {
            if let Some(content) = read(name)? {
                return Ok(Some((name.to_string(), content)));
            }
        }
        Ok(None)
    };
    let Some((name, model)) = first_of(names)? else {
        let message = format!("tokenizer {folder}: found none of {}", quoted(names));
        return Err(Error::new(ErrorKind::NotFound, message));
    };
    let may_be_sentencepiece = |name: &&str| name.ends_with(".model") && *name != TIKTOKEN_NAME;
    let others: Vec<&str> = names.iter().copied().filter(may_be_sentencepiece).collect();
    let passed_over = if name == JSON_NAME { first_of(&others)? } else { None };
    Ok(Files {
        path: format!("{folder}/{name}"),
        model,
        sentencepiece: passed_over.map(|(_, content)| content),
        config: Config::read(folder, &read)?,
        home,
    })
}
