//! SQL, as a filter and as columns, and type names.
#![no_main]

use stook_fuzz::{check, options, put, scan};

const ROWS: &str = r#"{"id":-9223372036854775808,"lang":"a","text":"é 1","vector":[0.5,7]}
{"id":2,"text":"","vector":[]}"#;

libfuzzer_sys::fuzz_target!(|data: &str| {
    put("few.jsonl", ROWS.as_bytes());
    for option in ["filter", "columns", "schema"] {
        check(|| scan("few.jsonl", options().set(option, data)));
    }
});
