//! A shard without a manifest.
#![no_main]

use stook_fuzz::{put, read_shards};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    put("fuzzed.bin", data);
    read_shards("fuzzed.bin");
});
