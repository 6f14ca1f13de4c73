//! Takes a prefix in the output folder for one job: fresh, overwritten or resumed.

use super::job::Job;
use super::journal::{Journal, Progress};
use super::leftovers::{self, Leftovers};
use super::litdata_index;
use crate::dataset::OutputKind;
use crate::error::{Error, ErrorKind, Result};
use crate::output::write::Marker;
use crate::shards::{Layout, Manifest, Names, Shard, Split, Style};
use crate::storage::{Location, Stored};

pub(super) enum Claim {
    /// An earlier run did all of it.
    Finished(Vec<Manifest>),
    Open(Box<Output>, Vec<Progress>),
}

/// Holds the prefix against other jobs.
pub(super) struct Output {
    journal: Journal,
    /// Whether the journal is of this job, or new, and so may go if no shard gets finished.
    is_disposable: bool,
    marker: Marker,
    /// For the held-out pack, if that has a folder of its own.
    val_marker: Option<Marker>,
}

fn exists(message: String) -> Error {
    Error::new(ErrorKind::AlreadyExists, message)
}

impl Output {
    pub fn claim(job: &Job, resume: bool) -> Result<Claim> {
        let overwrite = job.context.overwrite;
        if resume && overwrite {
            return Err(Error::argument("give either resume or overwrite, not both"));
        }
        let Job { folder, names, dataset, context, .. } = job;
        let take = |folder: &Location, label: &str| {
            Marker::take(folder, OutputKind::Pack, label, names.task, Some(*dataset), context)
        };
        let marker = take(folder, &names.prefix)?;
        let mut journal = Journal::new(marker.location.clone());
        journal.val_folder = job.val_folder.clone();
        let is_disposable = journal.folder.names()?.is_empty();
        let mut output = Self { is_disposable, journal, marker, val_marker: None };
        if let Some(folder) = &job.val_folder {
            output.val_marker = Some(take(folder, &job.val_names().pack())?);
        }
        let started = if overwrite {
            output.journal.style().ok().flatten()
        } else {
            output.journal.style()?
        };
        let markers: Vec<_> = output.markers().map(|marker| &marker.location).collect();
        let existing = leftovers::find(job, &markers, started.as_ref())?;
        let first_existing = existing.files.first().map(Location::name);
        let place = job.folder.join(&job.names.prefix);

        // A scheduler may run a task twice, so a task always resumes.
        if resume || (job.names.task.is_some() && !overwrite) {
            let check = |earlier: &Style| match job.style.differences(earlier) {
                Some(changed) => Err(exists(format!(
                    "{place}: cannot resume, since these differ from the first run: {changed} (start again with overwrite)"
                ))),
                None => Ok(()),
            };
            if let Some(manifest) = Manifest::load(&job.folder.join(&job.names.manifest()))? {
                check(&manifest.options)?;
                let manifests = finished(job, manifest)?;
                output.release(job)?;
                return Ok(Claim::Finished(manifests));
            }
            if let Some(started) = &started {
                check(started)?;
                if output.journal.has_records()? {
                    let progress = output.journal.replay(job.splits().len())?;
                    check_shards(job, progress.iter().map(|progress| &progress.shards))?;
                    return Ok(Claim::Open(output.into(), progress));
                }
            } else if let Some(name) = first_existing {
                return Err(exists(format!(
                    "{place}: {name} is of another run, which cannot be resumed (replace it with overwrite)"
                )));
            }
        } else if !overwrite && (started.is_some() || first_existing.is_some()) {
            return Err(exists(match started {
                Some(_) => format!(
                    "{place}: an unfinished pack is here (go on with resume, or replace it with overwrite)"
                ),
                None => format!(
                    "{place}: {} exists (replace the pack with overwrite, or choose another prefix)",
                    first_existing.unwrap_or_default()
                ),
            }));
        }
        output.restart(job, &existing)?;
        Ok(Claim::Open(output.into(), vec![Progress::default(); job.splits().len()]))
    }

    fn markers(&self) -> impl Iterator<Item = &Marker> {
        std::iter::once(&self.marker).chain(&self.val_marker)
    }

    fn restart(&mut self, job: &Job, existing: &Leftovers) -> Result<()> {
        existing.check_not_input(job)?;
        let (journals, files): (Vec<_>, Vec<_>) =
            existing.files.iter().partition(|file| Names::of_journal(file.name()).is_some());
        self.journal.clear_records()?;
        existing.indexes.iter().chain(files).try_for_each(Location::remove_file)?;
        journals.into_iter().try_for_each(Location::remove_folder)?;
        self.is_disposable = true;
        for marker in self.markers() {
            Journal::new(marker.location.clone()).begin(&job.style)?;
            marker.confirm()?;
            marker.location.parent().sync_folder()?;
        }
        warn_of_shared_glob(job)
    }

    /// The job's own folder beside the shards of this split.
    pub fn scratch_of(&self, names: &Names) -> &Location {
        let marker = self.val_marker.as_ref().filter(|_| names.split == Split::Val);
        &marker.unwrap_or(&self.marker).location
    }

    pub fn journal(&self) -> Journal {
        self.journal.clone()
    }

    /// The training split's manifest comes last: once it is there, all is there.
    pub fn finish(mut self, job: &Job, manifests: &[Manifest]) -> Result<()> {
        self.is_disposable = false;
        for (names, manifest) in job.splits().iter().zip(manifests).rev() {
            let place = job.folder_of(names).join(&names.manifest());
            place.write(&manifest.to_bytes(), self.scratch_of(names))?;
        }
        self.release(job)
    }

    /// The last steps, which a run that finds the manifests takes again.
    fn release(&self, job: &Job) -> Result<()> {
        for names in &job.splits() {
            litdata_index::merge(job, names, self.scratch_of(names))?;
        }
        for marker in self.val_marker.iter().chain([&self.marker]) {
            marker.location.remove_folder()?;
            marker.location.parent().sync_folder()?;
        }
        Ok(())
    }
}

impl Drop for Output {
    /// A job that failed before its first shard leaves nothing in the way of the next.
    fn drop(&mut self) {
        let has_shards = || -> Result<bool> {
            let own = self.journal.folder.name();
            let Some((prefix, task)) = Names::of_journal(own) else { return Ok(true) };
            let Some(style) = self.journal.style()? else { return Ok(false) };
            let is_ours = |name: &String| {
                Names::is_shard_of(name, prefix, task)
                    && (style.layout == Layout::Parquet || !Names::may_be_a_table(name))
            };
            for marker in self.markers() {
                if marker.location.parent().names()?.iter().any(is_ours) {
                    return Ok(true);
                }
            }
            Ok(false)
        };
        if self.is_disposable && matches!(has_shards(), Ok(false)) {
            // Before this job began, what the holdout's marker holds is another job's.
            let has_begun = matches!(self.journal.style(), Ok(Some(_)));
            for marker in self.val_marker.iter().filter(|_| has_begun).chain([&self.marker]) {
                let _ = marker.location.remove_folder();
            }
        }
        if let Some(marker) = &self.val_marker {
            marker.location.remove_if_empty();
        }
    }
}

fn finished(job: &Job, train: Manifest) -> Result<Vec<Manifest>> {
    let mut manifests = vec![train];
    for names in &job.splits()[1..] {
        let place = job.folder_of(names).join(&names.manifest());
        manifests.push(Manifest::load(&place)?.ok_or_else(|| {
            Error::data(format!("{place}: it is missing (start again with overwrite)"))
        })?);
    }
    check_shards(job, manifests.iter().map(|manifest| &manifest.shards))?;
    Ok(manifests)
}

/// `shards` has a list for each split.
fn check_shards<'a>(job: &Job, shards: impl Iterator<Item = &'a Vec<Shard>>) -> Result<()> {
    let mut files = Vec::new();
    for (names, shards) in job.splits().iter().zip(shards) {
        let folder = job.folder_of(names);
        files.extend(shards.iter().flat_map(|shard| &shard.files).map(|file| (folder, file)));
    }
    let checked = job
        .context
        .for_requests(job.folder.is_remote())
        .map(&files, |(folder, file)| file.open(folder).map(drop));
    checked.map(drop).map_err(|error| {
        Error::new(error.kind(), format!("cannot resume: {error} (start again with overwrite)"))
    })
}

fn warn_of_shared_glob(job: &Job) -> Result<()> {
    let prefix = &job.names.prefix;
    let listed = if job.style.layout == Layout::Litgpt { job.folder.names()? } else { Vec::new() };
    if let Some((other, _)) = listed
        .iter()
        .filter_map(|name| Names::of_manifest(name))
        .find(|(other, _)| other != prefix && other.starts_with(prefix))
    {
        job.context
            .monitor
            .warn(&format!("LitGPT reads {prefix}*, which also matches the pack {other}"));
    }
    Ok(())
}
