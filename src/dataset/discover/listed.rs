//! A file that an input names.

use super::partition;
use crate::formats::Format;
use crate::storage::File;

#[derive(Clone)]
pub(crate) struct Listed {
    pub file: File,
    pub format: Format,
    pub partition: partition::Values,
}
