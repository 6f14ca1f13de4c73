//! Any text, through each set of rules and the redaction. No text is an error.
#![no_main]

use arrow_array::Array;
use stook::Options;
use stook_fuzz::{batches, count, strings};

const SETS: [&str; 6] =
    ["gopher_repetition", "gopher_quality", "c4", "fineweb_quality", "code", "fineweb"];

libfuzzer_sys::fuzz_target!(|data: &str| {
    let page = strings("text", &[data]);
    for rules in SETS {
        let cleaning = Options::new().set("rules", rules);
        let kept = count(&page.clean(&cleaning).unwrap()).unwrap();
        // Scoring takes every measure, and dropping stops at the first that is too high.
        let scored = batches(&page.clean(&cleaning.set("scores", true)).unwrap()).unwrap();
        assert_eq!(kept, scored[0].column_by_name("reason").unwrap().null_count(), "{rules}");
    }
    let redacted = page.clean(&Options::new().set("redact", "email,ip")).unwrap();
    assert_eq!(count(&redacted).unwrap(), 1);
});
