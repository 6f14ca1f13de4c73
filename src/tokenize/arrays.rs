//! Encoding and decoding of whole Arrow arrays.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::UInt32Type;
use arrow_array::{Array, LargeListArray, LargeStringArray, UInt32Array};
use arrow_buffer::OffsetBuffer;
use arrow_cast::cast_with_options;
use arrow_schema::{DataType, Field};

use super::delimiters::Delimiters;
use super::role::Role;
use super::tokenizer::{Tokenizer, cache_bytes};
use crate::error::{At, Error, Result};
use crate::options::{COMMON, Kind, Options, Settings, Spec, Table};
use crate::schema::{STRICT, Texts, spell};

pub(crate) const SPECIAL_TOKENS: Spec = Spec::new(
    "special_tokens",
    Kind::List,
    "Special tokens that become their id where a document spells them, or `all`. Others are plain text",
);

pub(crate) static ENCODE: Table = Table {
    name: "encode",
    summary: "Turn strings into lists of ids",
    own: &[
        Spec::new("bos", Kind::Token, "Start each list with this token. Default: `false`"),
        Spec::new("eos", Kind::Token, "End each list with this token. Default: `false`"),
        SPECIAL_TOKENS,
    ],
    common: COMMON,
};

/// Text per share of the work. Less than two of these is done on the calling thread.
const SHARE_BYTES: usize = 256 << 10;

impl Tokenizer {
    /// Turns an array of strings into lists of `u32` ids. A null stays null.
    pub fn encode(&self, texts: &dyn Array, options: &Options) -> Result<LargeListArray> {
        let settings = Settings::new(&ENCODE, options)?;
        let context = settings.context()?;
        let delimiters = Delimiters {
            bos: self.delimiter(&settings, Role::Bos, None)?,
            eos: self.delimiter(&settings, Role::Eos, None)?,
        };
        let nulls = texts.logical_nulls();
        let rows = texts.len();
        let texts = Texts::new(texts)?;
        let special_tokens = settings.list("special_tokens");

        let encode_share = |rows: &Range<usize>| {
            let mut encoder = match self.0.idle.take(special_tokens) {
                Some(encoder) => encoder,
                None => self.recipe(special_tokens)?.wide(cache_bytes(&context)),
            };
            let mut ids = Vec::new();
            let mut lengths = Vec::with_capacity(rows.len());
            for row in rows.clone() {
                let start = ids.len();
                if let Some(text) = texts.get(row) {
                    let encode =
                        |ids: &mut Vec<u32>| encoder.encode(text, ids, &context.monitor.cancel);
                    delimiters.around(&mut ids, encode).at(format_args!("row {row}"))?;
                }
                lengths.push(ids.len() - start);
            }
            self.0.idle.give_back(special_tokens, encoder);
            Ok((ids, lengths))
        };
        let shares = shares(&texts, rows);
        let encoded: Vec<_> = match shares.len() {
            ..=2 => shares.iter().map(encode_share).collect::<Result<_>>()?,
            _ => context.pool()?.map(&shares, encode_share)?,
        };
        let (ids, lengths): (Vec<_>, Vec<_>) = encoded.into_iter().unzip();
        let offsets = OffsetBuffer::from_lengths(lengths.into_iter().flatten());
        let item = Arc::new(Field::new_list_field(DataType::UInt32, false));
        Ok(LargeListArray::try_new(
            item,
            offsets,
            Arc::new(UInt32Array::from(ids.concat())),
            nulls,
        )?)
    }

    /// Turns lists of ids, of any integer type, into strings. Special tokens are spelled out.
    pub fn decode(&self, ids: &dyn Array) -> Result<LargeStringArray> {
        use DataType::{FixedSizeList, LargeList, List};
        if !matches!(ids.data_type(), List(item) | LargeList(item) | FixedSizeList(item, _) if item.data_type().is_integer())
        {
            return Err(Error::argument(format!(
                "expected lists of ids, not {}",
                spell(ids.data_type())
            )));
        }
        let lists =
            cast_with_options(ids, &DataType::new_large_list(DataType::UInt32, true), &STRICT)?;
        let decode = |ids: &dyn Array| match ids.null_count() {
            0 => self.decode_ids(ids.as_primitive::<UInt32Type>().values()),
            _ => Err(Error::data("an id is null")),
        };
        let rows = lists.as_list::<i64>().iter().enumerate();
        rows.map(|(row, ids)| ids.map(|ids| decode(&ids).at(format_args!("row {row}"))).transpose())
            .collect()
    }
}

fn shares(texts: &Texts, rows: usize) -> Vec<Range<usize>> {
    let mut shares = Vec::new();
    let mut start = 0;
    let mut bytes = 0;
    for row in 0..rows {
        bytes += texts.get(row).map_or(0, str::len);
        if bytes >= SHARE_BYTES && row + 1 < rows {
            shares.push(start..row + 1);
            start = row + 1;
            bytes = 0;
        }
    }
    shares.push(start..rows);
    shares
}
