//! The folder of the rows that a step dropped.

use super::all_rows::with_all_rows;
use super::delivery::deliver;
use super::options::{BATCH_BYTES, BATCH_SIZE, FILE_SIZE, PARTITION_BY, ROWS_OUTPUT};
use super::write::{COMPRESSION, ESCAPE_FORMULAS, OUTPUT_FORMAT};
use crate::dataset::Dataset;
use crate::error::{At, Result};
use crate::options::{COMMON, Kind, Options, Settings, Spec, Table};
use crate::runtime::Context;

static OPTIONS: Table = Table {
    name: "rejected",
    summary: "Write the rows that a step dropped",
    own: &[
        ROWS_OUTPUT,
        OUTPUT_FORMAT,
        PARTITION_BY,
        COMPRESSION,
        ESCAPE_FORMULAS,
        FILE_SIZE,
        BATCH_SIZE,
        BATCH_BYTES,
        Spec::new("resume", Kind::Bool, ""),
        Spec::new("checkpoint_bytes", Kind::Bytes, ""),
    ],
    common: COMMON,
};

/// What the same chain has written there before stays, so that a job can be run again.
pub(crate) fn write_rejected(rows: &Dataset, folder: &str, context: &Context) -> Result<()> {
    let written = rows.adapting(context, |rows, owns_output| {
        let context = Context { overwrite: context.overwrite || owns_output, ..context.clone() };
        let options = Options::new()
            .set("output", format!("{}/", folder.trim_end_matches('/')))
            .set("resume", !context.overwrite && !rows.is_one_shot());
        with_all_rows(rows, &Settings::new(&OPTIONS, &options)?, &context, |rows| deliver(&rows))
    });
    written.map(drop).at("option rejected")
}
