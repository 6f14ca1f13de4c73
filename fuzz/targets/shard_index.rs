//! The index of a Megatron shard, and of a raw one.
#![no_main]

use stook_fuzz::{put, read_shards};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    put("megatron/tokens_00000.idx", data);
    read_shards("megatron/tokens_00000.bin");
    put("raw/tokens_00000.ds.index", data);
    read_shards("raw/tokens_00000.ds");
});
