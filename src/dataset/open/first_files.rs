//! Under a `limit`, a dataset on the hub is cut to its first files, since the hub rations requests.

use crate::dataset::discover::{Discovery, Listed};
use crate::dataset::handle::Dataset;
use crate::dataset::inventory::{Opened, Query};
use crate::dataset::read::Reading;
use crate::dataset::rows::Rows;
use crate::error::{ErrorKind, Result};
use crate::runtime::{Context, Monitor};
use crate::storage::hub::dataset::PREFIX;

/// Each trial takes this many times the files of the one before, and at most this share of all.
const GROWTH: usize = 4;
const BATCH_BYTES: usize = 64 << 10;

/// Opens only as many of the files as it takes to fill the limit.
pub(crate) fn open(mut found: Discovery, query: Query, context: Context) -> Result<Opened> {
    let count = needed(&found.files, &query, &context)?;
    let all_files = (count < found.files.len()).then(|| found.files.clone());
    found.files.truncate(count);
    Ok(Opened { all_files, ..Opened::of_files(found, query, context)? })
}

impl Dataset {
    /// For a job whose stored state tells its input by all the files.
    pub(crate) fn with_all_files(&self) -> Result<Self> {
        let opened = &self.opened;
        // Outputs of 0.1 have no steps.
        let Some(files) = opened.all_files.clone().filter(|_| !self.has_steps()) else {
            return Ok(self.clone());
        };
        let found = Discovery {
            stem: opened.stem.clone(),
            roots: opened.roots.clone(),
            files,
            ignored: opened.ignored_files,
            ..Discovery::default()
        };
        let whole =
            Self::of(Opened::of_files(found, opened.query.clone(), opened.context.clone())?)?;
        self.continuing(whole)
    }
}

fn needed(files: &[Listed], query: &Query, context: &Context) -> Result<usize> {
    let is_on_hub = |listed: &Listed| listed.file.location.as_str().starts_with(PREFIX);
    let Some(limit) = query.limit.filter(|_| files.iter().all(is_on_hub)) else {
        return Ok(files.len());
    };
    // The real opening gives the warnings.
    let monitor = Monitor { cancel: context.monitor.cancel.clone(), ..Monitor::default() };
    let context = Context { monitor, ..context.clone() };
    let mut count = 1;
    while count * GROWTH <= files.len() {
        match rows_in(&files[..count], query, &context) {
            Ok(rows) if rows >= limit => return Ok(count),
            Err(error) if matches!(error.kind(), ErrorKind::Cancelled | ErrorKind::Network) => {
                return Err(error);
            }
            // An expression may name a column that only later files have.
            _ => count *= GROWTH,
        }
    }
    Ok(files.len())
}

fn rows_in(files: &[Listed], query: &Query, context: &Context) -> Result<u64> {
    let found = Discovery { files: files.to_vec(), ..Discovery::default() };
    let dataset = Dataset::of(Opened::of_files(found, query.clone(), context.clone())?)?;
    if let Some(rows) = dataset.declared_rows(context) {
        return Ok(rows);
    }
    let reading = Reading {
        blocks: dataset.blocks_of(None, context)?,
        columns: dataset.no_columns()?,
        batch_bytes: BATCH_BYTES,
        row_ids: false,
    };
    dataset.read(reading, context, || |rows: Rows| Ok(rows.batch.num_rows() as u64))?.sum()
}
