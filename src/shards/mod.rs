//! The token file layouts, and the manifest that describes a pack.

mod delimited;
mod entry;
mod foreign;
mod index;
mod layout;
pub(crate) mod litdata;
mod manifest;
mod names;
mod open;
mod pack;
mod parquet;
mod reader;
mod relay;
mod sequence;
mod set;
mod stretch;
mod summed;
mod writer;

pub(crate) use delimited::Delimited;
pub(crate) use foreign::Hints;
pub(crate) use layout::{Dtype, Layout};
pub(crate) use manifest::{Extras, Manifest, Overflow, Packing, Shard, Style, Tail, Tally};
pub(crate) use names::{Names, Split, is_of_a_shard};
pub(crate) use open::OpenShard;
pub(crate) use pack::Pack;
pub(crate) use reader::ShardReader;
pub(crate) use relay::Backlog;
pub(crate) use sequence::Sequence;
pub(crate) use set::{Origin, ShardSet};
pub(crate) use stretch::{IGNORED_LABEL, Stretch, Wanted, widen};
pub(crate) use writer::{ShardFiles, ShardWriter};
