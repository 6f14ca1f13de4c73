//! CSV against `csv-core`: what stook accepts has the same cells, and what `csv-core` writes is accepted.
#![no_main]

use arrow_array::cast::AsArray;
use csv_core::{ReadFieldResult, Reader, Writer};
use stook::{Dataset, Result};
use stook_fuzz::{check, options, put, scan};

/// It leaves no doubt about the encoding, nor about spaces after a delimiter.
const FIRST_ROW: &str = "left,right\n";

type Rows = Vec<Vec<String>>;

fn read_by_stook(text: &str) -> Result<Rows> {
    put("fuzzed.csv", text.as_bytes());
    let opening = options().set("delimiter", ",").set("header", false);
    let opening = opening.set("schema", "column1 string, column2 string");
    let dataset = Dataset::open(&["fuzzed.csv"], &opening)?;
    let mut rows = Rows::new();
    for batch in stook::scan(&dataset, &options())? {
        let batch = batch?;
        let left = batch.column(0).as_string::<i32>();
        let right = batch.column(1).as_string::<i32>();
        for (left, right) in left.iter().zip(right) {
            rows.push(vec![left.unwrap_or_default().into(), right.unwrap_or_default().into()]);
        }
    }
    Ok(rows)
}

/// Without the lines of spaces, which stook takes for empty ones.
fn read_by_library(text: &str) -> Rows {
    let mut reader = Reader::new();
    let mut unread = text.as_bytes();
    let mut cell = vec![0; text.len() + 1];
    let mut filled = 0;
    let mut row = Vec::new();
    let mut rows = Rows::new();
    loop {
        let (result, read, written) = reader.read_field(unread, &mut cell[filled..]);
        unread = &unread[read..];
        filled += written;
        match result {
            ReadFieldResult::End => break,
            ReadFieldResult::InputEmpty | ReadFieldResult::OutputFull => {}
            ReadFieldResult::Field { record_end } => {
                row.push(String::from_utf8(cell[..filled].to_vec()).unwrap());
                filled = 0;
                if record_end {
                    rows.push(row);
                    row = Vec::new();
                }
            }
        }
    }
    rows.retain(|row| row.len() > 1 || !row[0].trim_ascii().is_empty());
    rows
}

fn written_by_library(left: &str, right: &str) -> String {
    let mut writer = Writer::new();
    let mut out = vec![0; 2 * (left.len() + right.len()) + 8];
    let (_, _, mut len) = writer.field(left.as_bytes(), &mut out);
    let (_, written) = writer.delimiter(&mut out[len..]);
    len += written;
    let (_, _, written) = writer.field(right.as_bytes(), &mut out[len..]);
    len += written;
    let (_, written) = writer.terminator(&mut out[len..]);
    out.truncate(len + written);
    String::from_utf8(out).unwrap()
}

libfuzzer_sys::fuzz_target!(|data: &str| {
    put("guessed.csv", data.as_bytes());
    check(|| scan("guessed.csv", options()));

    let text = format!("{FIRST_ROW}{data}");
    check(|| {
        assert_eq!(read_by_stook(&text)?, read_by_library(&text));
        Ok(())
    });

    let (left, right) = data.split_at(data.floor_char_boundary(data.len() / 2));
    let text = format!("{FIRST_ROW}{}", written_by_library(left, right));
    assert_eq!(read_by_stook(&text).unwrap()[1..], [[left, right]]);
});
