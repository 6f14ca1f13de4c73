//! The options of `dedup`.

use crate::dataset::write::{COMPRESSION, OUTPUT_FORMAT};
use crate::options::{COLUMN, COMMON, Kind, Spec, Table};
use crate::page::REPORT;
use crate::scan::{BATCH_BYTES, BATCH_SIZE, FILE_SIZE, PARTITION_BY, ROWS_OUTPUT};
use crate::vector::{DEVICE, INVALID, MODEL_FOLDER, PRECISION};

pub(super) const FOR_VECTORS: [&str; 6] =
    ["model", "clusters", "threshold", "invalid", "device", "precision"];

pub(crate) static OPTIONS: Table = Table {
    name: "dedup",
    summary: "Remove rows whose vector is near an earlier one, or whose text came before",
    own: &[
        Spec {
            help: "A vector or text column. Default: `vector`, else `text`, else `content`",
            ..COLUMN
        },
        Spec {
            help: "A folder that `cluster` wrote. Default: clusters are trained on the spot",
            ..MODEL_FOLDER
        },
        Spec::new(
            "clusters",
            Kind::Count,
            "The most clusters to train. Default: the square root of the rows; 1 up to 10,000 rows",
        ),
        Spec::new("threshold", Kind::Fraction, "Remove a row whose score, a cosine, is above this")
            .default("0.95"),
        Spec::new("scores", Kind::Bool, "Give every row, with `_rowid`, `score` and `nearest_id`")
            .default("false"),
        Spec {
            help: "Rows that are null, zero or not finite stay without being compared, or are an error",
            ..INVALID
        },
        DEVICE,
        PRECISION,
        ROWS_OUTPUT,
        OUTPUT_FORMAT,
        PARTITION_BY,
        COMPRESSION,
        FILE_SIZE,
        BATCH_SIZE,
        BATCH_BYTES,
        REPORT,
    ],
    common: COMMON,
};
