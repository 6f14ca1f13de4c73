//! A Parquet file, as a table and as the shard of a pack.
#![no_main]

use stook_fuzz::{check_parquet, load, options, put, put_shard, scan};

const PACK: &str = "all/masks/data/parquet";

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    put("fuzzed.parquet", data);
    check_parquet(|| scan("fuzzed.parquet", options()));
    check_parquet(|| scan("fuzzed.parquet", options().set("filter", "row_id > 7")));
    put_shard(PACK, "tokens_00000.parquet", data);
    check_parquet(|| scan(PACK, options()));
    check_parquet(|| load(PACK, options().set("shuffle", true), None));
    check_parquet(|| stook::verify(PACK, &options()).map(drop));
});
