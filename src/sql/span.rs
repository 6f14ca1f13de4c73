//! The bounds of a slice, for lists and strings alike.

use std::ops::Range;

/// Which of `len` things, counted from 0, `[first:last]` takes.
pub(super) fn span(len: i64, first: i64, last: i64) -> Range<i64> {
    let start = if first < 0 { len + first } else { first - 1 };
    let end = if last < 0 { len + last + 1 } else { last };
    let start = start.clamp(0, len);
    start..end.clamp(start, len)
}
