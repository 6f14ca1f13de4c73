//! A file of an index of `dedup`. The first byte says which, and how the rest changes it.
#![no_main]

use std::fs;
use std::sync::Once;

use serde_json::{Map, Value};
use stook::{Dataset, Options};
use stook_fuzz::{check, copy_folder, count, edit_json, options, put};

const BUCKETS: usize = 4096;
static SIGNED: Once = Once::new();

fn rows() -> Dataset {
    Dataset::open(&["rows.jsonl"], &options().set("limit", 20)).unwrap()
}

fn comparing(options: Options) -> Options {
    let options = options.set("column", "text").set("threshold", 0.5).set("prefer", "id");
    options.set("unit", "chars").set("ngram", 2).set("bands", 2).set("band_size", 1)
}

fn end_of(note: &Map<String, Value>) -> u64 {
    // A list of two numbers is a range too.
    let end = note.get("range").and_then(|range| range["end"].as_u64().or(range[1].as_u64()));
    end.unwrap_or(0)
}

/// The fields of an object replace the note's own. Anything else replaces the note.
fn put_note(name: &str, data: &[u8]) {
    match serde_json::from_slice::<Map<String, Value>>(data) {
        // A true index of so many rows takes as much room.
        Ok(fields) if ((1_u64 << 24)..=(1 << 39)).contains(&end_of(&fields)) => {}
        Ok(fields) => edit_json(name, |note| note.as_object_mut().unwrap().extend(fields)),
        Err(_) => put(name, data),
    }
}

/// With the fences and the checksum that they need to be believed.
fn put_records(name: &str, note: &str, data: &[u8]) {
    let mut records: Vec<[u8; 16]> = data.as_chunks::<16>().0.to_vec();
    let bucket_of = |record: &[u8; 16]| (u128::from_le_bytes(*record) >> 116) as usize;
    records.sort_by_key(bucket_of);
    let mut file: Vec<u8> = records.as_flattened().to_vec();
    let mut before = 0_usize;
    let mut sum = 0_u64;
    for bucket in 0..=BUCKETS {
        while before < records.len() && bucket_of(&records[before]) < bucket {
            sum = sum.wrapping_add(xxhash_rust::xxh3::xxh3_64(&records[before]));
            before += 1;
        }
        file.extend_from_slice(&(before as u64).to_le_bytes());
        file.extend_from_slice(&sum.to_le_bytes());
    }
    put(name, &file);
    edit_json(note, |note| note["checksum"] = Value::from(format!("{sum:016x}")));
}

/// From the first fence on.
fn put_fences(name: &str, data: &[u8]) {
    let mut file = fs::read(name).unwrap();
    let start = file.len() - 16 * (BUCKETS + 1);
    file[start..].iter_mut().zip(data).for_each(|(old, new)| *old = *new);
    put(name, &file);
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    SIGNED.call_once(|| {
        for (stage, note) in [("sign", "signed/signed.json"), ("match", "signed/matched.json")] {
            let staging = comparing(options()).set("index", "signed").set("stage", stage);
            stook::dedup(&rows(), None, &staging).map(drop).unwrap();
            // With these, no change would get any further.
            edit_json(note, |note| {
                let is_checksum = |name: &str| name == "note_checksum" || name == "ranks_checksum";
                note.as_object_mut().unwrap().retain(|name, _| !is_checksum(name));
            });
        }
    });
    if let Some((&choice, rest)) = data.split_first() {
        copy_folder("signed", "index");
        match choice % 8 {
            0 => put_note("index/signed.json", rest),
            1 => put_note("index/matched.json", rest),
            2 => put_records("index/keys.bin", "index/signed.json", rest),
            3 => put_records("index/pairs.bin", "index/matched.json", rest),
            4 => put_fences("index/keys.bin", rest),
            5 => put("index/ranks.bin", rest),
            6 => put("index/starts.bin", rest),
            _ => put("index/texts.bin", rest),
        }
        for role in ["against", "index"] {
            let searching = comparing(Options::new()).set(role, "index").set("scores", true);
            check(|| count(&rows().dedup(&searching)?).map(drop));
        }
    }
});
