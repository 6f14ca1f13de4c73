//! JSON as rows, and as what is packed: texts, conversations, completions, or ids with their mask.
#![no_main]

use stook_fuzz::{check, load, options, put, scan};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    put("fuzzed.jsonl", data);
    check(|| scan("fuzzed.jsonl", options()));
    put("rows.json", data);
    check(|| scan("rows.json", options().set("format", "json").set("field", "data")));
    let loading = || options().set("tokenizer", "bytes").set("seq_len", 32).set("samples", 2);
    check(|| load("fuzzed.jsonl", loading(), None));
    let chatting = loading().set("chat_template", "all/chat/chat.jinja");
    check(|| load("fuzzed.jsonl", chatting.set("overflow", "truncate"), None));
});
