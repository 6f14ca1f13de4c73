//! An output of several files. It records its start first and its manifest last.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Encoder, TableFile};
use crate::dataset::Dataset;
use crate::error::{At, Error, ErrorKind, Result};
use crate::options::Task;
use crate::runtime::{Buffers, Context, Report};
use crate::storage::{File, Location, Lock, NewFile, Stored, UNFINISHED};

/// Other readers of Parquet folders pass over a name that starts with an underscore.
const MANIFEST: &str = "_manifest.";
const START: &str = "start.json";

#[derive(Serialize, Deserialize)]
struct Manifest {
    /// Of the input and the options. The tasks of one output agree on it.
    fingerprint: String,
    task: Option<Task>,
    files: Vec<Written>,
    /// For a job that can resume: its checkpoints so far, and its report at the last.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    reached: Option<(usize, serde_json::Map<String, serde_json::Value>)>,
}

impl Stored for Manifest {
    const FORMAT: &str = "stook-output";
    const VERSION: u64 = 1;
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Written {
    pub name: String,
    pub rows: u64,
    pub bytes: u64,
}

/// What a job wants of a folder.
pub(crate) struct Claim<'a> {
    pub folder: Location,
    /// Tells its marker and manifest from those of other jobs.
    pub label: String,
    pub task: Option<Task>,
    pub fingerprint: String,
    /// Whether to keep what an earlier run finished.
    pub resumes: bool,
    pub input: &'a Dataset,
}

pub(crate) struct OutputFolder {
    folder: Location,
    marker: Location,
    place: Location,
    manifest: Manifest,
    buffers: Buffers,
    _lock: Lock,
    /// Whether the marker may go if the job fails, since nothing half-done is here.
    is_clean: bool,
}

fn exists(message: String) -> Error {
    Error::new(ErrorKind::AlreadyExists, message)
}

impl Claim<'_> {
    /// `own_files` lists what an earlier run of this job left, by paths from the folder.
    pub fn take(
        self,
        context: &Context,
        own_files: impl FnOnce() -> Result<Vec<String>>,
    ) -> Result<OutputFolder> {
        let Self { folder, label, task, fingerprint, resumes, input } = self;
        let name = format!("{label}{}", Task::suffix(task));
        let (marker, place) = (
            folder.join(&format!("{UNFINISHED}{name}")),
            folder.join(&format!("{MANIFEST}{name}.json")),
        );
        let _lock = marker.lock_folder()?.ok_or_else(|| {
            exists(format!("{folder}: another job is writing here (wait for it)"))
        })?;
        let (manifest, is_clean) = (
            Manifest { fingerprint, task, files: Vec::new(), reached: None },
            marker.names()?.is_empty(),
        );
        let mut output = OutputFolder {
            folder,
            marker,
            place,
            manifest,
            buffers: Buffers::new(32 << 20),
            _lock,
            is_clean,
        };
        let mut files = own_files()?;
        let is_resumed = resumes && output.resume(&mut files)?;
        let folder = &output.folder;
        files.iter().try_for_each(|name| input.check_output(&folder.join(name)))?;

        // Of a run with another number of tasks, task `i` of `n` answers for every `n`-th part.
        let others = folder.names()?.into_iter().filter_map(|other| {
            let (own, part) = Task::split(
                other
                    .strip_prefix(UNFINISHED)
                    .or_else(|| other.strip_prefix(MANIFEST)?.strip_suffix(".json"))?,
            );
            (own == label && part.map(|part| part.count) != task.map(|task| task.count))
                .then(|| (part.map(|part| part.index), other.clone()))
        });
        let others: Vec<(Option<u32>, String)> = others.collect();
        let finished = (task.is_some() && output.place.file()?.is_some())
            .then(|| output.place.name().to_owned());
        let in_the_way =
            files.first().or(others.first().map(|other| &other.1)).or(finished.as_ref());
        if let Some(name) = in_the_way.filter(|_| !context.overwrite && !is_resumed)
            && !(others.is_empty() && output.is_rerun()?)
        {
            return Err(exists(format!(
                "{} exists (replace it with overwrite)",
                folder.join(name)
            )));
        }
        output.marker.join(START).write(&output.manifest.to_bytes(), &output.marker)?;
        output.is_clean = false;
        folder.sync_folder()?;
        output.place.remove_file()?;
        for (_, name) in others.iter().filter(|(part, _)| Task::answers_for(task, *part)) {
            if name.starts_with(UNFINISHED) {
                folder.join(name).remove_folder()
            } else {
                folder.join(name).remove_file()
            }?;
        }
        context
            .for_requests(folder.is_remote())
            .map(&files, |name| folder.join(name).remove_file())?;
        for name in &files {
            name.rmatch_indices('/').for_each(|(at, _)| folder.join(&name[..at]).remove_if_empty());
        }
        output.is_clean = output.manifest.files.is_empty();
        Ok(output)
    }
}

impl OutputFolder {
    fn earlier(&self) -> Result<Option<Manifest>> {
        Ok(Manifest::load(&self.marker.join(START))?.or(Manifest::load(&self.place)?))
    }

    /// A scheduler may run a task twice.
    fn is_rerun(&self) -> Result<bool> {
        Ok(self.manifest.task.is_some()
            && self
                .earlier()?
                .is_some_and(|earlier| earlier.fingerprint == self.manifest.fingerprint))
    }

    /// Takes an earlier run's manifest over, and its finished files out of `present`.
    fn resume(&mut self, present: &mut Vec<String>) -> Result<bool> {
        let Some(earlier) = self.earlier()? else { return Ok(false) };
        if earlier.fingerprint != self.manifest.fingerprint {
            return Err(Error::argument(format!(
                "{}: cannot resume, since the input or the options have changed (start again with overwrite)",
                self.folder
            )));
        }
        for Written { name, bytes, .. } in &earlier.files {
            if self.folder.join(name).file()?.is_none_or(|file| file.size != *bytes) {
                return Err(Error::data(format!(
                    "{}: it is missing or damaged (start again with overwrite)",
                    self.folder.join(name)
                )));
            }
        }
        let finished: BTreeSet<&String> = earlier.files.iter().map(|file| &file.name).collect();
        present.retain(|name| !finished.contains(name));
        self.manifest = earlier;
        Ok(true)
    }

    pub fn files(&self) -> &[Written] {
        &self.manifest.files
    }

    /// The checkpoints that an earlier run passed, and its report at the last.
    pub fn reached(&self) -> (usize, Report) {
        let (count, report) = self.manifest.reached.clone().unwrap_or_default();
        (count, Report::resumed(report))
    }

    /// No file may be open.
    pub fn checkpoint(&mut self, count: usize, report: &Report) -> Result<()> {
        self.manifest.reached = Some((count, report.lasting()));
        self.sync()?;
        self.marker.join(START).write(&self.manifest.to_bytes(), &self.marker)
    }

    fn sync(&self) -> Result<()> {
        let folders = self
            .manifest
            .files
            .iter()
            .flat_map(|file| file.name.match_indices('/').map(|(at, _)| &file.name[..at]));
        folders
            .collect::<BTreeSet<_>>()
            .into_iter()
            .try_for_each(|name| self.folder.join(name).sync_folder())?;
        self.folder.sync_folder()
    }

    pub fn create(&self, name: &str, encoder: &Encoder) -> Result<TableFile<NewFile>> {
        TableFile::new(
            encoder,
            NewFile::create(&self.folder.join(name), &self.marker, &self.buffers)?,
        )
    }

    pub fn commit(&mut self, name: &str, file: TableFile<NewFile>) -> Result<Written> {
        let (rows, file) = (file.rows, file.finish()?);
        let written = Written { name: name.into(), rows, bytes: file.len() };
        self.folder.join(name).parent().create_folder()?;
        self.is_clean = false;
        file.commit()?;
        self.manifest.files.push(written.clone());
        Ok(written)
    }

    pub fn finish(mut self) -> Result<Vec<Written>> {
        self.manifest.files.sort_by(|a, b| a.name.cmp(&b.name));
        self.sync()?;
        self.place.write(&self.manifest.to_bytes(), &self.marker)?;
        self.marker.remove_folder()?;
        self.is_clean = false;
        self.folder.sync_folder().map(|()| std::mem::take(&mut self.manifest.files))
    }
}

impl Drop for OutputFolder {
    fn drop(&mut self) {
        if self.is_clean {
            let _ = self.marker.remove_folder();
        }
    }
}

/// Refuses an input folder that holds an unfinished output, or one with missing or unlike tasks.
pub(in crate::dataset) fn check_finished(
    folder: &Location,
    listed: &[(String, File)],
    context: &Context,
) -> Result<()> {
    let mut outputs = BTreeMap::<&str, (Vec<Option<Task>>, Vec<&File>)>::new();
    for (path, file) in listed {
        let Some(name) = path.split('/').find(|name| name.starts_with('_') && !name.contains('='))
        else {
            continue;
        };
        if name.starts_with(UNFINISHED) {
            return Err(Error::data(format!(
                "{folder}: a job is still writing here, or was stopped ({name}); finish it or run it again"
            )));
        }
        if let Some(stem) = path.strip_suffix(".json").filter(|_| name.starts_with(MANIFEST)) {
            let (label, task) = Task::split(stem);
            let (tasks, files) = outputs.entry(label).or_default();
            tasks.push(task);
            files.push(file);
        }
    }
    for (tasks, files) in outputs.values_mut().filter(|(tasks, _)| tasks != &[None]) {
        tasks.sort();
        Task::check_complete(tasks).at(folder)?;
        let load = |file: &&File| Manifest::from_bytes(&file.read_all()?).at(file);
        let manifests = context.for_requests(folder.is_remote()).map(files, load)?;
        if let Some(other) =
            manifests.iter().position(|other| other.fingerprint != manifests[0].fingerprint)
        {
            return Err(Error::data(format!(
                "{} and {} are of unlike inputs or options (run all tasks alike)",
                files[0], files[other]
            )));
        }
    }
    Ok(())
}
