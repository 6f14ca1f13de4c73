//! Rows to files. Any thread encodes a group of batches, and one appends the results in order.

mod csv;
mod encode;
mod file;
mod folder;
mod json;
mod manifest;
mod marker;
mod part_names;
mod style;

pub(crate) use encode::{Encoded, Encoder};
pub(crate) use file::TableFile;
pub(crate) use folder::{Claim, OutputFolder};
pub(super) use manifest::Manifest;
pub(crate) use manifest::Written;
pub(crate) use marker::Marker;
pub(crate) use manifest::OutputKind;
pub(super) use manifest::writer_of;
pub(crate) use part_names::{part_name, parts_in};
pub(crate) use style::{COMPRESSION, ESCAPE_FORMULAS, Format, OUTPUT_FORMAT, Style};

pub(crate) use super::partition::folder as partition_folder;
