//! The order that draws evenly from groups: a row stands at its group's size up to and with it.
//!
//! So every prefix holds each group up to one cap. The order is worked out without the rows' bytes,
//! and the second pass keeps only the rows of the largest subset.

use std::collections::HashMap;

use super::passes::Passes;
use super::records::BUCKETS;
use crate::error::{Error, Result};
use crate::runtime::Context;
use crate::storage::Sorter;

/// In a map that grows by doubling.
const GROUP_BYTES: usize = 64;

impl Passes<'_> {
    pub fn balanced(&mut self) -> Result<()> {
        let context = &self.job.context;
        self.job.dataset.keep_for_rereading(context)?;
        let (mut drawn, mut rows, mut total) = (Sorter::new(context), 0, 0);
        self.run(0..0, |_, record, _, progress| {
            drawn.progress = progress;
            drawn.push(record.key, record.size, bytemuck::bytes_of(&[rows, record.group]))?;
            (rows, total) = (rows + 1, total + record.size);
            Ok(true)
        })?;
        self.set_limits(Some(total));
        let (levelled, groups) = level(drawn, context)?;
        self.groups = Some(groups);

        let mut places = place(levelled, self.largest_limit(), context)?.sorted()?;
        let (mut kept, mut number) = (Sorter::new(context), 0);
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

/// Each row's size and number under its level, and how many groups there are.
fn level(drawn: Sorter, context: &Context) -> Result<(Sorter, usize)> {
    let (mut drawn, mut levelled) = (drawn.sorted()?, Sorter::new(context));
    let (mut sizes, most_groups) =
        (HashMap::new(), (context.memory / 4 / GROUP_BYTES).max(1 << 16));
    while let Some(row) = drawn.next()? {
        let [number, group]: [u64; 2] = bytemuck::pod_read_unaligned(row.bytes);
        let size = sizes.entry(group).or_insert(0);
        *size += row.value;
        levelled.push(*size, row.value, bytemuck::bytes_of(&number))?;
        if sizes.len() > most_groups {
            return Err(Error::argument(format!(
                "option balance_by: the column has over {most_groups} values (raise memory)"
            )));
        }
    }
    Ok((levelled, sizes.len()))
}

/// The place of each row within the limit, under the row's number.
fn place(levelled: Sorter, limit: u64, context: &Context) -> Result<Sorter> {
    let (mut levelled, mut places) = (levelled.sorted()?, Sorter::new(context));
    let (mut place, mut room) = (0, limit);
    while let Some(row) = levelled.next()?.filter(|row| row.value <= room) {
        places.push(bytemuck::pod_read_unaligned(row.bytes), place, &[])?;
        (place, room) = (place + 1, room - row.value);
    }
    Ok(places)
}
