//! Fill-in-the-middle (Bavarian et al., 2022): a document's middle moves to its end.

use crate::error::{Error, Result, quoted};
use crate::options::Settings;
use crate::runtime::Cancel;
use crate::runtime::random::{hash, scaled};
use crate::tokenize::{Encoder, Id, Tokenizer};

/// Of StarCoder, Qwen and Gemma, SantaCoder, DeepSeek and Code Llama.
const USUAL_TOKENS: [[&str; 3]; 5] = [
    ["<fim_prefix>", "<fim_suffix>", "<fim_middle>"],
    ["<|fim_prefix|>", "<|fim_suffix|>", "<|fim_middle|>"],
    ["<fim-prefix>", "<fim-suffix>", "<fim-middle>"],
    ["<｜fim▁begin｜>", "<｜fim▁hole｜>", "<｜fim▁end｜>"],
    ["▁<PRE>", "▁<SUF>", "▁<MID>"],
];

#[derive(Clone, Copy)]
pub(super) struct Fim {
    pub rate: f64,
    /// Those of the prefix, the suffix and the middle.
    pub tokens: [u32; 3],
    seed: u64,
}

/// A document's three parts in their new order, each after the tokens that announce it.
pub(super) struct Cut<'a>([([Option<u32>; 2], &'a str); 3]);

impl Fim {
    pub fn new(settings: &Settings, tokenizer: &Tokenizer, seed: u64) -> Result<Option<Self>> {
        let Some(rate) = settings.fraction("fim_rate").filter(|rate| *rate > 0.0) else {
            if settings.is_given("fim_tokens") {
                settings.monitor.warn("fim_tokens has no effect without fim_rate");
            }
            return Ok(None);
        };
        let tokens = match settings.list("fim_tokens") {
            [] => usual_tokens(tokenizer)?,
            [prefix, suffix, middle] => {
                [id_of(prefix, tokenizer)?, id_of(suffix, tokenizer)?, id_of(middle, tokenizer)?]
            }
            _ => {
                return Err(Error::argument(
                    "option fim_tokens takes three tokens: those of the prefix, the suffix and the middle",
                ));
            }
        };
        Ok(Some(Self { rate, tokens, seed }))
    }

    /// `None` for a document that stays as it is.
    pub fn cut(self, text: &str, row_id: u64, variant: u32) -> Option<Cut<'_>> {
        let key =
            hash(hash(self.seed ^ u64::from_be_bytes(*b"fim\0\0\0\0\0"), row_id), variant.into());
        let below = |draw: u64, limit: u64| scaled(hash(key, draw), limit);
        if text.is_empty() || below(0, 1 << 53) as f64 >= self.rate * (1_u64 << 53) as f64 {
            return None;
        }
        let is_ascii = text.is_ascii();
        let letters = if is_ascii { text.len() } else { text.chars().count() };
        let [first, second] = [1, 2].map(|draw| match below(draw, letters as u64 + 1) as usize {
            letter if is_ascii => letter,
            letter => text.char_indices().nth(letter).map_or(text.len(), |(place, _)| place),
        });
        let (start, end) = (first.min(second), first.max(second));
        let (prefix, middle, suffix) = (&text[..start], &text[start..end], &text[end..]);
        let [for_prefix, for_suffix, for_middle] = self.tokens.map(Some);
        Some(Cut(match below(3, 2) {
            0 => [
                ([for_prefix, None], prefix),
                ([for_suffix, None], suffix),
                ([for_middle, None], middle),
            ],
            _ => [
                ([for_prefix, for_suffix], suffix),
                ([for_middle, None], prefix),
                ([None; 2], middle),
            ],
        }))
    }
}

impl Cut<'_> {
    pub fn encode<T: Id>(
        &self,
        encoder: &mut dyn Encoder<T>,
        out: &mut Vec<T>,
        cancel: &Cancel,
    ) -> Result<()> {
        for (tokens, text) in self.0 {
            out.extend(tokens.into_iter().flatten().map(T::narrow));
            if !text.is_empty() {
                encoder.encode(text, out, cancel)?;
            }
        }
        Ok(())
    }
}

fn usual_tokens(tokenizer: &Tokenizer) -> Result<[u32; 3]> {
    let ids = |texts: &[&str; 3]| {
        let [prefix, suffix, middle] = texts.map(|text| tokenizer.token_id(text));
        Some([prefix?, suffix?, middle?])
    };
    USUAL_TOKENS.iter().find_map(ids).ok_or_else(|| {
        Error::argument(format!(
            "option fim_rate: the tokenizer has no tokens like {} (name three with fim_tokens)",
            quoted(USUAL_TOKENS[0])
        ))
    })
}

fn id_of(token: &str, tokenizer: &Tokenizer) -> Result<u32> {
    let id = match token.parse::<u64>() {
        Ok(id) => (id < tokenizer.vocab_size().into()).then_some(id as u32),
        Err(_) => tokenizer.token_id(token),
    };
    id.ok_or_else(|| {
        Error::argument(format!(
            "option fim_tokens: {token:?} is neither a token nor one of the {} ids",
            tokenizer.vocab_size()
        ))
    })
}
