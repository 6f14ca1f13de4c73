//! Any other `tokenizer.json`: the `tokenizers` crate's models, behind our own chain of steps.

use std::sync::Arc;

use foldhash::HashMap;
use serde::Deserialize;
use serde_json::{Value, json};
use tokenizers::pipeline::{
    Model as _, PipelineModelScratch, PipelineToken, PipelineTokenizer, PreTokenizerScratch, Span,
};

use super::component::{build, failed, refused};
use super::normalizers::Normalizers;
use super::pattern::regex_of;
use super::steps::{ByteMapping, Step, Steps};
use crate::error::{ErrorKind, Result, catch};
use crate::runtime::{Cancel, Isa};
use crate::tokenize::added::{Added, Matchers, Segment};
use crate::tokenize::model::{AnyWidth, Encoder, Id, Model, Recipe};

/// Stands for no limit. The crate reserves this many bytes.
const LONGEST_WORD_PIECE_WORD: u32 = 1 << 24;

pub(super) struct Fallback {
    normalizers: Normalizers,
    steps: Vec<Step>,
    /// Holds the model, and decodes.
    tokenizer: PipelineTokenizer,
    /// The JSON of a Unigram model. Kept, since special tokens are hidden by editing it.
    unigram: Option<String>,
    ids: HashMap<String, u32>,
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
        let pre_tokenizer = file["pre_tokenizer"].take();
        catch(ErrorKind::InvalidData, || {
            tokenizers::canonicalize_value(&mut file).map_err(refused)
        })?;
        let normalizers = Normalizers::new(&file["normalizer"])?;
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
        Ok(Self { normalizers, steps: steps.all, tokenizer, unigram, ids, added, size })
    }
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

fn without_dialects(decoder: &mut Value) {
    if let Some(regex) = regex_of(decoder).map(String::from) {
        let is_oniguruma = decoder["pattern"]["Regex"]["syntax"] != "fancy_regex";
        let flags = if is_oniguruma { "(?m)" } else { "" };
        decoder["pattern"] = json!({"Regex": format!("{flags}{regex}")});
    }
    if let Some(Value::Array(members)) = decoder.get_mut("decoders") {
        members.iter_mut().for_each(without_dialects);
    }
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
        let added = Matchers::new(added, |text| Ok(self.normalizers.apply(text, false)?.into()))?;
        Ok(Arc::new(FallbackRecipe { source: self, tokenizer, added }))
    }
}

struct FallbackRecipe {
    source: Arc<Fallback>,
    /// Holds the model.
    tokenizer: PipelineTokenizer,
    added: Matchers,
}

/// One thread's buffers.
struct Scratch {
    model: PipelineModelScratch,
    cutting: PreTokenizerScratch,
    spare_spans: Vec<Vec<Span>>,
    tokens: Vec<PipelineToken>,
}

impl AnyWidth for FallbackRecipe {
    fn encoder<T: Id>(self: Arc<Self>, _: usize) -> Box<dyn Encoder<T>> {
        let mut scratch = Scratch {
            model: self.tokenizer.get_model().init_scratch(),
            cutting: PreTokenizerScratch::default(),
            spare_spans: Vec::new(),
            tokens: Vec::new(),
        };
        Box::new(move |text: &str, out: &mut Vec<T>, cancel: &Cancel| {
            cancel.check()?;
            scratch.tokens.clear();
            self.encode(text, &mut scratch)?;
            out.extend(scratch.tokens.iter().map(|token| T::narrow(token.id())));
            Ok(())
        })
    }
}

impl FallbackRecipe {
    fn encode(&self, text: &str, scratch: &mut Scratch) -> Result<()> {
        let mut is_first = true;
        self.added.raw.split(text, |segment| {
            let Segment::Text(raw) = segment else {
                return self.encode_segment(segment, &mut is_first, scratch);
            };
            let normalized = self.source.normalizers.apply(raw, is_first)?;
            let visit = |segment: Segment| self.encode_segment(segment, &mut is_first, scratch);
            self.added.normalized.split(&normalized, visit)
        })
    }

    fn encode_segment(
        &self,
        segment: Segment,
        is_first: &mut bool,
        scratch: &mut Scratch,
    ) -> Result<()> {
        match segment {
            Segment::Token(id) => scratch.tokens.push(id.into()),
            Segment::Text(text) => {
                self.encode_piece(text, &self.source.steps, *is_first, scratch)?
            }
        }
        *is_first = false;
        Ok(())
    }

    /// Passes a piece through `steps`, and what comes of it through the model.
    fn encode_piece(
        &self,
        text: &str,
        steps: &[Step],
        is_first: bool,
        scratch: &mut Scratch,
    ) -> Result<()> {
        let end = u32::try_from(text.len()).map_err(|_| failed("the text is over 4 GiB long"))?;
        match steps {
            _ if text.is_empty() => Ok(()),
            [] => self.encode_words(text, &[Span { start: 0, end }], scratch),
            [Step::Rewrite(rewrite), rest @ ..] => {
                self.encode_piece(&rewrite.apply(text, is_first)?, rest, is_first, scratch)
            }
            [Step::Cut(cut), rest @ ..] => {
                let mut spans = scratch.spare_spans.pop().unwrap_or_default();
                spans.clear();
                cut.apply(text, &mut scratch.cutting, &mut spans)?;
                if rest.is_empty() {
                    self.encode_words(text, &spans, scratch)?;
                } else {
                    for span in &spans {
                        let is_first = is_first && span.start == 0;
                        self.encode_piece(&text[span.range()], rest, is_first, scratch)?;
                    }
                }
                scratch.spare_spans.push(spans);
                Ok(())
            }
        }
    }

    fn encode_words(&self, text: &str, words: &[Span], scratch: &mut Scratch) -> Result<()> {
        let model = self.tokenizer.get_model();
        model.tokenize_spans(text, words, &mut scratch.model, &mut scratch.tokens).map_err(failed)
    }
}
