//! Rows as CSV. A null is an empty field, an empty string is `""`, and a nested value is JSON.

use arrow_array::RecordBatch;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_json::writer::{NullableEncoder, make_encoder};
use arrow_schema::Schema;

use super::json;
use crate::error::{At, Result};
use crate::runtime::Isa;

enum Cells<'a> {
    Plain(ArrayFormatter<'a>),
    Nested(NullableEncoder<'a>),
}

pub(super) fn header(schema: &Schema, delimiter: u8) -> Vec<u8> {
    let mut out = Vec::new();
    for field in schema.fields() {
        write_field(field.name().as_bytes(), &mut out);
        out.push(delimiter);
    }
    out.last_mut().into_iter().for_each(|last| *last = b'\n');
    out
}

pub(super) fn lines(
    batch: &RecordBatch,
    rows: impl Iterator<Item = usize>,
    delimiter: u8,
    isa: Isa,
    out: &mut Vec<u8>,
    mut ended: impl FnMut(usize),
) -> Result<()> {
    let (for_json, format) = (json::options(isa), FormatOptions::new().with_display_error(false));
    let mut columns = Vec::new();
    for (field, array) in batch.schema_ref().fields().iter().zip(batch.columns()) {
        let cells = match array.data_type().is_nested() {
            true => make_encoder(field, array, &for_json).map(Cells::Nested),
            false => ArrayFormatter::try_new(array, &format).map(Cells::Plain),
        };
        columns.push((array.logical_nulls(), cells.at(format_args!("column {:?}", field.name()))?));
    }
    let (mut text, mut nested) = (String::new(), Vec::new());
    for row in rows {
        let start = out.len();
        for (number, (nulls, cells)) in columns.iter_mut().enumerate() {
            out.extend((number > 0).then_some(delimiter));
            match cells {
                _ if nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) => {}
                Cells::Plain(values) => {
                    text.clear();
                    values.value(row).write(&mut text)?;
                    write_field(text.as_bytes(), out);
                }
                Cells::Nested(values) => {
                    nested.clear();
                    values.encode(row, &mut nested);
                    write_field(&nested, out);
                }
            }
        }
        // An empty line would be no row.
        out.extend_from_slice(if out.len() == start { b"\"\"\n" } else { b"\n" });
        ended(out.len());
    }
    Ok(())
}

/// Quoted if it holds any of the delimiters that a reader may guess, or starts with a space.
fn write_field(text: &[u8], out: &mut Vec<u8>) {
    if text.first().is_some_and(|first| !first.is_ascii_whitespace())
        && !text.iter().any(|byte| b"\",;\t|\r\n".contains(byte))
    {
        return out.extend_from_slice(text);
    }
    out.push(b'"');
    let mut done = 0;
    for at in memchr::memchr_iter(b'"', text) {
        out.extend_from_slice(&text[done..=at]);
        done = at;
    }
    out.extend_from_slice(&text[done..]);
    out.push(b'"');
}
