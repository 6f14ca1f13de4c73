//! A string in a row of JSON Lines, against serde_json.
#![no_main]

use arrow_array::cast::AsArray;
use stook::Dataset;
use stook_fuzz::{batches, check, options, put};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let string: Vec<u8> = [&b"\""[..], data, &b"\""[..]].concat();
    // Only a long record takes the quick way.
    let start = format!("{{\"other\":\"{}\",\"text\":", "x".repeat(200));
    put("string.jsonl", &[start.as_bytes(), &string[..], &b"}\n"[..]].concat());
    let rows = Dataset::open(&["string.jsonl"], &options().set("schema", "text string"));
    let read = rows.and_then(|rows| batches(&rows));
    match serde_json::from_slice::<String>(&string) {
        Ok(text) => assert_eq!(read.unwrap()[0].column(0).as_string::<i32>().value(0), text),
        Err(_) => check(|| read.map(drop)),
    }
});
