//! Equal texts, found by sorting their 128-bit hashes.

use super::matches::{Match, Matches};
use crate::dataset::{Columns, Dataset, Reading, Rows};
use crate::error::Result;
use crate::runtime::{Context, Report};
use crate::storage::Sorter;
use crate::tokenize::Texts;

pub(super) fn find(
    dataset: &Dataset,
    columns: Columns,
    matches: &mut Matches,
    context: &Context,
) -> Result<Report> {
    let blocks = dataset.blocks_of(None, context)?;
    let (total, mut sorter, mut done) = (dataset.bytes_of(blocks.clone()), Sorter::new(context), 0);
    let meter = context.monitor.meter("hash", "bytes", total);
    let hash = |rows: Rows| {
        let (texts, count) = (Texts::new(rows.batch.column(0))?, rows.batch.num_rows());
        let hashed =
            |row| Some((rows.row_id(row), xxhash_rust::xxh3::xxh3_128(texts.get(row)?.as_bytes())));
        Ok((Vec::from_iter((0..count).filter_map(hashed)), count, rows.stored))
    };
    let reading = Reading { blocks, columns, batch_bytes: 1 << 20, row_ids: true };
    for next in dataset.read(reading, context, move || hash)? {
        let (hashes, count, stored) = next?;
        done += stored;
        sorter.progress = total.map(|total| done as f64 / total as f64);
        matches.tally.rows += count as u64;
        matches.tally.invalid_rows += (count - hashes.len()) as u64;
        for (row, hash) in hashes {
            sorter.push((hash >> 64) as u64, row, &(hash as u64).to_le_bytes())?;
        }
        meter.advance(stored);
    }
    meter.finish();

    let report = Report::new("dedup")
        .with("spilled_bytes", sorter.spilled_bytes())
        .with("code_path", "xxh3");
    // The first row of each hash that begins with the current key.
    let (mut sorted, mut firsts) = (sorter.sorted()?, Vec::<([u64; 2], u64)>::new());
    while let Some(entry) = sorted.next()? {
        let hash = [entry.key, bytemuck::pod_read_unaligned(entry.bytes)];
        firsts.retain(|(other, _)| other[0] == hash[0]);
        match firsts.iter().find(|(other, _)| *other == hash) {
            Some(&(_, nearest)) => matches.add(Match { row: entry.value, nearest, score: 1.0 })?,
            None => firsts.push((hash, entry.value)),
        }
    }
    Ok(report)
}
