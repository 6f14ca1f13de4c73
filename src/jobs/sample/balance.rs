//! Subsets that draw evenly from groups. Their order is worked out without the rows' bytes, and the
//! second pass keeps only the rows of the largest subset.

use super::passes::Passes;
use super::records::BUCKETS;
use crate::error::Result;
use crate::runtime::Context;
use crate::steps::sample::balance::level;
use crate::storage::Sorter;

impl Passes<'_> {
    pub fn balanced(&mut self) -> Result<()> {
        let context = &self.job.context;
        self.job.dataset.keep_for_rereading(context)?;
        let mut drawn = Sorter::new(context);
        let mut rows = 0;
        let mut total = 0;
        self.run(0..0, |_, record, _, progress| {
            drawn.progress = progress;
            drawn.push(record.key, record.size, bytemuck::bytes_of(&[rows, record.group]))?;
            rows += 1;
            total += record.size;
            Ok(true)
        })?;
        self.set_limits(Some(total));
        let (levelled, groups) = level(drawn, context)?;
        self.groups = Some(groups);

        let mut places = place(levelled, self.largest_limit(), context)?.sorted()?;
        let mut kept = Sorter::new(context);
        let mut number = 0;
        self.run(0..BUCKETS, |_, record, row, progress| {
            if places.next_key() == Some(number)
                && let Some(place) = places.next()?
            {
                kept.progress = progress;
                kept.push(place.value, record.size, row.unwrap_or_default())?;
            }
            number += 1;
            Ok(true)
        })?;
        drop(places);
        self.write(kept)
    }
}

/// The place of each row within the limit, under the row's number.
fn place(levelled: Sorter, limit: u64, context: &Context) -> Result<Sorter> {
    let mut levelled = levelled.sorted()?;
    let mut places = Sorter::new(context);
    let mut place = 0;
    let mut room = limit;
    while let Some(row) = levelled.next()?.filter(|row| row.value <= room) {
        places.push(bytemuck::pod_read_unaligned(row.bytes), place, &[])?;
        place += 1;
        room -= row.value;
    }
    Ok(places)
}
