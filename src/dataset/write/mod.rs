//! Rows to files. Any thread encodes a group of batches, and one appends the results in order.

mod csv;
mod encode;
mod escape;
mod file;
mod folder;
mod json;
mod style;

pub(crate) use encode::{Encoded, Encoder};
pub(crate) use file::TableFile;
pub(super) use folder::check_finished;
pub(crate) use folder::{Claim, OutputFolder};
pub(super) use json::options as json_options;
pub(crate) use style::{COMPRESSION, Format, OUTPUT_FORMAT, Style};

pub(crate) use super::partition::folder as partition_folder;
