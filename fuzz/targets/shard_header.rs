//! A shard without a manifest.
#![no_main]

use stook_fuzz::{check, options, put, read_shards, scan};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    put("fuzzed.bin", data);
    read_shards("fuzzed.bin");
    check(|| scan("fuzzed.bin", options().set("format", "tokens")));
});
