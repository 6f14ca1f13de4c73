//! What opening a dataset finds out: its parts, their blocks, and the options that bear on them.

mod opened;
mod options;
mod part;
mod partition_columns;
mod query;
pub(super) mod schema_option;

pub(crate) use opened::Opened;
pub(super) use options::FOR_DISCOVERY;
pub(crate) use options::OPTIONS;
pub(crate) use part::{Part, Position};
pub(crate) use query::{Bound, Query};
