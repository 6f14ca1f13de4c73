//! Where a job on a dataset may write.

use std::path::Path;

use super::handle::Dataset;
use crate::error::{Error, Result};
use crate::runtime::Context;
use crate::storage::Location;

impl Dataset {
    /// Without `storage` of its own, a job writes with the dataset's.
    pub(crate) fn for_writing(&self, context: &Context) -> Context {
        let storage = if context.storage.is_empty() {
            &self.opened.context.storage
        } else {
            &context.storage
        };
        Context { storage: storage.clone(), ..context.clone() }
    }

    /// Where a job is to write.
    pub(crate) fn output(&self, uri: &str, context: &Context) -> Result<Location> {
        let output = Location::parse(uri, &self.for_writing(context))?;
        self.check_output(&output)?;
        Ok(output)
    }

    /// Refuses an output that would replace an input file, or become one on the next run.
    pub(crate) fn check_output(&self, output: &Location) -> Result<()> {
        let resolved = output.resolved()?;
        let files = self.opened.parts.iter().filter_map(|part| part.file.as_ref());
        let namesakes =
            files.map(|file| &file.location).filter(|file| file.name() == output.name());
        for input in self.opened.roots.iter().chain(namesakes) {
            if resolved.strip_prefix(input.resolved()?).is_ok_and(is_read) {
                return Err(Error::argument(format!(
                    "the output {output} would land on the input {input} (choose a place outside it)"
                )));
            }
        }
        Ok(())
    }
}

/// For a path below an input folder. Readers pass over hidden folders.
fn is_read(below: &Path) -> bool {
    !below.iter().any(|name| matches!(name.as_encoded_bytes(), [b'.' | b'_', ..]))
}
