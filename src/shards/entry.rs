//! One shard to be read: where it is, and how its ids lie in it.

use super::layout::Layout;
use crate::storage::Location;

pub(crate) struct Entry {
    pub location: Location,
    pub layout: Layout,
    /// The bytes of an id, and those before the first.
    pub width: u8,
    pub header_len: u16,
    /// The file's size.
    pub bytes: u64,
    /// Without the padding of a last chunk.
    pub tokens: u64,
}
