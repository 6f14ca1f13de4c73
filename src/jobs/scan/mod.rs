//! `scan`, `take` and `info`: a dataset's rows as a stream or as files, and what it holds.

mod info;
mod mark;
mod packed;
mod rows;
mod take;

pub(crate) use info::{INFO, TASKS};
pub use info::{TaskInfo, info, tasks};
pub(crate) use mark::MARK;
pub use mark::mark;
pub(crate) use rows::OPTIONS;
pub use rows::{scan, scan_into};
pub(crate) use take::TAKE;
pub use take::take;
