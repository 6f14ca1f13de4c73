//! Byte-level BPE, as in GPT-2 and most models since.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::HashMap;
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};

use crate::error::Result;
use crate::runtime::{Cancel, Isa};
use crate::tokenize::added::{Added, Matchers, Segment};
use crate::tokenize::merge::Merges;
use crate::tokenize::model::{AnyWidth, Encoder, Id, Model, Recipe};
use crate::tokenize::split::{Cutter, Pattern, Rules};
use crate::tokenize::words::{Cache, WordModel, Words};

pub(super) struct ByteLevel {
    pattern: Pattern,
    /// Text is brought to NFC first.
    composes: bool,
    byte_ids: [u32; 256],
    merges: Merges,
    /// With `ignore_merges`: words that are tokens, whatever merging would make of them.
    whole_words: HashMap<Vec<u8>, u32>,
    tokens: Vec<Vec<u8>>,
    added: Vec<Added>,
}

/// Vocabularies spell printable bytes as themselves, and the others as letters from U+0100 on.
pub(super) fn byte_of_letter(letter: char) -> Option<u8> {
    match letter as u32 {
        code @ (0x21..=0x7E | 0xA1..=0xAC | 0xAE..=0xFF) => Some(code as u8),
        code @ 0x100..=0x120 => Some((code - 0x100) as u8),
        code @ 0x121..=0x142 => Some((code - 0x121 + 0x7F) as u8),
        0x143 => Some(0xAD),
        _ => None,
    }
}

impl ByteLevel {
    /// `tokens` has each id's bytes, or `None` where it is not spelled as bytes.
    pub fn new(
        pattern: Pattern,
        composes: bool,
        tokens: impl Iterator<Item = Option<Vec<u8>>>,
        merges: Merges,
        ignore_merges: bool,
        added: Vec<Added>,
    ) -> Option<Self> {
        let mut tokens: Vec<Vec<u8>> = tokens.map(Option::unwrap_or_default).collect();
        let mut byte_ids = [u32::MAX; 256];
        let mut whole_words = HashMap::default();
        for (id, token) in (0..).zip(&tokens) {
            match token[..] {
                [byte] => byte_ids[byte as usize] = id,
                [_, ..] if ignore_merges => {
                    whole_words.insert(token.clone(), id);
                }
                _ => {}
            }
        }
        for token in &added {
            tokens[token.id as usize] = token.content.clone().into_bytes();
        }
        let is_complete = tokens.iter().all(|token| !token.is_empty());
        is_complete.then_some(Self {
            pattern,
            composes,
            byte_ids,
            merges,
            whole_words,
            tokens,
            added,
        })
    }
}

impl Model for ByteLevel {
    fn code_path(&self, isa: Isa) -> String {
        format!("byte-level BPE ({})", isa.name())
    }

    fn size(&self) -> u32 {
        self.tokens.len() as u32
    }

    fn added(&self) -> &[Added] {
        &self.added
    }

    fn id_of(&self, token: &str) -> Option<u32> {
        let find = |bytes: &[u8]| self.tokens.iter().position(|other| other == bytes);
        let as_spelled = || find(&token.chars().map(byte_of_letter).collect::<Option<Vec<_>>>()?);
        find(token.as_bytes()).or_else(as_spelled).map(|id| id as u32)
    }

    fn decode(&self, ids: &[u32]) -> Result<String> {
        let bytes: Vec<u8> =
            ids.iter().flat_map(|&id| &self.tokens[id as usize]).copied().collect();
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn recipe(self: Arc<Self>, added: Vec<Added>, isa: Isa) -> Result<Arc<dyn Recipe>> {
        let normalize =
            |text: &str| Ok(if self.composes { composed(text).into() } else { text.to_owned() });
        let added = Matchers::new(added, normalize)?;
        let cutter = Cutter { rules: Rules::Pattern(self.pattern), isa };
        Ok(Arc::new(ByteLevelRecipe { added, cutter, model: self }))
    }
}

struct ByteLevelRecipe {
    model: Arc<ByteLevel>,
    cutter: Cutter,
    added: Matchers,
}

impl AnyWidth for ByteLevelRecipe {
    fn encoder<T: Id>(self: Arc<Self>, cache_bytes: usize) -> Box<dyn Encoder<T>> {
        let mut words = Words::new(self.cutter.clone(), cache_bytes);
        let mut merger = Merger { model: self.model.clone(), symbols: Vec::new() };
        Box::new(move |text: &str, out: &mut Vec<T>, cancel: &Cancel| {
            let mut emit = |segment: Segment| match segment {
                Segment::Text(text) => words.encode(text.as_bytes(), &mut merger, out, cancel),
                Segment::Token(id) => {
                    out.push(T::narrow(id));
                    Ok(())
                }
            };
            self.added.raw.split(text, |segment| match segment {
                Segment::Text(text) if self.model.composes => {
                    self.added.normalized.split(&composed(text), &mut emit)
                }
                Segment::Text(text) => self.added.normalized.split(text, &mut emit),
                token => emit(token),
            })
        })
    }
}

fn composed(text: &str) -> Cow<'_, str> {
    let is_composed = text.is_ascii() || is_nfc_quick(text.chars()) == IsNormalized::Yes;
    if is_composed { text.into() } else { Cow::Owned(text.nfc().collect()) }
}

struct Merger {
    model: Arc<ByteLevel>,
    symbols: Vec<u32>,
}

impl Merger {
    fn merge<T: Id>(&mut self, word: &[u8], out: &mut Vec<T>, cancel: &Cancel) -> Result<()> {
        let model = &*self.model;
        self.symbols.clear();
        if let Some(&id) = model.whole_words.get(word) {
            self.symbols.push(id);
        } else {
            // Some vocabularies lack a few control bytes. The reference drops those.
            let ids = word.iter().map(|&byte| model.byte_ids[byte as usize]);
            self.symbols.extend(ids.filter(|&id| id != u32::MAX));
            model.merges.apply(&mut self.symbols, cancel)?;
        }
        out.extend(self.symbols.iter().map(|&id| T::narrow(id)));
        Ok(())
    }
}

impl<T: Id> WordModel<T> for Merger {
    /// `part` lies between two safe cuts, and is usually one word.
    #[inline(never)]
    fn resolve(
        &mut self,
        part: &[u8],
        cache: &mut Cache<T>,
        out: &mut Vec<T>,
        cancel: &Cancel,
    ) -> Result<()> {
        cache.append_or_make(part, out, |cache, out| {
            for word in self.model.pattern.words(part) {
                if word.len() == part.len() {
                    self.merge(word, out, cancel)?;
                } else {
                    cache.append_or_make(word, out, |_, out| self.merge(word, out, cancel))?;
                }
            }
            Ok(())
        })
    }
}
