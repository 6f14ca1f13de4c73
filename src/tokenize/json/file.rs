//! A `tokenizer.json`, read in one pass for our own paths.
//!
//! Anything unknown or odd gives `None`, and the general path then runs or refuses the file.

use std::borrow::Cow;
use std::fmt;

use foldhash::HashSet;
use serde::Deserialize;
use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;
use tokenizers::json::Json;

use crate::tokenize::added::Added;
use crate::tokenize::merge::Merges;
use crate::tokenize::merge_table;
use crate::tokenize::spellings::Spellings;

#[derive(Deserialize)]
pub(super) struct File<'a> {
    #[serde(default)]
    added_tokens: Vec<Added>,
    #[serde(default)]
    pub normalizer: Value,
    #[serde(default)]
    pub piece_normalizer: Value,
    #[serde(default)]
    pub pre_tokenizer: Value,
    #[serde(default)]
    pub decoder: Value,
    #[serde(borrow)]
    pub model: FileModel<'a>,
}

/// The fields of every kind of model.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct FileModel<'a> {
    #[serde(rename = "type")]
    kind: Option<String>,
    dropout: Option<f64>,
    pub continuing_subword_prefix: Option<String>,
    end_of_word_suffix: Option<String>,
    pub ignore_merges: bool,
    pub byte_level: bool,
    pub byte_fallback: bool,
    pub fuse_unk: bool,
    pub unk_token: Option<String>,
    pub unk_id: Option<u32>,
    pub max_input_chars_per_word: Option<usize>,
    #[serde(borrow)]
    vocab: Entries<'a>,
    #[serde(borrow)]
    merges: Option<Vec<Merge<'a>>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// Without dropout or a prefix.
    Bpe,
    Unigram,
    WordPiece,
}

/// Unigram lists pieces and scores. The other models map tokens to ids.
#[derive(Default)]
struct Entries<'a> {
    tokens: Vec<(Text<'a>, u32)>,
    scores: Vec<&'a RawValue>,
}

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// Spelled `"a b"` or `["a", "b"]`.
struct Merge<'a>(Cow<'a, str>, Cow<'a, str>);

impl File<'_> {
    /// The added tokens, if the file numbers them as the reference will.
    pub fn added(&self, tokens: &Spellings) -> Option<Vec<Added>> {
        let mut added = self.added_tokens.clone();
        added.sort_by_key(|token| token.id);
        let mut further = HashSet::default();
        for token in &added {
            let id = match tokens.id_of(token.content.as_bytes()) {
                Some(id) => id,
                None if further.insert(&token.content) => tokens.len() + further.len() as u32 - 1,
                None => return None,
            };
            if id != token.id || token.content.is_empty() {
                return None;
            }
        }
        Some(added)
    }
}

impl FileModel<'_> {
    pub fn kind(&self) -> Option<Kind> {
        let is_plain = self.dropout.is_none_or(|dropout| dropout == 0.0)
            && self.continuing_subword_prefix.as_ref().is_none_or(String::is_empty);
        let has_scores = !self.vocab.scores.is_empty();
        // The oldest files name no type.
        match self.kind.as_deref() {
            Some("BPE") | None if self.merges.is_some() => {
                (is_plain && !has_scores).then_some(Kind::Bpe)
            }
            Some("WordPiece") | None if self.continuing_subword_prefix.is_some() => {
                (!has_scores).then_some(Kind::WordPiece)
            }
            Some("Unigram") | None if has_scores => Some(Kind::Unigram),
            _ => None,
        }
    }

    /// What BPE adds to the last symbol of each word.
    pub fn suffix(&self) -> Option<&str> {
        self.end_of_word_suffix.as_deref().filter(|suffix| !suffix.is_empty())
    }

    /// The tokens, if each id up to the highest has one of its own.
    pub fn tokens(&self) -> Option<Spellings> {
        let mut by_id = vec![None; self.vocab.tokens.len()];
        for (Text(token), id) in &self.vocab.tokens {
            *by_id.get_mut(*id as usize)? = Some(token.as_bytes());
        }
        let mut tokens = Spellings::with_capacity(by_id.len())?;
        by_id.into_iter().all(|token| token.is_some_and(|own| tokens.push(own))).then_some(tokens)
    }

    /// The reference's parser is not exact, and its last bit decides ties.
    pub fn scores(&self) -> Option<Vec<f64>> {
        self.vocab.scores.iter().map(|score| Json::parse(score.get()).ok()?.as_f64()).collect()
    }

    /// The merges that `keeps` wants, given the ids of the two parts and of the whole.
    pub fn merges(
        &self,
        tokens: &Spellings,
        mut keeps: impl FnMut([u32; 3]) -> bool,
    ) -> Option<Merges> {
        let listed = self.merges.as_ref().filter(|listed| listed.len() < Merges::MOST)?;
        let mut merges = Vec::with_capacity(listed.len());
        let mut joined = Vec::new();
        for (rank, Merge(left, right)) in (0..).zip(listed) {
            joined.clear();
            joined.extend_from_slice(left.as_bytes());
            joined.extend_from_slice(right.as_bytes());
            let left = tokens.id_of(left.as_bytes())?;
            let right = tokens.id_of(right.as_bytes())?;
            let merged = tokens.id_of(&joined)?;
            if keeps([left, right, merged]) {
                merges.push(merge_table::Merge { left, right, rank, merged });
            }
        }
        Some(Merges::new(&merges))
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Entries<'a> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        struct MapOrList;
        impl<'de> Visitor<'de> for MapOrList {
            type Value = Entries<'de>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("tokens with their ids or scores")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
                let mut entries = Entries::default();
                while let Some(entry) = map.next_entry()? {
                    entries.tokens.push(entry);
                }
                Ok(entries)
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
                let mut entries = Entries::default();
                while let Some((token, score)) = list.next_element()? {
                    entries.tokens.push((token, entries.scores.len() as u32));
                    entries.scores.push(score);
                }
                Ok(entries)
            }
        }
        input.deserialize_any(MapOrList)
    }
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
