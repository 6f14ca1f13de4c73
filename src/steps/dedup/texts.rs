//! Equal texts, found by sorting their 128-bit hashes.

use super::matches::{Match, Matches};
use super::preference::Preference;
use crate::dataset::{Columns, Dataset, Reading, Rows};
use crate::error::Result;
use crate::runtime::{Context, Report};
use crate::schema::Texts;

pub(super) fn find(
    dataset: &Dataset,
    columns: Columns,
    preference: &Preference,
    matches: &mut Matches,
    context: &Context,
) -> Result<Report> {
    let blocks = dataset.blocks_of(None, context)?;
    let total = dataset.bytes_of(blocks.clone());
    let meter = context.monitor.meter("hash", "bytes", total);
    let for_workers = preference.clone();
    let hash = move |rows: Rows| {
        let texts = Texts::new(rows.batch.column(0))?;
        let ranks = for_workers.ranks(&rows.batch)?;
        let hashed = |row| {
            Some((
                rows.row_id(row),
                ranks[row],
                xxhash_rust::xxh3::xxh3_128(texts.get(row)?.as_bytes()),
            ))
        };
        Ok((Vec::from_iter((0..ranks.len()).filter_map(hashed)), ranks.len(), rows.stored))
    };
    let columns = preference.beside(columns, dataset)?;
    let reading = Reading { blocks, columns, batch_bytes: 1 << 20, row_ids: true };
    let mut sorter = preference.sorter(context.memory / 4, context);
    let mut done = 0;
    for next in dataset.read(reading, context, move || hash.clone())? {
        let (hashes, count, stored) = next?;
        done += stored;
        sorter.set_progress(total.map(|total| done as f64 / total as f64));
        matches.tally.rows += count as u64;
        matches.tally.invalid_rows += (count - hashes.len()) as u64;
        for (row, rank, hash) in hashes {
            sorter.push((hash >> 64) as u64, rank, row, &(hash as u64).to_le_bytes())?;
        }
        meter.advance(stored);
    }
    meter.finish();

    let sorter = sorter.by_key()?;
    let report = Report::new("dedup")
        .with("spilled_bytes", sorter.spilled_bytes())
        .with("code_path", "xxh3");
    // The first row of each hash that begins with the current key.
    let mut firsts = Vec::<([u64; 2], u64)>::new();
    let mut sorted = sorter.sorted()?;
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
