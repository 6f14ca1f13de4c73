//! A chunk of litdata, its index, and a loss mask.
#![no_main]

use stook_fuzz::{check, options, put, put_shard, read_shards};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    put_shard("all/masks/data/litdata", "tokens_00000.bin", data);
    put("all/masks/data/litdata/index.json", data);
    put("all/masks/data/raw/tokens_00000.ds.loss", data);
    for pack in ["all/masks/data/litdata", "all/masks/data/raw"] {
        read_shards(pack);
        check(|| stook::verify(pack, &options()).map(drop));
        check(|| stook::show(pack, &options()).map(drop));
    }
});
