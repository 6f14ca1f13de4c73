//! Any other `tokenizer.json`: the `tokenizers` crate's models, behind our own chain of steps.

use std::sync::Arc;

use foldhash::HashMap;
use serde::Deserialize;
use serde_json::{Value, json};
use tokenizers::pipeline::{Model as _, PipelineToken, PipelineTokenizer, Span};

use super::component::{build, failed, refused};
use super::cutting::Cutting;
use super::front::Front;
use super::normalizers::Normalizers;
use super::pattern::without_dialects;
use super::steps::{ByteMapping, Step, Steps};
use crate::error::{Error, ErrorKind, Result, catch};
use crate::runtime::{Cancel, Isa};
use crate::tokenize::added::{Added, Segment};
use crate::tokenize::model::{AnyWidth, Encoder, Id, Model, Recipe};

/// Stands for no limit. The crate reserves this many bytes.
const LONGEST_WORD_PIECE_WORD: u32 = 1 << 24;
const MOST_IDS: u32 = 1 << 26;

pub(super) struct Fallback {
    normalizers: Arc<Normalizers>,
    steps: Vec<Step>,
    /// Holds the model, and decodes.
    tokenizer: PipelineTokenizer,
    /// The JSON of a Unigram model. Kept, since special tokens are hidden by editing it.
    unigram: Option<String>,
    ids: HashMap<String, u32>,
    /// The ids of words of one character, where the crate would forget BPE's suffix.
    with_suffix: HashMap<String, u32>,
    added: Vec<Added>,
    size: u32,
}

impl Fallback {
    pub fn new(json: &str) -> Result<Self> {
        let mut file: Value = serde_json::from_str(json).map_err(refused)?;
        // We add no template, and one that the crate cannot read must not stop us.
        for ignored in ["post_processor", "padding", "truncation"] {
            file[ignored] = Value::Null;
        }
        check_ids(&file["model"]["vocab"])?;
        let pre_tokenizer = file["pre_tokenizer"].take();
        catch(ErrorKind::InvalidData, || {
            tokenizers::canonicalize_value(&mut file).map_err(refused)
        })?;
        let normalizers = Arc::new(Normalizers::new(&file["normalizer"])?);
        let steps = Steps::new(&file["piece_normalizer"], &pre_tokenizer, &file["model"])?;
        adapt_for_crate(&mut file, steps.bytes);
        let tokenizer = build(&file)?;

        let model = &file["model"];
        let ids = vocabulary(&model["vocab"]);
        let listed = model["vocab"].as_array().map_or(ids.len(), Vec::len) as u32;
        let added = added_tokens(&file["added_tokens"], &ids, listed)?;
        let all_ids = ids.values().chain(added.iter().map(|token| &token.id));
        let size = all_ids.max().map_or(0, |id| id.saturating_add(1));
        let unigram = (model["type"] == "Unigram").then(|| model.to_string());
        let with_suffix = lone_characters(model, &ids);
        Ok(Self {
            normalizers,
            steps: steps.all,
            tokenizer,
            unigram,
            ids,
            with_suffix,
            added,
            size,
        })
    }
}

/// The crate makes tables as long as the highest id.
fn check_ids(vocab: &Value) -> Result<()> {
    let mut entries = vocab.as_object().into_iter().flatten();
    match entries.find(|(_, id)| id.as_f64() >= Some(MOST_IDS.into())) {
        Some((token, id)) => Err(Error::data(format!(
            "the token {token:?} has the id {id}, and ids must be below {MOST_IDS} (is the file damaged?)"
        ))),
        None => Ok(()),
    }
}

fn lone_characters(model: &Value, ids: &HashMap<String, u32>) -> HashMap<String, u32> {
    let is_plain = model["ignore_merges"] != true && model["byte_level"] != true;
    let suffix = model["end_of_word_suffix"].as_str().filter(|own| is_plain && !own.is_empty());
    let lone = ids.iter().filter_map(|(token, &id)| {
        let character: char = token.strip_suffix(suffix?)?.parse().ok()?;
        Some((character.to_string(), id))
    });
    lone.collect()
}

/// Spells what the crate is to read as it wants it.
fn adapt_for_crate(file: &mut Value, bytes: ByteMapping) {
    file["normalizer"] = Normalizers::for_crate(&file["normalizer"]);
    match bytes {
        ByteMapping::None => {}
        ByteMapping::ByModel => file["model"]["byte_level"] = true.into(),
        ByteMapping::ByStep => file["decoder"] = json!({"type": "ByteLevel"}),
    }
    let model = &mut file["model"];
    if model["type"] == "WordPiece" && model["max_input_chars_per_word"].is_null() {
        model["max_input_chars_per_word"] = LONGEST_WORD_PIECE_WORD.into();
    }
    without_dialects(&mut file["decoder"]);
}

/// Unigram lists pieces and scores. The other models map tokens to ids.
fn vocabulary(vocab: &Value) -> HashMap<String, u32> {
    let mut ids = HashMap::default();
    for (token, id) in vocab.as_object().into_iter().flatten() {
        ids.extend(id.as_u64().map(|id| (token.clone(), id as u32)));
    }
    for (id, piece) in (0..).zip(vocab.as_array().into_iter().flatten()) {
        ids.extend(piece[0].as_str().map(|token| (token.to_owned(), id)));
    }
    ids
}

/// The reference numbers new tokens itself from `next_id` on, whatever the file says.
fn added_tokens(list: &Value, ids: &HashMap<String, u32>, mut next_id: u32) -> Result<Vec<Added>> {
    let mut listed = Option::<Vec<Added>>::deserialize(list).map_err(refused)?.unwrap_or_default();
    listed.retain(|token| !token.content.is_empty());
    listed.sort_by_key(|token| token.id);
    let mut by_content: HashMap<String, Added> = HashMap::default();
    for token in listed {
        let earlier = by_content.get(&token.content).map(|earlier| earlier.id);
        let known = earlier.or(ids.get(&token.content).copied());
        let id = known.unwrap_or(next_id);
        next_id += u32::from(known.is_none());
        by_content.insert(token.content.clone(), Added { id, ..token });
    }
    let mut added: Vec<Added> = by_content.into_values().collect();
    added.sort_by_key(|token| token.id);
    Ok(added)
}

/// A Unigram model holds special tokens as pieces too, and would find them in plain text.
fn without_special_pieces(unigram: &str, added: &[Added]) -> Result<PipelineTokenizer> {
    let mut model: Value = serde_json::from_str(unigram).map_err(refused)?;
    for token in added.iter().filter(|token| token.special) {
        if let Some(piece) = model["vocab"].get_mut(token.id as usize) {
            piece[0] = format!("\u{FDD0} {}", token.content).into();
        }
    }
    build(&json!({"version": "2.0", "model": model}))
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
        self.ids.get(token).copied()
    }

    fn decode(&self, ids: &[u32]) -> Result<String> {
        self.tokenizer.decode(ids, false).map_err(failed)
    }

    fn recipe(self: Arc<Self>, added: Vec<Added>, _: Isa) -> Result<Arc<dyn Recipe>> {
        let tokenizer = match &self.unigram {
            Some(unigram) => without_special_pieces(unigram, &added)?,
            None => self.tokenizer.clone(),
        };
        let front = Front::new(self.normalizers.clone(), added)?;
        Ok(Arc::new(FallbackRecipe { source: self, tokenizer, front }))
    }
}

struct FallbackRecipe {
    source: Arc<Fallback>,
    /// Holds the model.
    tokenizer: PipelineTokenizer,
    front: Front,
}

impl AnyWidth for FallbackRecipe {
    fn encoder<T: Id>(self: Arc<Self>, _: usize) -> Box<dyn Encoder<T>> {
        let mut scratch = self.tokenizer.get_model().init_scratch();
        let mut cutting = Cutting::default();
        let mut tokens = Vec::<PipelineToken>::new();
        Box::new(move |text: &str, out: &mut Vec<T>, cancel: &Cancel| {
            cancel.check()?;
            tokens.clear();
            let model = self.tokenizer.get_model();
            self.front.split(text, |segment, is_first| match segment {
                Segment::Token(id) => {
                    tokens.push(id.into());
                    Ok(())
                }
                Segment::Text(text) => {
                    let mut encode = |text: &str, words: &[Span]| -> Result<()> {
                        let lone = |word: &Span| self.source.with_suffix.get(&text[word.range()]);
                        for run in words.chunk_by(|a, b| lone(a).is_none() && lone(b).is_none()) {
                            match lone(&run[0]) {
                                Some(&id) => tokens.push(id.into()),
                                None => model
                                    .tokenize_spans(text, run, &mut scratch, &mut tokens)
                                    .map_err(failed)?,
                            }
                        }
                        Ok(())
                    };
                    cutting.visit_words(text, &self.source.steps, is_first, &mut encode)
                }
            })?;
            out.extend(tokens.iter().map(|token| T::narrow(token.id())));
            Ok(())
        })
    }
}
