//! Options: keys and values that a call checks against its table.

mod common;
mod given;
mod list;
mod settings;
mod table;
mod task;
mod value;

pub(crate) use common::{COLUMN, COMMON, HOLDOUT, OUTPUT, TASK, TOKENIZER};
pub use given::Options;
pub(crate) use settings::Settings;
pub use table::{Kind, Spec, Table};
pub(crate) use task::Task;
pub(crate) use value::{canonical, parse_bool, parse_bytes, parse_count};
