//! SentencePiece BPE: characters merge into the piece with the highest score.

use std::sync::Arc;

use foldhash::HashMap;

use super::proto::{PieceKind, damaged};
use super::segmenter::Segmenter;
use super::trie::Trie;
use super::vocabulary::{Matchable, Unknown, char_len};
use crate::error::Result;
use crate::runtime::Cancel;
use crate::tokenize::merge::Merges;
use crate::tokenize::merge_table::Merge;
use crate::tokenize::model::Id;
use crate::tokenize::split::char_at;
use crate::tokenize::words::{Cache, WordModel};

/// Marks a symbol that is a bare character, because no piece spells it. It can still merge.
const BARE: u32 = 1 << 31;
/// The reference stops undoing unused pieces at this depth.
const DEEPEST: usize = 100;

pub(in crate::tokenize) struct Bpe {
    merges: Merges,
    /// Pieces of one character.
    characters: HashMap<char, u32>,
    /// These are matched whole, and never merge.
    user_defined: Trie,
    /// An unused piece may form on the way, but ends as the two symbols that it was made of.
    unused: HashMap<u32, (u32, u32)>,
    unknown: Unknown,
}

impl Bpe {
    /// A model whose merges are listed.
    pub fn of_merges(merges: Merges, characters: HashMap<char, u32>, unknown: Unknown) -> Self {
        let user_defined = Trie::new(std::iter::empty());
        Self { merges, characters, user_defined, unused: HashMap::default(), unknown }
    }

    pub(super) fn new(pieces: &[Matchable], unknown: Unknown) -> Result<Self> {
        let is_character = |text: &str| text.len() == char_len(text.as_bytes()[0]);
        let (user_defined, mut merging): (Vec<_>, Vec<_>) =
            pieces.iter().partition(|piece| piece.piece.kind == PieceKind::UserDefined);
        merging.retain(|piece| {
            piece.piece.kind != PieceKind::Unused || !is_character(&piece.spelling)
        });
        merging.sort_by(|a, b| b.piece.score.total_cmp(&a.piece.score));

        let ids: HashMap<&str, u32> =
            merging.iter().map(|piece| (&*piece.spelling, piece.id)).collect();
        let symbol = |text: &str| {
            let bare = || Some(BARE | text.parse::<char>().ok()? as u32);
            ids.get(text).copied().or_else(bare)
        };
        let mut pairs = Vec::new();
        for (rank, tied) in
            (0..).zip(merging.chunk_by(|a, b| a.piece.score.total_cmp(&b.piece.score).is_eq()))
        {
            for piece in tied {
                let halves = piece
                    .spelling
                    .char_indices()
                    .skip(1)
                    .map(|(at, _)| piece.spelling.split_at(at));
                pairs.extend(halves.filter_map(|(left, right)| {
                    Some(Merge {
                        left: symbol(left)?,
                        right: symbol(right)?,
                        rank,
                        merged: piece.id,
                    })
                }));
            }
        }
        if merging.len() >= Merges::MOST {
            return Err(damaged("it has too many pieces"));
        }
        let merges = Merges::new(&pairs);

        let characters = merging
            .iter()
            .filter_map(|piece| Some((piece.spelling.parse().ok()?, piece.id)))
            .collect();
        let user_defined =
            Trie::new(user_defined.iter().map(|piece| (piece.spelling.as_bytes(), piece.id)));
        let mut bpe =
            Self { merges, characters, user_defined, unused: HashMap::default(), unknown };
        let mut symbols = Vec::new();
        for piece in merging.iter().filter(|piece| piece.piece.kind == PieceKind::Unused) {
            bpe.spell(piece.spelling.as_bytes(), &mut symbols);
            bpe.unused.extend(bpe.merges.last_pair(&symbols).map(|pair| (piece.id, pair)));
        }
        Ok(bpe)
    }

    fn spell(&self, mut word: &[u8], symbols: &mut Vec<u32>) {
        symbols.clear();
        while !word.is_empty() {
            let (len, symbol) = self.user_defined.prefixes(word).last().unwrap_or_else(|| {
                let (character, len) = char_at(word, 0);
                (len, self.characters.get(&character).copied().unwrap_or(BARE | character as u32))
            });
            symbols.push(symbol);
            word = &word[len..];
        }
    }

    fn append<T: Id>(&self, symbol: u32, depth: usize, out: &mut Vec<T>) {
        if symbol & BARE != 0 {
            let character = char::from_u32(symbol & !BARE).unwrap_or(char::REPLACEMENT_CHARACTER);
            self.unknown.append(character.encode_utf8(&mut [0; 4]).as_bytes(), out);
        } else if let Some(&(left, right)) = self.unused.get(&symbol).filter(|_| depth <= DEEPEST) {
            self.append(left, depth + 1, out);
            self.append(right, depth + 1, out);
        } else {
            out.push(T::narrow(symbol));
        }
    }
}

pub(in crate::tokenize) struct Merger {
    pub bpe: Arc<Bpe>,
    pub symbols: Vec<u32>,
}

impl<T: Id> Segmenter<T> for Merger {}

impl<T: Id> WordModel<T> for Merger {
    #[inline(never)]
    fn resolve(
        &mut self,
        word: &[u8],
        cache: &mut Cache<T>,
        out: &mut Vec<T>,
        cancel: &Cancel,
    ) -> Result<()> {
        cache.append_or_make(word, out, |_, out| {
            self.bpe.spell(word, &mut self.symbols);
            self.bpe.merges.apply(&mut self.symbols, cancel)?;
            for &symbol in &self.symbols {
                self.bpe.append(symbol, 0, out);
            }
            Ok(())
        })
    }
}
