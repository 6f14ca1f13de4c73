//! The numbered files of an output folder.

use std::collections::HashMap;

use crate::dataset::write::{Encoder, Format, OutputFolder, TableFile};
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
        self.open.drain(..).try_for_each(|open| self.output.commit(&open.name, open.file).map(drop))
    }

    pub fn file_for(
        &mut self,
        partition: &str,
        has_room: impl Fn(&TableFile<NewFile>) -> bool,
    ) -> Result<&mut TableFile<NewFile>> {
        let own = self.open.iter().position(|open| open.partition == partition);
        let leaving = own
            .or((self.open.len() == MOST_OPEN_FILES).then_some(0))
            .map(|place| self.open.remove(place));
        let open = match leaving {
            Some(open) if own.is_some() && has_room(&open.file) => open,
            other => {
                other.map(|open| self.output.commit(&open.name, open.file)).transpose()?;
                let number =
                    *self.begun.entry(partition.into()).and_modify(|last| *last += 1).or_default();
                let task = self.task.map_or(String::new(), |task| format!("{:05}-", task.index));
                let name =
                    format!("{partition}part-{task}{number:05}{}", self.encoder.style.extension());
                Open {
                    partition: partition.into(),
                    file: self.output.create(&name, self.encoder)?,
                    name,
                }
            }
        };
        Ok(&mut self.open.push_mut(open).file)
    }
}

/// If this job could have written the path: the task that did.
pub(super) fn writer_of(path: &str) -> Option<Option<u32>> {
    let (folders, name) = path.rsplit_once('/').unwrap_or(("=", path));
    let numbers = name.strip_prefix("part-")?.split_once('.')?.0;
    let number = |digits: &str| digits.parse::<u32>().ok().filter(|_| digits.len() >= 5);
    let is_ours = Format::by_extension(name).is_some()
        && folders.split('/').all(|folder| folder.contains('='));
    match numbers.split_once('-').filter(|_| is_ours) {
        Some((task, file)) => number(file).and(number(task)).map(Some),
        None => number(numbers).filter(|_| is_ours).map(|_| None),
    }
}
