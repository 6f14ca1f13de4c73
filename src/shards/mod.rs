//! The token file layouts, and the manifest that describes a pack.

mod layout;
mod manifest;
mod names;
mod pack;
mod reader;
mod writer;

pub(crate) use layout::{Dtype, Layout};
pub(crate) use manifest::{Manifest, Packing, Shard, ShardFile, Style, Tail, Tally};
pub(crate) use names::{Names, Split};
pub(crate) use pack::Pack;
pub(crate) use reader::ShardReader;
pub(crate) use writer::ShardWriter;
