//! Finds a model's chat template and the variables that it gets, as transformers does.

use chrono::NaiveDate;
use minijinja::Value;
use serde_json::Value as Json;

use super::values::{from_json, none};
use crate::error::{At, Error, ErrorKind, Result};
use crate::runtime::Context;
use crate::storage::{File, Location};
use crate::tokenize::{Role, Tokenizer};

/// The date of a template that prints one, unless `template_args` has `date`.
pub(super) const DEFAULT_DATE: NaiveDate = NaiveDate::from_ymd_opt(2025, 1, 1).unwrap();
const TOKEN_ROLES: [&str; 7] =
    ["bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token"];

pub(super) struct Source {
    /// Names it in errors.
    pub place: String,
    pub default: String,
    /// Some models have another for conversations with tools.
    pub for_tools: Option<String>,
}

impl Source {
    /// The template in the file `given`, or else the tokenizer's own.
    pub fn find(given: Option<&str>, tokenizer: &Tokenizer, context: &Context) -> Result<Self> {
        let Some(uri) = given else { return Self::of_tokenizer(tokenizer, context) };
        if uri.contains("{{") || uri.contains("{%") {
            return Err(Error::argument(
                "option chat_template takes the path of a file, not the template's own text",
            ));
        }
        let location = Location::parse(uri, context).at("option chat_template")?;
        let place = format!("option chat_template: {location}");
        let Some(file) = File::input(&location, context).at("option chat_template")? else {
            return Err(Error::new(ErrorKind::NotFound, format!("{place}: no such file")));
        };
        let text = text_of(&file.read_small().at("option chat_template")?).at(&place)?;
        match serde_json::from_str::<Json>(&text) {
            Ok(settings) => Self::of_settings(&place, &settings)
                .ok_or_else(|| Error::data(format!("{place}: it has no key \"chat_template\""))),
            Err(_) => Ok(Self { place, default: text, for_tools: None }),
        }
    }

    fn of_tokenizer(tokenizer: &Tokenizer, context: &Context) -> Result<Self> {
        let place = format!("tokenizer {}", tokenizer.uri());
        let read = |name: &str| {
            let content = tokenizer.file_beside(name, context)?;
            content.map(|content| text_of(&content).at(format_args!("{place}: {name}"))).transpose()
        };
        if let Some(default) = read("chat_template.jinja")? {
            let for_tools = read("additional_chat_templates/tool_use.jinja")?;
            return Ok(Self { place, default, for_tools });
        }
        if let Some(source) = Self::of_settings(&place, tokenizer.settings()) {
            return Ok(source);
        }
        // Where a model that also takes images keeps it.
        let settings =
            read("chat_template.json")?.and_then(|text| serde_json::from_str(&text).ok());
        settings.and_then(|settings| Self::of_settings(&place, &settings)).ok_or_else(|| {
            Error::argument(format!(
                "{place} has no chat template, as is usual for a base model (name a Jinja file with chat_template)"
            ))
        })
    }

    /// `chat_template` is one template, or a list of named ones.
    fn of_settings(place: &str, settings: &Json) -> Option<Self> {
        let entry = &settings["chat_template"];
        let named = |name: &str| {
            let own = entry.as_array()?.iter().find(|own| own["name"] == name)?;
            own["template"].as_str().map(plain_lines)
        };
        let default = entry.as_str().map(plain_lines).or_else(|| named("default"))?;
        Some(Self { place: place.into(), default, for_tools: named("tool_use") })
    }

    pub fn texts(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.default).chain(&self.for_tools)
    }
}

fn text_of(content: &[u8]) -> Result<String> {
    let text = str::from_utf8(content).map_err(|_| Error::data("not UTF-8 (convert the file)"))?;
    Ok(plain_lines(text.trim_start_matches('\u{FEFF}')))
}

/// Jinja reads every kind of line end as one.
fn plain_lines(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// `bos_token` and its like.
pub(super) fn token_variables(tokenizer: &Tokenizer) -> Result<Vec<(String, Value)>> {
    let settings = tokenizer.settings();
    let mut variables = Vec::new();
    // A tokenizer's file without its folder still has a first and a last token.
    for (name, role) in [("bos_token", Role::Bos), ("eos_token", Role::Eos)] {
        if let Some(id) = tokenizer.own_token(role).filter(|_| settings.get(name).is_none()) {
            variables.push((name.to_owned(), tokenizer.decode_ids(&[id])?.into()));
        }
    }
    let keys = settings.as_object().into_iter().flat_map(|settings| settings.keys());
    for name in TOKEN_ROLES.into_iter().chain(keys.map(String::as_str)) {
        let text = tokenizer.named_token(name).filter(|_| name.ends_with("_token"));
        variables.extend(text.map(|text| (name.to_owned(), text.into())));
    }
    for key in ["extra_special_tokens", "model_specific_special_tokens"] {
        for (name, text) in settings[key].as_object().into_iter().flatten() {
            variables.extend(text.as_str().map(|text| (name.clone(), text.into())));
        }
    }
    Ok(variables)
}

/// The items of `template_args`. A value is JSON, one of Python's three constants, or text.
pub(super) fn arguments(items: &[String]) -> Result<Vec<(String, Value)>> {
    let mut arguments: Vec<(String, Value)> = Vec::new();
    for item in items {
        let refuse = |problem| Error::argument(format!("option template_args: {item:?} {problem}"));
        let (name, text) = item.split_once('=').ok_or_else(|| refuse("is not name=value"))?;
        let name = name.trim();
        if name.is_empty() || !name.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
        {
            return Err(refuse("does not start with a variable's name"));
        }
        if ["messages", "add_generation_prompt"].contains(&name) {
            return Err(refuse("names a variable that only stook sets"));
        }
        if arguments.iter().any(|(known, _)| known == name) {
            return Err(refuse("names a variable a second time"));
        }
        let value = match text {
            "True" => true.into(),
            "False" => false.into(),
            "None" => none(),
            _ if text.starts_with(['[', '{']) => {
                from_json(text).map_err(|_| refuse("is not JSON (put a text in double quotes)"))?
            }
            _ => from_json(text).unwrap_or_else(|_| text.into()),
        };
        arguments.push((name.into(), value));
    }
    arguments.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(arguments)
}

pub(super) fn date_among(arguments: &[(String, Value)]) -> Result<Option<NaiveDate>> {
    let parse = |(_, date): &(String, Value)| {
        date.to_string().parse().map_err(|_| {
            Error::argument(format!("option template_args: date is {date}, not like 2025-01-31"))
        })
    };
    arguments.iter().find(|(name, _)| name == "date").map(parse).transpose()
}
