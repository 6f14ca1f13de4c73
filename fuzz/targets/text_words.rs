//! Any text, cut into words, shingles and lines, and as an evaluation set. No text is an error.
#![no_main]

use stook::Options;
use stook_fuzz::{check, count, put, strings};

libfuzzer_sys::fuzz_target!(|data: &str| {
    let twice = strings("text", &[data, data]);
    for (unit, normalizes) in [("words", true), ("words", false), ("chars", true), ("chars", false)]
    {
        let shingling = Options::new().set("unit", unit).set("normalize", normalizes);
        let bands = shingling.set("method", "minhash").set("bands", 2).set("band_size", 2);
        let kept = count(&twice.dedup(&bands).unwrap()).unwrap();
        // Equal texts pass any threshold.
        assert_eq!(count(&twice.dedup(&bands.set("threshold", 1)).unwrap()).unwrap(), kept);
    }
    count(&twice.dedup(&Options::new().set("method", "lines").set("max_count", 1)).unwrap())
        .unwrap();

    put("quiz.jsonl", serde_json::json!({ "question": data }).to_string().as_bytes());
    let against = Options::new().set("against", "quiz.jsonl").set("ngram", 3).set("min_words", 1);
    check(|| count(&twice.decontaminate(&against.set("scores", true))?).map(drop));
});
