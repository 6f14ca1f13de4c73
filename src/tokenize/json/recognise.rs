//! Reads a `tokenizer.json` if our byte-level path covers all of it.
//!
//! Anything unknown or odd gives `None`, and the general path then runs or refuses the file.

use std::borrow::Cow;
use std::fmt;

use foldhash::{HashMap, HashMapExt};
use serde::Deserialize;
use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use super::byte_level::{ByteLevel, byte_of_letter};
use super::pattern::regex_of;
use crate::tokenize::added::Added;
use crate::tokenize::merge::Merges;
use crate::tokenize::split::{Digits, Grammar, Pattern};

#[derive(Deserialize)]
struct File<'a> {
    #[serde(default)]
    added_tokens: Vec<Added>,
    #[serde(default)]
    normalizer: Value,
    #[serde(default)]
    piece_normalizer: Value,
    pre_tokenizer: Value,
    #[serde(borrow)]
    model: Bpe<'a>,
}

#[derive(Deserialize)]
struct Bpe<'a> {
    #[serde(rename = "type")]
    kind: Option<String>,
    dropout: Option<f64>,
    continuing_subword_prefix: Option<String>,
    end_of_word_suffix: Option<String>,
    #[serde(default)]
    ignore_merges: bool,
    #[serde(default)]
    byte_level: bool,
    #[serde(borrow, deserialize_with = "vocabulary")]
    vocab: Vec<(Text<'a>, u32)>,
    #[serde(borrow)]
    merges: Vec<Merge<'a>>,
}

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// Spelled `"a b"` or `["a", "b"]`.
struct Merge<'a>(Cow<'a, str>, Cow<'a, str>);

pub(super) fn byte_level(json: &str) -> Option<ByteLevel> {
    let File { mut added_tokens, normalizer, piece_normalizer, pre_tokenizer, model } =
        serde_json::from_str(json).ok()?;
    let is_empty = |affix: &Option<String>| affix.as_ref().is_none_or(String::is_empty);
    let is_plain = model.kind.as_deref().is_none_or(|kind| kind == "BPE")
        && model.dropout.is_none_or(|dropout| dropout == 0.0)
        && is_empty(&model.continuing_subword_prefix)
        && is_empty(&model.end_of_word_suffix)
        && model.merges.len() < Merges::MOST
        && piece_normalizer.is_null();
    let composes = match steps(&normalizer, "normalizers") {
        [] => false,
        [only] if only["type"] == "NFC" => true,
        _ => return None,
    };
    let pattern = pattern(&pre_tokenizer, model.byte_level).filter(|_| is_plain)?;

    let mut ids = HashMap::with_capacity(model.vocab.len());
    let mut spellings = vec![None; model.vocab.len()];
    for (Text(token), id) in &model.vocab {
        ids.insert(&**token, *id);
        *spellings.get_mut(*id as usize)? = Some(&**token);
    }
    let mut spellings: Vec<&str> = spellings.into_iter().collect::<Option<_>>()?;

    let mut merges = Merges::new(model.merges.len());
    let mut joined = String::new();
    for (rank, Merge(left, right)) in (0..).zip(&model.merges) {
        joined.clear();
        joined.extend([&**left, &**right]);
        merges.add(*ids.get(&**left)?, *ids.get(&**right)?, rank, *ids.get(&*joined)?);
    }

    // The reference numbers added tokens itself, whatever the file says.
    added_tokens.sort_by_key(|token| token.id);
    for token in &added_tokens {
        let id = ids.get(&*token.content).copied().unwrap_or_else(|| {
            spellings.push("");
            spellings.len() as u32 - 1
        });
        if id != token.id {
            return None;
        }
    }
    let tokens = spellings.iter().map(|token| token.chars().map(byte_of_letter).collect());
    ByteLevel::new(pattern, composes, tokens, merges, model.ignore_merges, added_tokens)
}

fn steps<'a>(component: &'a Value, key: &str) -> &'a [Value] {
    match &component[key] {
        Value::Array(steps) => steps,
        _ if component.is_null() => &[],
        _ => std::slice::from_ref(component),
    }
}

/// Files of version 2 mark the model as byte-level; older ones end with a `ByteLevel` step.
fn pattern(pre_tokenizer: &Value, is_byte_level: bool) -> Option<Pattern> {
    let (digits, steps) = match steps(pre_tokenizer, "pretokenizers") {
        [first, rest @ ..] if first["type"] == "Digits" => {
            (if first["individual_digits"].as_bool()? { Digits::Each } else { Digits::Runs }, rest)
        }
        all => (Digits::None, all),
    };
    let maps_bytes = |step: &Value, splits: bool| {
        step["type"] == "ByteLevel"
            && step["add_prefix_space"] == false
            && step["use_regex"].as_bool().unwrap_or(true) == splits
    };
    let grammar = match steps {
        [only] if maps_bytes(only, true) => Grammar::Gpt2,
        [split] if is_byte_level => grammar(split)?,
        [split, last] if maps_bytes(last, false) => grammar(split)?,
        _ => return None,
    };
    Some(Pattern { grammar, digits })
}

fn grammar(split: &Value) -> Option<Grammar> {
    let behavior = (split["behavior"].as_str().unwrap_or("Isolated"), split["invert"] == true);
    // These patterns match everything, so keeping only the matches changes nothing.
    let keeps_matches = matches!(behavior, ("Isolated", false) | ("Removed", true));
    let regex = regex_of(split).filter(|_| split["type"] == "Split" && keeps_matches)?;
    Grammar::ALL.into_iter().find(|grammar| grammar.regex() == regex)
}

fn vocabulary<'de: 'a, 'a, D: Deserializer<'de>>(
    input: D,
) -> Result<Vec<(Text<'a>, u32)>, D::Error> {
    struct Entries;
    impl<'de> Visitor<'de> for Entries {
        type Value = Vec<(Text<'de>, u32)>;

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("tokens and their ids")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            std::iter::from_fn(|| map.next_entry().transpose()).collect()
        }
    }
    input.deserialize_map(Entries)
}

impl<'de: 'a, 'a> Deserialize<'de> for Merge<'a> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        struct Pair;
        impl<'de> Visitor<'de> for Pair {
            type Value = Merge<'de>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("two tokens")
            }

            fn visit_borrowed_str<E: de::Error>(self, text: &'de str) -> Result<Self::Value, E> {
                let (left, right) =
                    text.split_once(' ').ok_or_else(|| E::invalid_length(1, &self))?;
                Ok(Merge(left.into(), right.into()))
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
                let Merge(left, right) = Pair.visit_borrowed_str(text)?;
                Ok(Merge(left.into_owned().into(), right.into_owned().into()))
            }

            fn visit_seq<A: SeqAccess<'de>>(self, pair: A) -> Result<Self::Value, A::Error> {
                let (Text(left), Text(right)) =
                    Deserialize::deserialize(de::value::SeqAccessDeserializer::new(pair))?;
                Ok(Merge(left, right))
            }
        }
        input.deserialize_any(Pair)
    }
}
