//! A pack's manifest, a folder's, and a model's description.
#![no_main]

use stook_fuzz::{check, options, put, read_shards, scan};

const PACKS: [&str; 4] =
    ["raw", "all/masks/data/raw", "all/masks/data/parquet", "all/masks/data/litdata"];

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    for pack in PACKS {
        put(&format!("{pack}/manifest.tokens.json"), data);
        read_shards(pack);
        check(|| stook::verify(pack, &options()).map(drop));
        check(|| stook::show(pack, &options()).map(drop));
    }
    put("codes/_manifest.assign.json", data);
    check(|| scan("codes", options()));
    for model in ["model", "all/vectors/data/rotated"] {
        put(&format!("{model}/model.json"), data);
        check(|| stook::Model::open(model, &options()).map(drop));
    }
});
