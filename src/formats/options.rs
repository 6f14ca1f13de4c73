//! What the caller has said of how files are to be read.

use arrow_schema::SchemaRef;

/// Each is the dataset option of its name, if that was given.
#[derive(Clone, Default)]
pub(crate) struct ReadOptions {
    pub schema: Option<SchemaRef>,
    pub infer_bytes: Option<u64>,
    pub field: Option<String>,
    pub delimiter: Option<u8>,
    pub header: Option<bool>,
    pub quoted: Option<bool>,
    pub escape: Option<u8>,
    pub skip_lines: Option<u64>,
}
