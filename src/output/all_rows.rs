//! A dataset's own rows, ready to be delivered.

use super::batches::Batches;
use super::producer::Producer;
use crate::dataset::{Dataset, Reading};
use crate::error::Result;
use crate::options::Settings;
use crate::runtime::{Context, Report};

const READ_BYTES: usize = 2 << 20;

pub(crate) fn with_all_rows<T>(
    dataset: &Dataset,
    settings: &Settings,
    context: &Context,
    deliver: impl FnOnce(Producer) -> Result<T>,
) -> Result<T> {
    // A transform sees these, so they follow the caller's size.
    let batch_bytes = settings
        .positive("batch_bytes")?
        .map_or(READ_BYTES, |bytes| bytes.clamp(64 << 10, 16 << 20) as usize);
    let read = |blocks: std::ops::Range<usize>, with_views: bool| {
        let columns =
            if with_views { dataset.all_columns()?.with_views() } else { dataset.all_columns()? };
        let schema = columns.schema.clone();
        let meter = context.monitor.meter("scan", "bytes", dataset.bytes_of(blocks.clone()));
        let rows = dataset.read(
            Reading { blocks, columns, batch_bytes, row_ids: false },
            context,
            || Ok,
        )?;
        Ok(Batches::reading(dataset, schema, rows, meter, || Report::new("scan"), context))
    };
    deliver(Producer {
        dataset,
        schema: dataset.schema()?,
        fingerprint: String::new(),
        read: &read,
        settings,
        context,
    })
}
