//! A Snappy block, whole and as a stream, against `snap`.
#![no_main]

use std::io::Read;

// Inside a Parquet file, few mutations would reach the block.
#[path = "../../src/formats/parquet/snappy.rs"]
mod snappy;

fn unpacked(block: &[u8]) -> Option<Vec<u8>> {
    let (size, elements) = snappy::split(block)?;
    let mut out = vec![0; size];
    snappy::decompress(elements, &mut out)?;
    Some(out)
}

fn streamed(block: &[u8]) -> Option<Vec<u8>> {
    let mut out = Vec::new();
    snappy::Stream::new(block).ok()?.read_to_end(&mut out).ok()?;
    Some(out)
}

fn compare(block: &[u8]) {
    let whole = unpacked(block);
    let stream = streamed(block);
    // `snap` would allocate whatever size the block claims.
    let is_plausible = snappy::split(block).is_some();
    if is_plausible {
        assert_eq!(whole, snap::raw::Decoder::new().decompress_vec(block).ok());
    }
    // A stream leaves it to its caller to check the size.
    if whole.is_some() {
        assert_eq!(stream, whole);
    }
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    compare(data);
    let block = snap::raw::Encoder::new().compress_vec(data).unwrap();
    assert_eq!(unpacked(&block).as_deref(), Some(data));
    compare(&block);
});
