//! A record of an unfinished pack, and its start.
#![no_main]

use stook::Dataset;
use stook_fuzz::{check, copy_folder, options, put};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let packing = options().set("tokenizer", "bytes").set("layout", "parquet").set("shuffle", true);
    let packing = packing.set("shard_tokens", 30).set("output", "resumed").set("resume", true);
    for name in ["00000000.json", "start.json"] {
        copy_folder("all/masks/data/unfinished", "resumed");
        put(&format!("resumed/_unfinished.tokens/{name}"), data);
        check(|| {
            stook::pack(&Dataset::open(&["ids.jsonl"], &options())?, None, &packing).map(drop)
        });
    }
});
