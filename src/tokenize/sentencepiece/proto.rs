//! Reads the few fields of a SentencePiece `.model` protobuf that encoding needs.

use crate::error::{Error, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum PieceKind {
    Normal,
    Unknown,
    Control,
    UserDefined,
    Unused,
    Byte,
}

pub(super) struct Piece {
    pub text: String,
    pub score: f32,
    pub kind: PieceKind,
}

#[derive(Clone)]
pub(super) struct NormalizerSpec {
    pub character_map: Vec<u8>,
    pub dummy_prefix: bool,
    pub remove_extra_whitespace: bool,
    pub escape_whitespace: bool,
}

pub(super) struct ModelFile {
    pub pieces: Vec<Piece>,
    /// 1 is Unigram, 2 is BPE.
    pub model_type: u64,
    pub whitespace_as_suffix: bool,
    pub byte_fallback: bool,
    pub unknown_surface: String,
    pub bos: String,
    pub eos: String,
    pub normalizer: NormalizerSpec,
    pub denormalizer: NormalizerSpec,
}

pub(super) fn damaged(what: &str) -> Error {
    Error::data(format!("not a valid SentencePiece model: {what}"))
}

impl ModelFile {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let normalizer = NormalizerSpec {
            character_map: Vec::new(),
            dummy_prefix: true,
            remove_extra_whitespace: true,
            escape_whitespace: true,
        };
        let mut model = Self {
            pieces: Vec::new(),
            model_type: 1,
            whitespace_as_suffix: false,
            byte_fallback: false,
            unknown_surface: " \u{2047} ".into(),
            bos: "<s>".into(),
            eos: "</s>".into(),
            denormalizer: normalizer.clone(),
            normalizer,
        };
        let mut has_normalizer = false;
        fields(bytes, |number, field| match (number, field) {
            (1, Field::Bytes(piece)) => Piece::parse(piece).map(|piece| model.pieces.push(piece)),
            (2, Field::Bytes(trainer)) => model.read_trainer(trainer),
            (3, Field::Bytes(spec)) => {
                has_normalizer = true;
                model.normalizer.read(spec)
            }
            (5, Field::Bytes(spec)) => model.denormalizer.read(spec),
            _ => Ok(()),
        })?;
        // A file cut between two pieces would parse, as a smaller vocabulary.
        if has_normalizer { Ok(model) } else { Err(damaged("it ends early")) }
    }

    fn read_trainer(&mut self, bytes: &[u8]) -> Result<()> {
        fields(bytes, |number, field| {
            match (number, field) {
                (3, Field::Number(kind)) => self.model_type = kind,
                (24, Field::Number(flag)) => self.whitespace_as_suffix = flag != 0,
                (35, Field::Number(flag)) => self.byte_fallback = flag != 0,
                (44, Field::Bytes(surface)) => self.unknown_surface = text(surface)?,
                (46, Field::Bytes(piece)) => self.bos = text(piece)?,
                (47, Field::Bytes(piece)) => self.eos = text(piece)?,
                _ => {}
            }
            Ok(())
        })
    }
}

impl NormalizerSpec {
    fn read(&mut self, bytes: &[u8]) -> Result<()> {
        fields(bytes, |number, field| {
            match (number, field) {
                (2, Field::Bytes(map)) => self.character_map = map.to_vec(),
                (3, Field::Number(flag)) => self.dummy_prefix = flag != 0,
                (4, Field::Number(flag)) => self.remove_extra_whitespace = flag != 0,
                (5, Field::Number(flag)) => self.escape_whitespace = flag != 0,
                _ => {}
            }
            Ok(())
        })
    }
}

impl Piece {
    /// The reference's limit.
    const LONGEST: usize = 7999;

    fn parse(bytes: &[u8]) -> Result<Self> {
        use PieceKind::*;
        let mut piece = Self { text: String::new(), score: 0.0, kind: Normal };
        fields(bytes, |number, field| {
            match (number, field) {
                (1, Field::Bytes(bytes)) => piece.text = text(bytes)?,
                (2, Field::Float(score)) => piece.score = score,
                (3, Field::Number(kind @ 1..=6)) => {
                    piece.kind =
                        [Normal, Unknown, Control, UserDefined, Unused, Byte][kind as usize - 1];
                }
                _ => {}
            }
            Ok(())
        })?;
        if !(1..=Self::LONGEST).contains(&piece.text.len()) || !piece.score.is_finite() {
            return Err(damaged("a piece is empty or too long, or its score is not a number"));
        }
        Ok(piece)
    }
}

enum Field<'a> {
    Number(u64),
    Float(f32),
    Bytes(&'a [u8]),
}

fn text(bytes: &[u8]) -> Result<String> {
    String::from_utf8(bytes.to_vec()).map_err(|_| damaged("a piece is not UTF-8"))
}

fn fields<'a>(
    mut rest: &'a [u8],
    mut visit: impl FnMut(u64, Field<'a>) -> Result<()>,
) -> Result<()> {
    while !rest.is_empty() {
        let (number, field) =
            next_field(&mut rest).ok_or_else(|| damaged("it is cut short, or no protobuf"))?;
        visit(number, field)?;
    }
    Ok(())
}

fn next_field<'a>(rest: &mut &'a [u8]) -> Option<(u64, Field<'a>)> {
    let tag = varint(rest)?;
    let field = match tag & 7 {
        0 => Field::Number(varint(rest)?),
        1 => Field::Number(u64::from_le_bytes(rest.split_off(..8)?.try_into().ok()?)),
        2 => {
            let len = usize::try_from(varint(rest)?).ok()?;
            Field::Bytes(rest.split_off(..len)?)
        }
        5 => Field::Float(f32::from_le_bytes(rest.split_off(..4)?.try_into().ok()?)),
        _ => return None,
    };
    Some((tag >> 3, field))
}

fn varint(rest: &mut &[u8]) -> Option<u64> {
    let len = rest.iter().take(10).position(|byte| byte & 0x80 == 0)? + 1;
    let bytes = rest.split_off(..len)?;
    Some(bytes.iter().rev().fold(0, |value, byte| value << 7 | u64::from(byte & 0x7F)))
}
