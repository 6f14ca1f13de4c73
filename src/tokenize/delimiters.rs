//! The tokens that stand before and after each document.

use serde::{Deserialize, Serialize};

use super::model::Id;
use super::role::Role;
use super::tokenizer::Tokenizer;
use crate::error::{Error, Result, quoted};
use crate::options::{Settings, parse_bool};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Delimiters {
    pub bos: Option<u32>,
    pub eos: Option<u32>,
}

impl Delimiters {
    /// Appends `[bos] ids [eos]`, and says whether `encode` gave any ids.
    #[inline]
    pub fn around<T: Id>(
        self,
        out: &mut Vec<T>,
        encode: impl FnOnce(&mut Vec<T>) -> Result<()>,
    ) -> Result<bool> {
        out.extend(self.bos.map(T::narrow));
        let start = out.len();
        encode(out)?;
        let has_ids = out.len() > start;
        out.extend(self.eos.map(T::narrow));
        Ok(has_ids)
    }
}

impl Tokenizer {
    pub(crate) fn own_token(&self, role: Role) -> Option<u32> {
        if role == Role::Bos { self.0.bos } else { self.0.eos }
    }

    /// Reads the option `bos` or `eos`. If it is not set, the token with the role `default` serves.
    pub(crate) fn delimiter(
        &self,
        settings: &Settings,
        role: Role,
        default: Option<Role>,
    ) -> Result<Option<u32>> {
        let option = role.option();
        let model = &*self.0.model;
        let own = |role: Role| {
            self.own_token(role).ok_or_else(|| {
                let name = role.option().to_uppercase();
                let usual = quoted(role.usual());
                Error::argument(format!(
                    "the tokenizer names no {name} token, and has none of {usual} (set {option} to a token's text or id, or to false)"
                ))
            })
        };
        let Some(value) = settings.text(option) else { return default.map(own).transpose() };
        if let Some(is_on) = parse_bool(value) {
            return is_on.then(|| own(default.unwrap_or(role))).transpose();
        }
        let id = match value.parse::<u64>() {
            Ok(id) => (id < model.size().into()).then_some(id as u32),
            Err(_) => self.token_id(value),
        };
        id.map(Some).ok_or_else(|| {
            Error::argument(format!(
                "option {option}: {value:?} is neither a token nor one of the {} ids",
                model.size()
            ))
        })
    }
}
