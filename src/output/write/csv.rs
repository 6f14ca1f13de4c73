//! Rows as CSV. A null is an empty field, an empty string is `""`, and a nested value is JSON.
//!
//! A string that looks like a number, a date or a boolean is quoted, and so is read back as a string.

use std::sync::atomic::{AtomicBool, Ordering};

use arrow_array::{ArrayRef, RecordBatch};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_json::writer::{EncoderOptions, NullableEncoder, make_encoder};
use arrow_schema::{DataType, FieldRef, Schema};

use super::style::Style;
use crate::error::{At, Result};
use crate::runtime::Isa;
use crate::schema::Texts;
use crate::schema::{json_text, mixed, spelled};

const FORMAT: FormatOptions = FormatOptions::new().with_display_error(false);

pub(super) struct Csv {
    delimiter: u8,
    style: Style,
    has_warned: AtomicBool,
}

enum Cells<'a> {
    Strings(Texts),
    /// The cells as they are stored, and as text.
    Mixed(Texts, Texts),
    /// Numbers, dates and booleans, which are read back as such.
    Typed(ArrayFormatter<'a>),
    /// Whatever else is read back as a string.
    Spelled(ArrayFormatter<'a>),
    Nested(NullableEncoder<'a>),
}

impl Csv {
    pub fn new(delimiter: u8, style: Style) -> Self {
        Self { delimiter, style, has_warned: AtomicBool::new(false) }
    }

    pub fn header(&self, schema: &Schema) -> Vec<u8> {
        let mut out = Vec::new();
        for field in schema.fields() {
            self.write_string(field.name(), field.name(), &mut out);
            out.push(self.delimiter);
        }
        if let Some(last) = out.last_mut() {
            *last = b'\n';
        }
        out
    }

    pub fn lines(
        &self,
        batch: &RecordBatch,
        rows: impl Iterator<Item = usize>,
        isa: Isa,
        out: &mut Vec<u8>,
        mut ended: impl FnMut(usize),
    ) -> Result<()> {
        let for_json = json_text::options(isa);
        let mut columns = Vec::new();
        for (field, array) in batch.schema_ref().fields().iter().zip(batch.columns()) {
            let name = field.name();
            let cells = Cells::new(field, array, &for_json).at(format_args!("column {name:?}"))?;
            columns.push((name, array.logical_nulls(), cells));
        }
        let mut text = String::new();
        let mut nested = Vec::new();
        for row in rows {
            let start = out.len();
            for (number, (name, nulls, cells)) in columns.iter_mut().enumerate() {
                if number > 0 {
                    out.push(self.delimiter);
                }
                text.clear();
                match cells {
                    _ if nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) => {}
                    Cells::Strings(values) => {
                        self.write_string(values.get(row).unwrap_or_default(), name, out)
                    }
                    Cells::Mixed(cells, texts) => match cells.get(row).unwrap_or_default() {
                        scalar
                            if mixed::is_json(scalar) && !scalar.starts_with(['"', '[', '{']) =>
                        {
                            out.extend_from_slice(scalar.as_bytes())
                        }
                        _ => self.write_string(texts.get(row).unwrap_or_default(), name, out),
                    },
                    Cells::Typed(values) => {
                        values.value(row).write(&mut text)?;
                        out.extend_from_slice(text.as_bytes());
                    }
                    Cells::Spelled(values) => {
                        values.value(row).write(&mut text)?;
                        self.write_string(&text, name, out);
                    }
                    Cells::Nested(values) => {
                        nested.clear();
                        values.encode(row, &mut nested);
                        write_field("", &String::from_utf8_lossy(&nested), out);
                    }
                }
            }
            // An empty line would be no row.
            out.extend_from_slice(if out.len() == start { b"\"\"\n" } else { b"\n" });
            ended(out.len());
        }
        Ok(())
    }

    fn write_string(&self, text: &str, column: &str, out: &mut Vec<u8>) {
        if !is_formula(text) {
            return write_field("", text, out);
        }
        if self.style.escapes_formulas {
            return write_field("'", text, out);
        }
        if !self.has_warned.load(Ordering::Relaxed)
            && !self.has_warned.swap(true, Ordering::Relaxed)
        {
            let start = &text[..text.floor_char_boundary(40)];
            self.style.monitor.warn(&format!(
                "column {column:?} holds {start:?}, which a spreadsheet would run as a formula (escape_formulas keeps it text)"
            ));
        }
        write_field("", text, out);
    }
}

impl<'a> Cells<'a> {
    fn new(field: &'a FieldRef, array: &'a ArrayRef, for_json: &'a EncoderOptions) -> Result<Self> {
        let values = match array.data_type() {
            DataType::Dictionary(_, values) => values,
            plain => plain,
        };
        let is_typed = values.is_numeric() || values.is_temporal() || *values == DataType::Boolean;
        Ok(match array.data_type() {
            _ if mixed::is_mixed(field) => {
                Self::Mixed(Texts::new(array)?, Texts::new(&mixed::as_text(array)?)?)
            }
            own if own.is_string() => Self::Strings(Texts::new(array)?),
            own if own.is_nested() => Self::Nested(make_encoder(field, array, for_json)?),
            _ if is_typed => Self::Typed(ArrayFormatter::try_new(array, &FORMAT)?),
            _ => Self::Spelled(ArrayFormatter::try_new(array, &FORMAT)?),
        })
    }
}

/// A sign alone, or with a number, computes nothing.
fn is_formula(text: &str) -> bool {
    let text = text.trim_start_matches(['\t', '\r']);
    matches!(text.as_bytes(), [b'=' | b'+' | b'-' | b'@', _, ..]) && text.parse::<f64>().is_err()
}

fn write_field(prefix: &str, text: &str, out: &mut Vec<u8>) {
    let bytes = text.as_bytes();
    if !spelled::needs_quotes(text) {
        out.extend_from_slice(prefix.as_bytes());
        out.extend_from_slice(bytes);
        return;
    }
    out.push(b'"');
    out.extend_from_slice(prefix.as_bytes());
    let mut done = 0;
    for at in memchr::memchr_iter(b'"', bytes) {
        out.extend_from_slice(&bytes[done..=at]);
        done = at;
    }
    out.extend_from_slice(&bytes[done..]);
    out.push(b'"');
}
