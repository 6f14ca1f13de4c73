//! The options of a dataset, which every job's input takes.

use crate::formats::Format;
use crate::options::{COMMON, Kind, Spec, Table};

pub(crate) static OPTIONS: Table = Table {
    name: "dataset",
    summary: "Open files, folders, globs and URLs as rows",
    own: &[
        Spec::new(
            "format",
            Kind::Choice(Format::NAMES),
            "The files' format. Default: by their extensions",
        ),
        Spec::new(
            "columns",
            Kind::List,
            "Names, nested fields, `expression AS name`, or `*` with any `EXCLUDE (…)` and `REPLACE (…)`. Default: all",
        ),
        Spec::new("filter", Kind::Text, "Keep the rows for which this SQL condition is true"),
        Spec::new(
            "schema",
            Kind::List,
            "The stored columns, each as `name type`. Default: those of all files, joined by name",
        ),
        Spec::new("limit", Kind::Count, "Keep only this many rows, after the filter"),
        Spec::new(
            "with_row_id",
            Kind::Bool,
            "Add `_rowid`, each row's position before the filter; for Lance, its own id",
        )
        .default("false"),
        Spec::new("with_file", Kind::Bool, "Add `_file`, the path of each row's file")
            .default("false"),
        Spec::new("include", Kind::List, "Keep only files whose path holds one of these texts")
            .aliases(&["filenames_subset"]),
        Spec::new(
            "file_fraction",
            Kind::Fraction,
            "Then keep only the first files, this share of them",
        )
        .default("1")
        .aliases(&["percentage"]),
        Spec::new("subset", Kind::Text, "A hub dataset's subset. Default: its default one"),
        Spec::new("split", Kind::Text, "A hub dataset's or a saved DatasetDict's split")
            .default("train"),
        Spec::new(
            "revision",
            Kind::Text,
            "A hub dataset's branch, tag or commit, or a Lance dataset's version or tag. Default: `main`, or the latest",
        ),
        Spec::new(
            "infer_bytes",
            Kind::Bytes,
            "How much of each JSON or CSV file the first guess at its columns rests on. Default: 16MiB shared among the files, at least 256KiB each",
        ),
        Spec::new(
            "field",
            Kind::Text,
            "The field of a JSON document whose list holds the rows, such as `data` or `result.items`",
        ),
        Spec::new(
            "delimiter",
            Kind::Text,
            "What separates a CSV file's fields. Default: a comma, semicolon, tab or bar, as its first lines tell",
        ),
        Spec::new("header", Kind::Bool, "Whether a CSV file's first row names the columns")
            .default("true"),
        Spec::new(
            "quoted",
            Kind::Bool,
            "Whether a CSV field that starts with a double quote ends at the next lone one",
        )
        .default("true"),
        Spec::new(
            "skip_lines",
            Kind::Count,
            "Lines to pass over at the top of a CSV file. Default: a title, if there is one",
        ),
        Spec::new(
            "escape",
            Kind::Text,
            "The character that comes before a quote inside a quoted CSV field, such as a backslash. Default: another quote",
        ),
        Spec::new(
            "id_bits",
            Kind::Count,
            "The width of an id in token files that do not tell it: 16 or 32. Default: 16",
        ),
    ],
    common: COMMON,
};

pub(in crate::dataset) const FOR_DISCOVERY: &[&str] =
    &["format", "include", "file_fraction", "subset", "split", "revision", "id_bits", "with_file"];
pub(super) const FOR_FILES: &[&str] = &[
    "format",
    "include",
    "file_fraction",
    "subset",
    "split",
    "revision",
    "infer_bytes",
    "delimiter",
    "header",
    "quoted",
    "skip_lines",
    "field",
    "escape",
    "id_bits",
    "with_file",
];
