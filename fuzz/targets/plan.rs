//! A plan.
#![no_main]

use stook_fuzz::{check, load, options, put, scan};

libfuzzer_sys::fuzz_target!(|data: &str| {
    // A plan names places. It must not lead the fuzzer to a network, a device or a plugin.
    if !["\\", ":/", "\"/", "..", "lance", "\"-\""].iter().any(|text| data.contains(text)) {
        put("fuzzed.json", data.as_bytes());
        check(|| scan("fuzzed.json", options()));
        check(|| load("fuzzed.json", options().set("shuffle", true), None));
    }
});
