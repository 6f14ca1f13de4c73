//! One folder, one writer.
//!
//! A job that writes to a folder keeps the folder `_unfinished.{label}` in it: its marker. The
//! marker is locked while the job runs, and stays if the job is stopped. Only jobs whose files
//! cannot meet run side by side: the tasks of one job, packs, or samples.

use std::collections::BTreeMap;

use super::part_names::parts_in;
use crate::dataset::{Dataset, Manifest, OutputKind, START};
use crate::error::{Error, ErrorKind, Result};
use crate::options::Task;
use crate::runtime::Context;
use crate::shards::{Names, Split};
use crate::storage::{Location, Lock, UNFINISHED};

/// Holds a folder for one job, or one task of it.
pub(crate) struct Marker {
    pub location: Location,
    kind: OutputKind,
    label: String,
    /// The names of the other jobs' markers that were dealt with at the start.
    seen: Vec<String>,
    _lock: Lock,
}

/// The marker of a job that cannot share the folder.
struct Rival {
    location: Location,
    kind: OutputKind,
    label: String,
    task: Option<Task>,
}

impl Marker {
    /// Refuses a folder that another job is writing. What a stopped one left needs `overwrite`.
    pub fn take(
        folder: &Location,
        kind: OutputKind,
        label: &str,
        task: Option<Task>,
        input: Option<&Dataset>,
        context: &Context,
    ) -> Result<Self> {
        // Jobs pass here one at a time, so that of two that start at once, just one is refused.
        let turn = folder.await_lock(context)?;
        let names = folder.names()?;
        let rivals = rivals(folder, &names, kind, label)?;
        let count_of = |task: Option<Task>| task.map(|task| task.count);
        let other_runs = names.iter().filter(|name| {
            Self::parse_name(name)
                .is_some_and(|(own, other)| own == label && count_of(other) != count_of(task))
        });
        let other_runs = other_runs.map(|name| folder.join(name));
        for marker in rivals.iter().map(|rival| rival.location.clone()).chain(other_runs) {
            if marker.is_locked()? {
                return Err(busy(&marker));
            }
        }
        let location = folder.join(&format!("{UNFINISHED}{label}{}", Task::suffix(task)));
        let _lock = location.lock_folder()?.ok_or_else(|| busy(&location))?;
        drop(turn);

        for rival in &rivals {
            if let Err(error) = rival.clear(kind, task, input, context) {
                location.remove_if_empty();
                return Err(error);
            }
        }
        let seen = rivals.iter().map(|rival| rival.location.name().into()).collect();
        Ok(Self { location, kind, label: label.into(), seen, _lock })
    }

    /// Remote stores have no locks, so a job looks again once its own start can be seen.
    pub fn confirm(&self) -> Result<()> {
        if !self.location.is_remote() {
            return Ok(());
        }
        let folder = self.location.parent();
        let mut names = folder.names()?;
        names.retain(|name| !self.seen.contains(name));
        match rivals(&folder, &names, self.kind, &self.label)?.first() {
            Some(rival) => Err(busy(&rival.location)),
            None => Ok(()),
        }
    }

    /// The label and the task in a marker's name.
    pub fn parse_name(name: &str) -> Option<(&str, Option<Task>)> {
        Names::of_journal(name)
    }
}

/// For files that are about to be removed.
pub(super) fn check_not_input(
    input: Option<&Dataset>,
    folder: &Location,
    paths: &[String],
) -> Result<()> {
    let Some(input) = input else { return Ok(()) };
    paths.iter().try_for_each(|path| input.check_output(&folder.join(path)))
}

fn busy(marker: &Location) -> Error {
    let message = format!(
        "{}: another job is writing here, as {} shows (wait for it, or choose another folder)",
        marker.parent(),
        marker.name()
    );
    Error::new(ErrorKind::AlreadyExists, message)
}

/// Among the names in a folder, for a job of this kind and label.
fn rivals(
    folder: &Location,
    names: &[String],
    kind: OutputKind,
    label: &str,
) -> Result<Vec<Rival>> {
    let mut tasks_by_label = BTreeMap::<&str, Vec<(Location, Option<Task>)>>::new();
    for name in names {
        if let Some((other, task)) = Marker::parse_name(name).filter(|(other, _)| *other != label) {
            tasks_by_label.entry(other).or_default().push((folder.join(name), task));
        }
    }
    let mut rivals = Vec::new();
    for (label, tasks) in tasks_by_label {
        let other_kind = OutputKind::of_marker(&tasks[0].0, label)?;
        if other_kind == kind && kind != OutputKind::Parts {
            continue;
        }
        for (location, task) in tasks {
            rivals.push(Rival { location, kind: other_kind, label: label.into(), task });
        }
    }
    Ok(rivals)
}

impl Rival {
    /// Its files go too, or they would pass for a whole output. Each task clears its share of the rivals.
    fn clear(
        &self,
        own_kind: OutputKind,
        own_task: Option<Task>,
        input: Option<&Dataset>,
        context: &Context,
    ) -> Result<()> {
        let folder = self.location.parent();
        let name = self.location.name();
        let has_begun = self.location.join(START).file()?.is_some();
        // It may still be running, and its files are not those that the caller means to replace.
        if has_begun && folder.is_remote() && self.kind != own_kind {
            return Err(busy(&self.location));
        }
        if has_begun && !context.overwrite {
            let message = format!(
                "{folder}: another job is writing here, or was stopped, as {name} shows (finish that job, or remove its work with overwrite)"
            );
            return Err(Error::new(ErrorKind::AlreadyExists, message));
        }
        if !Task::answers_for(own_task, self.task.map(|task| task.index)) {
            return Ok(());
        }
        if has_begun {
            let files = self.unfinished_files(&folder)?;
            check_not_input(input, &folder, &files)?;
            folder.remove_files(&files, context)?;
            context.monitor.warn(&format!(
                "{folder}: overwrite removed {name}, and {} files of that stopped job",
                files.len()
            ));
        }
        self.location.remove_folder()
    }

    /// None if the job was stopped only after its manifest was written.
    fn unfinished_files(&self, folder: &Location) -> Result<Vec<String>> {
        let Self { label, task, .. } = self;
        let names = folder.names()?;
        match self.kind {
            OutputKind::Parts if !names.contains(&Manifest::name(label, *task)) => {
                parts_in(folder, |writer| writer == task.map(|task| task.index))
            }
            OutputKind::Pack => {
                let train = Names { prefix: label.clone(), split: Split::Train, task: *task };
                let val = Names { split: Split::Val, ..train.clone() };
                let mut splits = vec![train, val];
                splits.retain(|split| !names.contains(&split.manifest()));
                let writer = Some(task.map(|task| task.index));
                let is_shard = |name: &&String| {
                    splits.iter().any(|split| split.owner_of_shard(name) == writer)
                };
                Ok(names.iter().filter(is_shard).cloned().collect())
            }
            // Each subset is whole on its own.
            OutputKind::Parts | OutputKind::Subsets => Ok(Vec::new()),
        }
    }
}
