//! Writing a dataset, which Lance commits whole or not at all.

use std::sync::Arc;

use arrow_array::ffi_stream::ArrowArrayStreamReader;
use lance::dataset::{WriteMode, WriteParams};
use lance::io::{ObjectStoreParams, StorageOptionsAccessor};
use lance::{Dataset, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Place;

#[derive(Deserialize)]
pub struct Style {
    overwrite: bool,
    file_bytes: Option<usize>,
}

pub fn write(place: Place, style: &Style, rows: ArrowArrayStreamReader) -> Result<Value> {
    let runtime = place.runtime()?;
    let usual = WriteParams::default();
    let storage = Arc::new(StorageOptionsAccessor::with_static_options(place.storage));
    let params = WriteParams {
        mode: if style.overwrite { WriteMode::Overwrite } else { WriteMode::Create },
        max_bytes_per_file: style.file_bytes.unwrap_or(usual.max_bytes_per_file),
        store_params: Some(ObjectStoreParams {
            storage_options_accessor: Some(storage),
            ..Default::default()
        }),
        ..usual
    };
    let dataset = runtime.block_on(Dataset::write(rows, &*place.uri, Some(params)))?;
    let files = || dataset.fragments().iter().flat_map(|fragment| &fragment.files);
    let bytes = files().filter_map(|file| file.file_size_bytes.get()).map(u64::from);
    Ok(json!({
        "version": dataset.manifest().version,
        "bytes": bytes.sum::<u64>(),
        "data_files": Vec::from_iter(files().map(|file| &file.path)),
    }))
}
