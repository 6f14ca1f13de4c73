//! A `.npy` file, as rows and as centroids.
#![no_main]

use stook_fuzz::{check, options, put, scan};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    put("fuzzed.npy", data);
    check(|| scan("fuzzed.npy", options()));
    put("model/centroids.npy", data);
    check(|| stook::Model::open("model", &options()).map(drop));
});
