//! SQL, as a filter and as columns, and type names.
#![no_main]

use stook_fuzz::{check, options, scan};

libfuzzer_sys::fuzz_target!(|data: &str| {
    for option in ["filter", "columns", "schema"] {
        check(|| scan("rows.jsonl", options().set(option, data)));
    }
});
