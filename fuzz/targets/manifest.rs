//! A pack's manifest, a folder's, and a model's description.
#![no_main]

use stook_fuzz::{check, options, put, read_shards, scan};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    put("raw/manifest.tokens.json", data);
    read_shards("raw");
    check(|| stook::verify("raw", &options()).map(drop));
    put("codes/_manifest.assign.json", data);
    check(|| scan("codes", options()));
    put("model/model.json", data);
    check(|| stook::Model::open("model", &options()).map(drop));
});
