//! A loader's state.
#![no_main]

use stook_fuzz::{check, load, load_mixture, options};

libfuzzer_sys::fuzz_target!(|data: &str| {
    let loading = || options().set("batch_size", 4);
    check(|| load("rows.jsonl", loading(), Some(data)));
    check(|| load("raw", loading().set("seq_len", 5), Some(data)));
    let text = || loading().set("tokenizer", "bytes").set("seq_len", 12).set("samples", 24);
    check(|| load("rows.jsonl", text(), Some(data)));
    check(|| load("rows.jsonl", text().set("packing", "best_fit"), Some(data)));
    check(|| load_mixture(&["rows.jsonl", "raw"], text().set("weights", "1,2"), Some(data)));
});
