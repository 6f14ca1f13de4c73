//! A plan.
#![no_main]

use stook_fuzz::{check, load, options, put, scan, stays_inside};

libfuzzer_sys::fuzz_target!(|data: &str| {
    if stays_inside(data) {
        put("fuzzed.json", data.as_bytes());
        check(|| scan("fuzzed.json", options()));
        check(|| load("fuzzed.json", options().set("shuffle", true), None));
    }
});
