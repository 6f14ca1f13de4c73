//! The token file layouts, and the manifest that describes a pack.

mod entry;
mod foreign;
mod layout;
mod manifest;
mod names;
mod open;
mod pack;
mod reader;
mod set;
mod writer;

pub(crate) use foreign::Hints;
pub(crate) use layout::{Dtype, Layout};
pub(crate) use manifest::{Manifest, Packing, Shard, Style, Tail, Tally};
pub(crate) use names::{Names, Split, is_of_a_shard};
pub(crate) use open::{Index, widen};
pub(crate) use pack::Pack;
pub(crate) use reader::ShardReader;
pub(crate) use set::ShardSet;
pub(crate) use writer::ShardWriter;
