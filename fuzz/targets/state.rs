//! A loader's state.
#![no_main]

use stook_fuzz::{check, load, options};

libfuzzer_sys::fuzz_target!(|data: &str| {
    let loading = || options().set("batch_size", 4);
    check(|| load("rows.jsonl", loading(), Some(data)));
    check(|| load("raw", loading().set("seq_len", 5), Some(data)));
});
