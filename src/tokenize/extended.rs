//! A model with the tokens that its folder adds.

use std::sync::Arc;

use foldhash::HashMap;

use super::added::Added;
use super::config::{Config, Wanted};
use super::model::{Model, Recipe};
use crate::error::Result;
use crate::runtime::Isa;

/// What becomes of a token of the model whose id the folder gives to another text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Placeholders {
    Renamed,
    /// The other text gets a new id.
    Kept,
}

struct Extended {
    base: Arc<dyn Model>,
    /// The model's own too.
    added: Vec<Added>,
    /// The texts that `base` does not know, by id.
    spellings: HashMap<u32, String>,
    size: u32,
}

/// `warn` is told where a file states another id than transformers would give.
pub(super) fn extend(
    base: Arc<dyn Model>,
    config: &Config,
    placeholders: Placeholders,
    warn: impl Fn(String),
) -> Arc<dyn Model> {
    let mut model = Extended {
        added: base.added().to_vec(),
        spellings: HashMap::default(),
        size: base.size(),
        base,
    };
    let mut places: HashMap<String, usize> =
        model.added.iter().enumerate().map(|(at, token)| (token.content.clone(), at)).collect();
    let mut first_moved = None;
    for Wanted { mut token, stated_id, overrides } in config.wanted_tokens() {
        if let Some(&at) = places.get(&token.content) {
            if overrides {
                model.added[at] = Added { id: model.added[at].id, ..token };
            }
            continue;
        }
        token.id = model.give_id(&token.content, stated_id, placeholders);
        if let Some(stated) = stated_id.filter(|&stated| stated != token.id) {
            first_moved.get_or_insert_with(|| {
                format!("the added token {:?} is listed as {stated}, but gets the id {}, as in transformers", token.content, token.id)
            });
        }
        places.insert(token.content.clone(), model.added.len());
        model.added.push(token);
    }
    if let Some(message) = first_moved {
        warn(message);
    }
    // A renamed token has lost its first name.
    let spellings = &model.spellings;
    model.added.retain(|token| spellings.get(&token.id).is_none_or(|text| *text == token.content));
    Arc::new(model)
}

impl Extended {
    fn give_id(&mut self, text: &str, stated: Option<u32>, placeholders: Placeholders) -> u32 {
        let is_stated_as_new = stated == Some(self.size);
        if !is_stated_as_new && let Some(id) = self.base.id_of(text) {
            return id;
        }
        let id = match stated {
            Some(id) if id < self.base.size() && placeholders == Placeholders::Renamed => id,
            _ => self.size,
        };
        self.size = self.size.max(id + 1);
        self.spellings.insert(id, text.into());
        id
    }
}

impl Model for Extended {
    fn code_path(&self, isa: Isa) -> String {
        self.base.code_path(isa)
    }

    fn size(&self) -> u32 {
        self.size
    }

    fn added(&self) -> &[Added] {
        &self.added
    }

    fn id_of(&self, token: &str) -> Option<u32> {
        self.base.id_of(token)
    }

    fn decode(&self, ids: &[u32]) -> Result<String> {
        let mut text = String::new();
        let mut done = 0;
        for (at, id) in ids.iter().enumerate() {
            if let Some(spelling) = self.spellings.get(id) {
                text += &self.base.decode(&ids[done..at])?;
                text += spelling;
                done = at + 1;
            }
        }
        Ok(text + &self.base.decode(&ids[done..])?)
    }

    fn recipe(self: Arc<Self>, added: Vec<Added>, isa: Isa) -> Result<Arc<dyn Recipe>> {
        self.base.clone().recipe(added, isa)
    }
}
