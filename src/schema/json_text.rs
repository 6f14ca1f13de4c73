//! Values as JSON text. Strings take our own escaping; most other types take Arrow's encoders.

use std::sync::Arc;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_json::writer::{Encoder, EncoderFactory, EncoderOptions, NullableEncoder, make_encoder};
use arrow_schema::{ArrowError, DataType, FieldRef};

use super::texts::Texts;
use super::{escape, mixed};
use crate::error::{Error, Result};
use crate::runtime::Isa;

pub(crate) fn options(isa: Isa) -> EncoderOptions {
    EncoderOptions::default().with_explicit_nulls(true).with_encoder_factory(Arc::new(Own(isa)))
}

#[derive(Debug)]
struct Own(Isa);

struct With<F>(F);

impl<F: FnMut(usize, &mut Vec<u8>)> Encoder for With<F> {
    fn encode(&mut self, row: usize, out: &mut Vec<u8>) {
        self.0(row, out)
    }
}

impl EncoderFactory for Own {
    fn make_default_encoder<'a>(
        &self,
        field: &'a FieldRef,
        array: &'a dyn Array,
        options: &'a EncoderOptions,
    ) -> Result<Option<NullableEncoder<'a>>, ArrowError> {
        let isa = self.0;
        let external = |error: Error| ArrowError::ExternalError(error.into());
        let encoder: Box<dyn Encoder> = match array.data_type() {
            text if text.is_string() => {
                let texts = Texts::new(array).map_err(external)?;
                let is_mixed = mixed::is_mixed(field);
                Box::new(With(move |row, out: &mut Vec<u8>| {
                    match texts.get(row).unwrap_or_default() {
                        json if is_mixed && mixed::is_json(json) => {
                            out.extend(json.bytes().filter(|byte| !b"\r\n".contains(byte)))
                        }
                        text => escape::quote(isa, text, out),
                    }
                }))
            }
            number if number.is_floating() => {
                let floats = arrow_cast::cast(array, &DataType::Float64)?;
                let floats = floats.as_primitive::<Float64Type>().clone();
                let is_wide = *number == DataType::Float64;
                Box::new(With(move |row, out: &mut Vec<u8>| {
                    write_float(floats.value(row), is_wide, out)
                }))
            }
            // Arrow's own would encode the items as if they had the list's metadata.
            DataType::List(item) => {
                let lists = array.as_list::<i32>();
                let span = |row| lists.offsets()[row] as usize..lists.offsets()[row + 1] as usize;
                list_encoder(make_encoder(item, lists.values(), options)?, span)
            }
            DataType::LargeList(item) => {
                let lists = array.as_list::<i64>();
                let span = |row| lists.offsets()[row] as usize..lists.offsets()[row + 1] as usize;
                list_encoder(make_encoder(item, lists.values(), options)?, span)
            }
            DataType::FixedSizeList(item, len) => {
                let len = *len as usize;
                let items = make_encoder(item, array.as_fixed_size_list().values(), options)?;
                list_encoder(items, move |row| row * len..(row + 1) * len)
            }
            // JSON's keys are strings, so other maps become lists of entries.
            DataType::Map(entries, _) if !array.as_map().keys().data_type().is_string() => {
                let map = array.as_map();
                let span = |row| map.offsets()[row] as usize..map.offsets()[row + 1] as usize;
                list_encoder(make_encoder(entries, map.entries(), options)?, span)
            }
            _ => return Ok(None),
        };
        Ok(Some(NullableEncoder::new(encoder, array.nulls().cloned())))
    }
}

/// Arrow writes null for the three that are not finite. This is how Python spells them.
#[inline]
fn write_float(value: f64, is_wide: bool, out: &mut Vec<u8>) {
    match value {
        f64::INFINITY => out.extend_from_slice(b"Infinity"),
        f64::NEG_INFINITY => out.extend_from_slice(b"-Infinity"),
        _ if value.is_nan() => out.extend_from_slice(b"NaN"),
        // Writing to a `Vec` cannot fail.
        _ if is_wide => drop(serde_json::to_writer(out, &value)),
        _ => drop(serde_json::to_writer(out, &(value as f32))),
    }
}

/// `span` tells which items a row has.
fn list_encoder<'a>(
    mut items: NullableEncoder<'a>,
    span: impl Fn(usize) -> std::ops::Range<usize> + 'a,
) -> Box<dyn Encoder + 'a> {
    Box::new(With(move |row: usize, out: &mut Vec<u8>| {
        out.push(b'[');
        for (number, item) in span(row).enumerate() {
            if number > 0 {
                out.push(b',');
            }
            if items.is_null(item) {
                out.extend_from_slice(b"null")
            } else {
                items.encode(item, out)
            }
        }
        out.push(b']');
    }))
}
