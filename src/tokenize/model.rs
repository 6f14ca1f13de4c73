//! What every kind of tokenizer provides.

use std::sync::Arc;

use super::added::Added;
use crate::error::Result;
use crate::runtime::{Cancel, Isa};

/// A token id in its final width.
pub(crate) trait Id: bytemuck::Pod + Eq + Into<u32> + Send + Sync {
    /// The caller has checked that the vocabulary fits.
    fn narrow(id: u32) -> Self;

    fn encoder(recipe: Arc<dyn Recipe>, cache_bytes: usize) -> Box<dyn Encoder<Self>>;
}

impl Id for u16 {
    #[inline(always)]
    fn narrow(id: u32) -> Self {
        id as Self
    }

    fn encoder(recipe: Arc<dyn Recipe>, cache_bytes: usize) -> Box<dyn Encoder<Self>> {
        recipe.narrow(cache_bytes)
    }
}

impl Id for u32 {
    #[inline(always)]
    fn narrow(id: u32) -> Self {
        id
    }

    fn encoder(recipe: Arc<dyn Recipe>, cache_bytes: usize) -> Box<dyn Encoder<Self>> {
        recipe.wide(cache_bytes)
    }
}

/// A loaded vocabulary.
pub(super) trait Model: Send + Sync {
    /// Names the code that encodes, for reports.
    fn code_path(&self, isa: Isa) -> String;

    /// One more than the highest id.
    fn size(&self) -> u32;

    fn added(&self) -> &[Added];

    /// The id of a token of the model proper.
    fn id_of(&self, token: &str) -> Option<u32>;

    /// The id of any token, added or not.
    fn token_id(&self, token: &str) -> Option<u32> {
        let added = self.added().iter().find(|added| added.content == token);
        added.map(|added| added.id).or_else(|| self.id_of(token))
    }

    /// The ids are below [`Self::size`].
    fn decode(&self, ids: &[u32]) -> Result<String>;

    /// `added` is [`Self::added`], without `special` on the tokens that text may spell.
    fn recipe(self: Arc<Self>, added: Vec<Added>, isa: Isa) -> Result<Arc<dyn Recipe>>;
}

/// A model with its special tokens settled, from which each thread makes an encoder.
pub(crate) trait Recipe: Send + Sync {
    fn narrow(self: Arc<Self>, cache_bytes: usize) -> Box<dyn Encoder<u16>>;
    fn wide(self: Arc<Self>, cache_bytes: usize) -> Box<dyn Encoder<u32>>;
}

/// [`Recipe`], written once for both widths.
pub(super) trait AnyWidth: Send + Sync {
    fn encoder<T: Id>(self: Arc<Self>, cache_bytes: usize) -> Box<dyn Encoder<T>>;
}

impl<R: AnyWidth> Recipe for R {
    fn narrow(self: Arc<Self>, cache_bytes: usize) -> Box<dyn Encoder<u16>> {
        self.encoder(cache_bytes)
    }

    fn wide(self: Arc<Self>, cache_bytes: usize) -> Box<dyn Encoder<u32>> {
        self.encoder(cache_bytes)
    }
}

pub(crate) trait Encoder<T>: Send {
    /// Appends the ids of `text`.
    fn encode(&mut self, text: &str, out: &mut Vec<T>, cancel: &Cancel) -> Result<()>;
}

impl<T, F: FnMut(&str, &mut Vec<T>, &Cancel) -> Result<()> + Send> Encoder<T> for F {
    fn encode(&mut self, text: &str, out: &mut Vec<T>, cancel: &Cancel) -> Result<()> {
        self(text, out, cancel)
    }
}
