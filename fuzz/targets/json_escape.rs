//! A string written as JSON Lines, against `serde_json`. `STOOK_ISA` chooses the kernel.
#![no_main]

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray};
use stook::Dataset;
use stook_fuzz::options;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let column: ArrayRef = Arc::new(StringArray::from(vec![text]));
    let batch = RecordBatch::try_from_iter([("text", column)]).unwrap();
    let dataset = Dataset::from_batches(batch.schema(), vec![batch], &options()).unwrap();
    let mut written = Vec::new();
    stook::scan_into(&dataset, &options().set("output_format", "jsonl"), &mut written).unwrap();
    let expected = serde_json::json!({ "text": text });
    assert_eq!(String::from_utf8(written).unwrap(), format!("{expected}\n"));
});
