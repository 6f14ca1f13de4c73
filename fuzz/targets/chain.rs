//! A plan with steps, and after a NUL the file beside it. `SUM` stands for that file's checksum.
#![no_main]

use stook::Dataset;
use stook_fuzz::{check, halves, load, options, put, scan, stays_inside};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let (plan, beside) = halves(data);
    let plan = String::from_utf8_lossy(plan);
    if stays_inside(&plan) {
        let checksum = format!("{:016x}", xxhash_rust::xxh3::xxh3_64(beside));
        put("fuzzed.json", plan.replace("SUM", &checksum).as_bytes());
        put("fuzzed.selection", beside);
        check(|| scan("fuzzed.json", options()));
        check(|| scan("fuzzed.json", options().set("limit", 2)));
        check(|| load("fuzzed.json", options().set("shuffle", true), None));
        let reporting = options().set("report", "fuzzed.html").set("overwrite", true);
        check(|| stook::info(&Dataset::open(&["fuzzed.json"], &options())?, &reporting).map(drop));
    }
});
