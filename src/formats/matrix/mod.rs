//! Dense numbers as one column, with a row for each index of the first axis.

mod column;
mod vectors;

pub(super) use column::row_len;
pub(crate) use column::{VALUE, VECTOR, batch, field, with_ids};
