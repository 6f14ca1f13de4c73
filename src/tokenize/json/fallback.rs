//! Any other `tokenizer.json`, through the `tokenizers` crate.

use std::sync::Arc;

use serde_json::Value;
use tokenizers::pipeline::{EncodeOptions, Override, PipelineTokenizer};

use crate::error::{Error, ErrorKind, Result, catch};
use crate::runtime::{Cancel, Isa};
use crate::tokenize::added::Added;
use crate::tokenize::model::{AnyWidth, Encoder, Id, Model, Recipe};

pub(super) struct Fallback {
    /// In the crate's own format. Kept, since the choice of special tokens is made by editing it.
    json: String,
    tokenizer: PipelineTokenizer,
    added: Vec<Added>,
    size: u32,
}

fn refused(error: impl ToString) -> Error {
    Error::data(format!("not a usable tokenizer.json: {}", error.to_string()))
}

fn build(json: &str) -> Result<PipelineTokenizer> {
    catch(ErrorKind::InvalidData, || tokenizers::from_json(json).map_err(refused))
}

impl Fallback {
    pub fn new(json: &str) -> Result<Self> {
        let mut file: Value = serde_json::from_str(json).map_err(refused)?;
        catch(ErrorKind::InvalidData, || {
            tokenizers::canonicalize_value(&mut file).map_err(refused)
        })?;
        // We add no template, and one that the crate cannot read must not stop us.
        for ignored in ["post_processor", "padding", "truncation"] {
            file[ignored] = Value::Null;
        }
        let json = file.to_string();
        let tokenizer = build(&json)?;
        let by_id = tokenizer.get_added_vocabulary().get_added_tokens_decoder();
        let mut added: Vec<Added> = by_id
            .into_iter()
            .map(|(id, token)| Added {
                id,
                content: token.content,
                special: token.special,
                ..Added::default()
            })
            .collect();
        added.sort_by_key(|token| token.id);
        // The crate reports a normalized token as it looks after normalization.
        for listed in file["added_tokens"].as_array().into_iter().flatten() {
            let token = added.iter_mut().find(|token| listed["id"] == token.id);
            if let (Some(token), Some(content), true) =
                (token, listed["content"].as_str(), listed["normalized"] == true)
            {
                token.content = content.into();
            }
        }
        let model_size = match &file["model"]["vocab"] {
            Value::Object(ids) => {
                ids.values().filter_map(Value::as_u64).max().map_or(0, |id| id + 1)
            }
            pieces => pieces.as_array().map_or(0, Vec::len) as u64,
        };
        let size = added.last().map_or(0, |token| u64::from(token.id) + 1).max(model_size);
        Ok(Self { json, tokenizer, added, size: size.try_into().map_err(refused)? })
    }
}

impl Model for Fallback {
    fn code_path(&self, _: Isa) -> String {
        "tokenizers crate".into()
    }

    fn size(&self) -> u32 {
        self.size
    }

    fn added(&self) -> &[Added] {
        &self.added
    }

    fn id_of(&self, token: &str) -> Option<u32> {
        (0..self.size)
            .find(|&id| self.tokenizer.get_model().id_to_token(id).as_deref() == Some(token))
    }

    fn decode(&self, ids: &[u32]) -> Result<String> {
        self.tokenizer.decode(ids, false).map_err(|error| Error::data(error.to_string()))
    }

    fn recipe(self: Arc<Self>, added: Vec<Added>, _: Isa) -> Result<Arc<dyn Recipe>> {
        let is_unigram =
            matches!(self.tokenizer.get_model(), tokenizers::pipeline::PipelineModel::Unigram(_));
        if !is_unigram
            && added.iter().zip(&self.added).all(|(now, before)| now.special == before.special)
        {
            return Ok(Arc::new(FallbackRecipe(self.tokenizer.clone())));
        }
        let mut file: Value = serde_json::from_str(&self.json).map_err(refused)?;
        let is_special =
            |content: &Value| added.iter().any(|token| token.special && *content == *token.content);
        // A Unigram model holds special tokens as pieces too, and would find them in plain text.
        let hide = |content: &mut Value| {
            if is_unigram && is_special(content) {
                *content = format!("\u{FDD0} {}", content.as_str().unwrap_or_default()).into();
            }
        };
        for token in file["added_tokens"].as_array_mut().into_iter().flatten() {
            token["special"] = is_special(&token["content"]).into();
            hide(&mut token["content"]);
        }
        file["model"]["vocab"]
            .as_array_mut()
            .into_iter()
            .flatten()
            .for_each(|piece| hide(&mut piece[0]));
        Ok(Arc::new(FallbackRecipe(build(&file.to_string())?)))
    }
}

struct FallbackRecipe(PipelineTokenizer);

impl AnyWidth for FallbackRecipe {
    fn encoder<T: Id>(self: Arc<Self>, _: usize) -> Box<dyn Encoder<T>> {
        let options = EncodeOptions {
            add_special_tokens: false,
            encode_special_tokens: true,
            padding: Override::Off,
            truncation: Override::Off,
        };
        let mut tokens = Vec::new();
        Box::new(move |text: &str, out: &mut Vec<T>, cancel: &Cancel| {
            cancel.check()?;
            tokens.clear();
            self.0
                .encode_into(text, &options, &mut tokens)
                .map_err(|error| Error::data(error.to_string()))?;
            out.extend(tokens.iter().map(|token| T::narrow(token.id())));
            Ok(())
        })
    }
}
