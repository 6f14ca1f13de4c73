//! Rows as JSON Lines.

use arrow_array::RecordBatch;
use arrow_json::writer::make_encoder;

use crate::error::{At, Result};
use crate::runtime::Isa;
use crate::schema::{escape, json_text};

pub(super) fn lines(
    batch: &RecordBatch,
    rows: impl Iterator<Item = usize>,
    isa: Isa,
    out: &mut Vec<u8>,
    mut ended: impl FnMut(usize),
) -> Result<()> {
    let options = json_text::options(isa);
    let mut columns = Vec::new();
    for (field, array) in batch.schema_ref().fields().iter().zip(batch.columns()) {
        let mut key = if columns.is_empty() { Vec::new() } else { vec![b','] };
        escape::quote(isa, field.name(), &mut key);
        key.push(b':');
        let encoder =
            make_encoder(field, array, &options).at(format_args!("column {:?}", field.name()))?;
        columns.push((key, encoder));
    }
    for row in rows {
        out.push(b'{');
        for (key, encoder) in &mut columns {
            out.extend_from_slice(key);
            if encoder.is_null(row) {
                out.extend_from_slice(b"null")
            } else {
                encoder.encode(row, out)
            }
        }
        out.extend_from_slice(b"}\n");
        ended(out.len());
    }
    Ok(())
}
