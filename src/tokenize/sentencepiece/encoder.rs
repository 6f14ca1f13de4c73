//! A SentencePiece model, ready to encode.

use std::sync::Arc;

use foldhash::HashMap;

use super::bpe::{Bpe, Merger};
use super::normalize::{Normalizer, SPACE_MARK};
use super::proto::{ModelFile, PieceKind};
use super::segmenter::Segmenter;
use super::trie::Trie;
use super::unigram::{Unigram, Viterbi};
use super::vocabulary::{self, Unknown};
use crate::error::{Error, ErrorKind, Result};
use crate::runtime::{Cancel, Isa};
use crate::tokenize::added::{Added, Matcher, Segment};
use crate::tokenize::model::{AnyWidth, Encoder, Id, Model, Recipe};
use crate::tokenize::split::{Cutter, Joins, Rules};
use crate::tokenize::words::Words;

pub(in crate::tokenize) struct SentencePiece {
    file: ModelFile,
    normalizer: Normalizer,
    denormalizer: Option<Normalizer>,
    algorithm: Algorithm,
    joins: Joins,
    unknown: Unknown,
    controls: Vec<Added>,
    ids: HashMap<String, u32>,
    prefix: Prefix,
}

/// Which stretches of text get the model's leading space, if it has one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::tokenize) enum Prefix {
    Each,
    /// Not those after an added token.
    First,
    Never,
}

enum Algorithm {
    Bpe(Arc<Bpe>),
    Unigram(Arc<Unigram>),
}

impl SentencePiece {
    pub fn parse(bytes: &[u8], prefix: Prefix) -> Result<Self> {
        let file = ModelFile::parse(bytes)?;
        let pieces = vocabulary::matchable(&file)?;
        let unknown = Unknown::of(&file)?;
        let algorithm = match file.model_type {
            1 => Algorithm::Unigram(Arc::new(Unigram::new(&file, &pieces, unknown.clone()))),
            2 => Algorithm::Bpe(Arc::new(Bpe::new(&pieces, unknown.clone())?)),
            _ => {
                return Err(Error::new(
                    ErrorKind::Unsupported,
                    "only BPE and Unigram SentencePiece models are supported",
                ));
            }
        };
        let of_kind = |kind| (0..).zip(&file.pieces).filter(move |(_, piece)| piece.kind == kind);
        let protected = Trie::new(
            of_kind(PieceKind::UserDefined).map(|(id, piece)| (piece.text.as_bytes(), id)),
        );
        let denormalizer = Some(&file.denormalizer).filter(|spec| !spec.character_map.is_empty());
        let mut ids = HashMap::default();
        for (id, piece) in (0..).zip(&file.pieces) {
            ids.entry(piece.text.clone()).or_insert(id);
        }
        // transformers reads these settings for Llama's kind of model only.
        let prefix = if matches!(algorithm, Algorithm::Bpe(_)) { prefix } else { Prefix::Each };
        Ok(Self {
            ids,
            prefix,
            normalizer: Normalizer::new(&file.normalizer, file.whitespace_as_suffix, protected)?,
            denormalizer: denormalizer
                .map(|spec| Normalizer::new(spec, false, Trie::new(std::iter::empty())))
                .transpose()?,
            joins: Joins::of(pieces.iter().map(|piece| piece.spelling.as_bytes())),
            controls: of_kind(PieceKind::Control)
                .map(|(id, piece)| Added {
                    id,
                    content: piece.text.clone(),
                    special: true,
                    ..Added::default()
                })
                .collect(),
            algorithm,
            unknown,
            file,
        })
    }

    /// The ids of the BOS and EOS pieces, where the model has them.
    pub fn bos_and_eos(&self) -> [Option<u32>; 2] {
        [&self.file.bos, &self.file.eos].map(|name| {
            self.controls.iter().find(|token| token.content == *name).map(|token| token.id)
        })
    }

    /// Whether `other` gives each ordinary piece the same id.
    pub fn is_part_of(&self, other: &dyn Model) -> bool {
        let mut ordinary =
            (0..).zip(&self.file.pieces).filter(|(_, piece)| piece.kind == PieceKind::Normal);
        ordinary.all(|(id, piece)| other.id_of(&piece.text) == Some(id))
    }
}

impl Model for SentencePiece {
    fn code_path(&self, isa: Isa) -> String {
        let algorithm = if matches!(self.algorithm, Algorithm::Bpe(_)) { "BPE" } else { "Unigram" };
        format!("SentencePiece {algorithm} ({})", isa.name())
    }

    fn size(&self) -> u32 {
        self.file.pieces.len() as u32
    }

    fn added(&self) -> &[Added] {
        &self.controls
    }

    fn id_of(&self, token: &str) -> Option<u32> {
        self.ids.get(token).copied()
    }

    /// As the reference, except that control pieces are spelled out.
    fn decode(&self, ids: &[u32]) -> Result<String> {
        let spec = &self.file.normalizer;
        let mut bytes = Vec::new();
        let mut at_start = true;
        for piece in ids.iter().map(|&id| &self.file.pieces[id as usize]) {
            let before = bytes.len();
            match (piece.kind, vocabulary::byte_of(piece)) {
                (_, Some(byte)) => bytes.push(byte),
                (PieceKind::Unknown, _) => bytes.extend(self.file.unknown_surface.bytes()),
                _ => {
                    let strips = at_start && (spec.dummy_prefix || spec.remove_extra_whitespace);
                    let text = piece
                        .text
                        .strip_prefix(SPACE_MARK)
                        .filter(|_| strips)
                        .unwrap_or(&piece.text);
                    bytes.extend(text.replace(SPACE_MARK, " ").bytes());
                }
            }
            let is_still_blank = at_start && bytes.len() == before && spec.remove_extra_whitespace;
            at_start = is_still_blank || piece.kind == PieceKind::Control;
        }
        let text = String::from_utf8_lossy(&bytes).into_owned();
        let Some(denormalizer) = &self.denormalizer else { return Ok(text) };
        denormalizer.normalize(&text, true, &mut bytes);
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn recipe(self: Arc<Self>, added: Vec<Added>, isa: Isa) -> Result<Arc<dyn Recipe>> {
        let cutter = Cutter { rules: Rules::Joins(Box::new(self.joins.clone())), isa };
        let controls = Matcher::new(added.into_iter().filter(|token| !token.special))?;
        Ok(Arc::new(PieceRecipe { model: self, cutter, controls }))
    }
}

struct PieceRecipe {
    pub(super) model: Arc<SentencePiece>,
    cutter: Cutter,
    controls: Matcher,
}

impl PieceRecipe {
    fn encoder_with<T: Id>(
        self: Arc<Self>,
        mut segmenter: impl Segmenter<T>,
        cache_bytes: usize,
    ) -> Box<dyn Encoder<T>> {
        let mut words = Words::new(self.cutter.clone(), cache_bytes);
        let mut normalized = Vec::new();
        Box::new(move |text: &str, out: &mut Vec<T>, cancel: &Cancel| {
            let mut has_prefix = self.model.prefix != Prefix::Never;
            self.controls.split(text, |segment| {
                match segment {
                    Segment::Token(id) => out.push(T::narrow(id)),
                    Segment::Text(text) => {
                        let start = out.len();
                        self.model.normalizer.normalize(text, has_prefix, &mut normalized);
                        segmenter.begin_text();
                        words.encode(&normalized, &mut segmenter, out, cancel)?;
                        self.model.unknown.fuse(out, start);
                    }
                }
                has_prefix = self.model.prefix == Prefix::Each;
                Ok(())
            })
        })
    }
}

impl AnyWidth for PieceRecipe {
    fn encoder<T: Id>(self: Arc<Self>, cache_bytes: usize) -> Box<dyn Encoder<T>> {
        match &self.clone().model.algorithm {
            Algorithm::Bpe(bpe) => {
                self.encoder_with(Merger { bpe: bpe.clone(), symbols: Vec::new() }, cache_bytes)
            }
            Algorithm::Unigram(model) => {
                self.encoder_with(Viterbi::new(model.clone()), cache_bytes)
            }
        }
    }
}
