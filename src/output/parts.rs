//! The numbered files of an output folder.

use std::collections::HashMap;

use super::write::{Encoder, OutputFolder, TableFile, part_name};
use crate::error::Result;
use crate::options::Task;
use crate::storage::NewFile;

/// Each holds a buffer. A partition whose file was closed gets another.
const MOST_OPEN_FILES: usize = 64;

pub(super) struct Parts<'a> {
    pub output: OutputFolder,
    encoder: &'a Encoder,
    task: Option<Task>,
    /// The one used last comes last.
    open: Vec<Open>,
    /// The number of each partition's last file.
    begun: HashMap<String, usize>,
}

struct Open {
    partition: String,
    name: String,
    file: TableFile<NewFile>,
}

impl<'a> Parts<'a> {
    /// It numbers on from the files that a resumed output has.
    pub fn new(output: OutputFolder, encoder: &'a Encoder, task: Option<Task>) -> Self {
        let mut begun = HashMap::new();
        for file in output.files() {
            let partition = &file.name[..file.name.rfind('/').map_or(0, |slash| slash + 1)];
            begun.entry(partition.into()).and_modify(|last| *last += 1).or_default();
        }
        Self { output, encoder, task, open: Vec::new(), begun }
    }

    pub fn is_empty(&self) -> bool {
        self.begun.is_empty()
    }

    pub fn close_all(&mut self) -> Result<()> {
        for open in self.open.drain(..) {
            self.output.commit(&open.name, open.file)?;
        }
        Ok(())
    }

    pub fn file_for(
        &mut self,
        partition: &str,
        has_room: impl Fn(&TableFile<NewFile>) -> bool,
    ) -> Result<&mut TableFile<NewFile>> {
        let own = self.open.iter().position(|open| open.partition == partition);
        let least_used = (self.open.len() == MOST_OPEN_FILES).then_some(0);
        if let Some(place) = own.or(least_used) {
            let open = self.open.remove(place);
            if own.is_some() && has_room(&open.file) {
                return Ok(&mut self.open.push_mut(open).file);
            }
            self.output.commit(&open.name, open.file)?;
        }
        let number = self.begun.get(partition).map_or(0, |last| last + 1);
        self.begun.insert(partition.into(), number);
        let name = part_name(partition, self.task, number, &self.encoder.style);
        let file = self.output.create(&name, self.encoder)?;
        Ok(&mut self.open.push_mut(Open { partition: partition.into(), name, file }).file)
    }
}
