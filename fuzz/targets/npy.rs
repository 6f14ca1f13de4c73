//! A `.npy` file, as rows, as ids, as centroids and as a rotation.
#![no_main]

use stook_fuzz::{check, options, put, scan};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    put("fuzzed.npy", data);
    check(|| scan("fuzzed.npy", options()));
    check(|| scan("fuzzed.npy", options().set("format", "tokens")));
    put("model/centroids.npy", data);
    check(|| stook::Model::open("model", &options()).map(drop));
    put("all/vectors/data/rotated/rotation.npy", data);
    check(|| stook::Model::open("all/vectors/data/rotated", &options()).map(drop));
});
