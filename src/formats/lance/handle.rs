//! A version of a dataset that the plugin holds open.

use arrow_array::RecordBatchReader;
use arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use arrow_schema::SchemaRef;
use serde::Deserialize;
use serde_json::{Value, json};

use super::plugin::Plugin;
use crate::error::Result;

pub(super) struct Handle {
    plugin: Plugin,
    dataset: usize,
    process: u32,
}

#[derive(Deserialize)]
pub(super) struct Description {
    pub version: u64,
    /// When. It tells a version from its namesake in a dataset that was made again.
    pub written: String,
    pub fragments: Vec<Fragment>,
}

#[derive(Deserialize)]
pub(super) struct Fragment {
    pub bytes: u64,
    /// Runs of the live rows' ids, each as its first id and its length.
    pub ids: Vec<(u64, u64)>,
}

impl Handle {
    pub fn open(place: &Value, revision: Option<&str>) -> Result<(Self, Description, SchemaRef)> {
        let plugin = Plugin::load()?;
        let mut dataset = 0;
        let mut rows = FFI_ArrowArrayStream::empty();
        let request = json!({ "open": { "place": place, "revision": revision } });
        // SAFETY: opening takes no dataset.
        let description = unsafe { plugin.call(&request, &mut dataset, &mut rows) }?;
        let handle = Self { plugin, dataset, process: std::process::id() };
        Ok((handle, description, RecordBatchStreamReader::try_new(rows)?.schema()))
    }

    /// False after a fork, which leaves its threads behind.
    pub fn is_usable(&self) -> bool {
        self.process == std::process::id()
    }

    pub fn read(&self, wanted: Value) -> Result<RecordBatchStreamReader> {
        assert!(self.is_usable());
        let mut rows = FFI_ArrowArrayStream::empty();
        // SAFETY: it was opened in this process, and is closed only when dropped.
        unsafe {
            self.plugin.call::<()>(&json!({ "read": wanted }), &mut { self.dataset }, &mut rows)
        }?;
        Ok(RecordBatchStreamReader::try_new(rows)?)
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        if self.is_usable() {
            let mut rows = FFI_ArrowArrayStream::empty();
            // SAFETY: it was opened in this process, and this is its last use.
            drop(unsafe { self.plugin.call::<()>(&json!("close"), &mut self.dataset, &mut rows) });
        }
    }
}
