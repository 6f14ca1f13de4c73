//! Which of a tokenizer's tokens begin and end a document.

use super::config::Config;
use super::model::Model;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Bos,
    Eos,
}

impl Role {
    pub(super) fn option(self) -> &'static str {
        if self == Self::Bos { "bos" } else { "eos" }
    }

    /// Taken where the tokenizer's files name none.
    pub(super) fn usual(self) -> &'static [&'static str] {
        match self {
            Self::Bos => &["<s>", "<|begin_of_text|>", "<|endoftext|>"],
            Self::Eos => &["<|endoftext|>", "</s>", "<|end_of_text|>"],
        }
    }

    /// The token that the configuration files name, else `own`, else a usual one.
    pub(super) fn find(self, model: &dyn Model, config: &Config, own: Option<u32>) -> Option<u32> {
        let key = format!("{}_token", self.option());
        let by_text = config.named_token(&key).and_then(|text| model.token_id(text));
        let by_id = config.token_id(&format!("{key}_id")).filter(|&id| id < model.size());
        let usual = || self.usual().iter().find_map(|text| model.token_id(text));
        by_text.or(own).or(by_id).or_else(usual)
    }
}
