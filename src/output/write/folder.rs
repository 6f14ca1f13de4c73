//! An output of several files. It records its start first and its manifest last.

use std::collections::BTreeSet;

use super::encode::Encoder;
use super::file::TableFile;
use super::marker::{Marker, check_not_input};
use crate::dataset::discover::partition;
use crate::dataset::{Dataset, Manifest, OutputKind, START, Written};
use crate::error::{Error, ErrorKind, Result};
use crate::options::Task;
use crate::runtime::{Buffers, Context, Report};
use crate::storage::{Location, NewFile, Stored, UNFINISHED};

/// So many files at a time get a descriptor and a large buffer, which are faster.
const MOST_FAST_FILES: usize = 4;

/// What a job wants of a folder.
pub(crate) struct Claim<'a> {
    pub folder: Location,
    /// Tells its marker and manifest from those of other jobs.
    pub label: String,
    pub task: Option<Task>,
    pub fingerprint: String,
    /// The partition keys whose values are strings.
    pub text_keys: Vec<String>,
    /// Whether to keep what an earlier run finished.
    pub resumes: bool,
    /// What the job reads, which it must not remove.
    pub input: Option<&'a Dataset>,
}

pub(crate) struct OutputFolder {
    folder: Location,
    marker: Marker,
    /// Of the manifest.
    place: Location,
    manifest: Manifest,
    buffers: Buffers,
    /// The names of the open files that are fast.
    fast_files: Vec<String>,
    /// Whether the marker may go if the job fails, since nothing half-done is here.
    is_clean: bool,
}

impl Claim<'_> {
    /// `own_files` lists the files in the way, by paths from the folder.
    pub fn take(
        self,
        context: &Context,
        own_files: impl FnOnce() -> Result<Vec<String>>,
    ) -> Result<OutputFolder> {
        let Self { folder, label, task, fingerprint, text_keys, resumes, input } = self;
        let kind = OutputKind::of_rows(&label);
        let marker = Marker::take(&folder, kind, &label, task, input, context)?;
        let mut output = OutputFolder {
            place: folder.join(&Manifest::name(&label, task)),
            folder,
            manifest: Manifest { fingerprint, task, ..Manifest::default() },
            buffers: Buffers::new(32 << 20),
            fast_files: Vec::new(),
            is_clean: marker.location.names()?.is_empty(),
            marker,
        };
        let mut files = own_files()?;
        let is_resumed = resumes && output.resume(&mut files)?;
        output.manifest.text_keys = text_keys;
        check_not_input(input, &output.folder, &files)?;

        let other_runs = output.other_runs(&label)?;
        if !context.overwrite && !is_resumed {
            output.check_free(&files, &other_runs)?;
        }
        let staying_subsets = match kind {
            OutputKind::Subsets => output.subsets_besides(&files)?,
            _ => Vec::new(),
        };
        output.note_progress()?;
        output.marker.confirm()?;
        // A quick job may have come and gone since the first look, and then has no marker.
        if output.folder.is_remote() && !context.overwrite && !is_resumed {
            output.check_free(&[], &output.other_runs(&label)?)?;
        }
        output.is_clean = false;
        output.folder.sync_folder()?;
        // Subsets that stay need their manifest, even if this job fails.
        if staying_subsets.is_empty() {
            output.place.remove_file()?;
        }
        output.remove(&other_runs, &files, context)?;
        output.is_clean = output.manifest.files.is_empty();
        output.manifest.files.extend(staying_subsets);
        Ok(output)
    }
}

/// The marker or manifest of a run whose files have the names of ours.
struct OtherRun {
    name: String,
    task: Option<Task>,
}

impl OutputFolder {
    /// Those of this job with another number of tasks, and those of other jobs that write parts.
    fn other_runs(&self, label: &str) -> Result<Vec<OtherRun>> {
        let writes_parts = |label: &str| OutputKind::of_rows(label) == OutputKind::Parts;
        let count_of = |task: Option<Task>| task.map(|task| task.count);
        let mut runs = Vec::new();
        for name in &self.folder.names()? {
            let manifest = Manifest::parse_name(name);
            let Some((other, task)) = manifest.or(Marker::parse_name(name)) else { continue };
            let is_in_the_way = match other == label {
                true => count_of(task) != count_of(self.manifest.task),
                false => manifest.is_some() && writes_parts(other) && writes_parts(label),
            };
            if is_in_the_way {
                runs.push(OtherRun { name: name.clone(), task });
            }
        }
        Ok(runs)
    }

    fn check_free(&self, files: &[String], other_runs: &[OtherRun]) -> Result<()> {
        if other_runs.is_empty() && self.is_rerun()? {
            return Ok(());
        }
        let in_the_way = match files.first().or(other_runs.first().map(|run| &run.name)) {
            Some(name) => self.folder.join(name),
            None if self.manifest.task.is_some() && self.place.file()?.is_some() => {
                self.place.clone()
            }
            None => return Ok(()),
        };
        let message = format!("{in_the_way} exists (replace it with overwrite)");
        Err(Error::new(ErrorKind::AlreadyExists, message))
    }

    /// The subsets that earlier samples of this input left. The new manifest lists them too.
    fn subsets_besides(&self, replaced: &[String]) -> Result<Vec<Written>> {
        // A damaged manifest is about to be replaced.
        let Ok(Some(earlier)) = Manifest::load(&self.place) else { return Ok(Vec::new()) };
        let present = self.folder.names()?;
        let stays = |file: &Written| present.contains(&file.name) && !replaced.contains(&file.name);
        Ok(earlier.files.into_iter().filter(stays).collect())
    }

    fn remove(&self, other_runs: &[OtherRun], files: &[String], context: &Context) -> Result<()> {
        // Of a run with another number of tasks, task `i` of `n` answers for every `n`-th part.
        for OtherRun { name, task } in other_runs {
            if !Task::answers_for(self.manifest.task, task.map(|task| task.index)) {
                continue;
            }
            match name.starts_with(UNFINISHED) {
                true => self.folder.join(name).remove_folder()?,
                false => self.folder.join(name).remove_file()?,
            }
        }
        self.folder.remove_files(files, context)
    }

    fn note_progress(&self) -> Result<()> {
        let marker = &self.marker.location;
        marker.join(START).write(&self.manifest.to_bytes(), marker)
    }

    fn earlier(&self) -> Result<Option<Manifest>> {
        Ok(Manifest::load(&self.marker.location.join(START))?.or(Manifest::load(&self.place)?))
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
        self.note_progress()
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

    pub fn create(&mut self, name: &str, encoder: &Encoder) -> Result<TableFile<NewFile>> {
        if !self.folder.is_remote() {
            partition::check_length(name)?;
        }
        let target = self.folder.join(name);
        let file = if self.fast_files.len() < MOST_FAST_FILES {
            self.fast_files.push(name.into());
            NewFile::create(&target, &self.marker.location, &self.buffers)?
        } else {
            NewFile::one_of_many(&target, &self.marker.location, &self.buffers)?
        };
        TableFile::new(encoder, file)
    }

    pub fn commit(&mut self, name: &str, file: TableFile<NewFile>) -> Result<Written> {
        let rows = file.rows;
        let file = file.finish()?;
        let written = Written { name: name.into(), rows, bytes: file.len() };
        self.folder.join(name).parent().create_folder()?;
        self.is_clean = false;
        file.commit()?;
        self.fast_files.retain(|open| open != name);
        self.manifest.files.push(written.clone());
        Ok(written)
    }

    /// Keeps the marker, for others to write the files.
    pub fn leave_unfinished(mut self) {
        self.is_clean = false;
    }

    pub fn finish(mut self) -> Result<Vec<Written>> {
        self.manifest.files.sort_by(|a, b| a.name.cmp(&b.name));
        self.sync()?;
        self.place.write(&self.manifest.to_bytes(), &self.marker.location)?;
        self.marker.location.remove_folder()?;
        self.is_clean = false;
        self.folder.sync_folder()?;
        Ok(std::mem::take(&mut self.manifest.files))
    }
}

impl Drop for OutputFolder {
    fn drop(&mut self) {
        if self.is_clean {
            let _ = self.marker.location.remove_folder();
        }
    }
}
