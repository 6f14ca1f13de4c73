//! Iceberg and Hudi tables keep the files of replaced rows, and only their own metadata tells which.

use super::tree::{DELTA_LOG, HUDI_START, ICEBERG_METADATA, Site};
use crate::error::{Error, ErrorKind, Result};
use crate::runtime::Context;
use crate::storage::Location;

pub(super) fn refuse(site: &Site) -> Result<()> {
    let kind = if site.has(DELTA_LOG) {
        // A Delta table can describe itself to the others' readers too.
        return Ok(());
    } else if site.notes.iter().any(|name| name.starts_with(HUDI_START)) {
        "a Hudi"
    } else if site.has(ICEBERG_METADATA) && is_iceberg(&site.location) {
        "an Iceberg"
    } else {
        return Ok(());
    };
    let message = format!(
        "{}: it is {kind} table, whose files may hold deleted and replaced rows (export it to Parquet, or hand its rows over as an Arrow stream)",
        site.location
    );
    Err(Error::new(ErrorKind::Unsupported, message))
}

/// Whoever names the table's own `data` folder gets all of its files.
pub(super) fn warn_of_iceberg_data(folder: &Location, context: &Context) {
    // Too many folders have that name to spend a request on each.
    if folder.name() == "data" && !folder.is_remote() && is_iceberg(&folder.parent()) {
        context.monitor.warn(&format!(
            "{folder} belongs to an Iceberg table, and may hold deleted and replaced rows"
        ));
    }
}

fn is_iceberg(table: &Location) -> bool {
    // The name may be a plain file's, which cannot be listed.
    let names = table.join(ICEBERG_METADATA).names().unwrap_or_default();
    names.iter().any(|name| name.trim_end_matches(".gz").ends_with(".metadata.json"))
}
