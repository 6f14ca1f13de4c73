//! The options of a dataset, which every job's input takes.

use super::format::Format;
use crate::options::{COMMON, Kind, Spec, Table};

pub(crate) static OPTIONS: Table = Table {
    name: "dataset",
    summary: "Open files, folders and globs as rows",
    own: &[
        Spec::new(
            "format",
            Kind::Choice(Format::NAMES),
            "The files' format. Default: by their extensions",
        ),
        Spec::new("include", Kind::List, "Keep only files whose path holds one of these texts")
            .aliases(&["filenames_subset"]),
        Spec::new(
            "file_fraction",
            Kind::Fraction,
            "Then keep only the first files, this share of them",
        )
        .default("1")
        .aliases(&["percentage"]),
        Spec::new(
            "infer_bytes",
            Kind::Bytes,
            "How much of each text-based file decides its columns. Default: 16MiB shared among the files, at least 256KiB each",
        ),
    ],
    common: COMMON,
};

pub(super) const FOR_FILES: &[&str] = &["format", "include", "file_fraction", "infer_bytes"];
