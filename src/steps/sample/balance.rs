//! The order that draws evenly from groups: a row stands at its group's size up to and with it.
//!
//! So every start of that order holds each group up to one cap.

use std::collections::HashMap;

use crate::error::{Error, Result};
use crate::runtime::Context;
use crate::storage::Sorter;

/// In a map that grows by doubling.
const GROUP_BYTES: usize = 64;

/// Each row's size and number under its level, and how many groups there are.
pub(crate) fn level(drawn: Sorter, context: &Context) -> Result<(Sorter, usize)> {
    let mut drawn = drawn.sorted()?;
    let mut levelled = Sorter::new(context);
    let mut sizes = HashMap::new();
    let most_groups = (context.memory / 4 / GROUP_BYTES).max(1 << 16);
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
