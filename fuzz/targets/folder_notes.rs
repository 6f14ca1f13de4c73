//! What other programs' folders say of themselves: a Delta log, and the notes of `save_to_disk`.
#![no_main]

use stook_fuzz::{check, options, put, scan};

const ROWS: &[u8] = b"{\"id\":1}\n";

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    put("delta/k=1/a.jsonl", ROWS);
    put("delta/_delta_log/00000000000000000000.json", data);
    check(|| scan("delta", options()));
    put("saved/train/a.jsonl", ROWS);
    put("saved/train/dataset_info.json", b"{}");
    put("saved/train/state.json", data);
    put("saved/dataset_dict.json", data);
    check(|| scan("saved", options()));
    check(|| scan("saved/train", options()));
});
