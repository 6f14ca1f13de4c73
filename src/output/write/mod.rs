//! Rows to files. Any thread encodes a group of batches, and one appends the results in order.

mod csv;
mod encode;
mod file;
mod folder;
mod json;
mod marker;
mod part_names;
mod row_groups;
mod style;

pub(crate) use encode::{Encoded, Encoder};
pub(crate) use file::TableFile;
pub(crate) use folder::{Claim, OutputFolder};
pub(crate) use marker::Marker;
pub(crate) use part_names::{part_name, parts_in};
pub(crate) use style::{COMPRESSION, ESCAPE_FORMULAS, Format, OUTPUT_FORMAT, Style};
