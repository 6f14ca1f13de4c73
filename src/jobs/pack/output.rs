//! Takes a prefix in the output folder for one job: fresh, overwritten or resumed.

use super::job::Job;
use super::journal::{Journal, Progress};
use crate::dataset::OutputKind;
use crate::error::{Error, ErrorKind, Result};
use crate::options::Task;
use crate::output::write::Marker;
use crate::shards::{Layout, Manifest, Names, Split, Style};
use crate::storage::Stored;

pub(super) enum Claim {
    /// An earlier run did all of it.
    Finished(Vec<Manifest>),
    Open(Output, Vec<Progress>),
}

/// Holds the prefix against other jobs.
pub(super) struct Output {
    journal: Journal,
    /// Whether the journal is of this job, or new, and so may go if no shard gets finished.
    is_disposable: bool,
    marker: Marker,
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
        let marker =
            Marker::take(folder, OutputKind::Pack, &names.prefix, names.task, dataset, context)?;
        let journal = Journal::new(marker.location.clone());
        let mut output =
            Self { is_disposable: journal.folder.names()?.is_empty(), journal, marker };
        let started = if overwrite {
            output.journal.style().ok().flatten()
        } else {
            output.journal.style()?
        };
        let existing = own_files(job, started.as_ref())?;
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
                output.journal.folder.remove_folder()?;
                return Ok(Claim::Finished(manifests));
            }
            if let Some(started) = &started {
                check(started)?;
                if output.journal.has_records()? {
                    let progress = output.journal.replay(job.splits().len())?;
                    check_shards(job, progress.iter().flat_map(|progress| &progress.shards))?;
                    return Ok(Claim::Open(output, progress));
                }
            } else if let Some(name) = existing.first() {
                return Err(exists(format!(
                    "{place}: {name} is of another run, which cannot be resumed (replace it with overwrite)"
                )));
            }
        } else if !overwrite && (started.is_some() || !existing.is_empty()) {
            return Err(exists(match started {
                Some(_) => format!(
                    "{place}: an unfinished pack is here (go on with resume, or replace it with overwrite)"
                ),
                None => format!(
                    "{place}: {} exists (replace the pack with overwrite, or choose another prefix)",
                    existing[0]
                ),
            }));
        }
        output.restart(job, &existing)?;
        Ok(Claim::Open(output, vec![Progress::default(); job.splits().len()]))
    }

    fn restart(&mut self, job: &Job, existing: &[String]) -> Result<()> {
        let (journals, files): (Vec<_>, Vec<_>) =
            existing.iter().partition(|name| Names::of_journal(name).is_some());
        self.journal.clear_records()?;
        files.iter().try_for_each(|name| job.folder.join(name).remove_file())?;
        journals.iter().try_for_each(|name| job.folder.join(name).remove_folder())?;
        self.is_disposable = true;
        self.journal.begin(&job.style)?;
        self.marker.confirm()?;
        job.folder.sync_folder()?;
        warn_of_shared_glob(job)
    }

    pub fn journal(&self) -> Journal {
        self.journal.clone()
    }

    /// The training split's manifest comes last: once it is there, all is there.
    pub fn finish(mut self, job: &Job, manifests: &[Manifest]) -> Result<()> {
        self.is_disposable = false;
        for (names, manifest) in job.splits().iter().zip(manifests).rev() {
            job.folder.join(&names.manifest()).write(&manifest.to_bytes(), &self.journal.folder)?;
        }
        self.journal.folder.remove_folder()?;
        job.folder.sync_folder()
    }
}

impl Drop for Output {
    /// A job that failed before its first shard leaves nothing in the way of the next.
    fn drop(&mut self) {
        let folder = self.journal.folder.parent();
        let own = self.journal.folder.name();
        let has_shards = || -> Result<bool> {
            let Some((prefix, task)) = Names::of_journal(own) else { return Ok(true) };
            let is_ours = |name: &String| Names::is_shard_of(name, prefix, task);
            Ok(self.journal.style()?.is_some() && folder.names()?.iter().any(is_ours))
        };
        if self.is_disposable && matches!(has_shards(), Ok(false)) {
            let _ = self.journal.folder.remove_folder();
        }
    }
}

fn finished(job: &Job, train: Manifest) -> Result<Vec<Manifest>> {
    let mut manifests = vec![train];
    for names in &job.splits()[1..] {
        let place = job.folder.join(&names.manifest());
        manifests.push(Manifest::load(&place)?.ok_or_else(|| {
            Error::data(format!("{place}: it is missing (start again with overwrite)"))
        })?);
    }
    check_shards(job, manifests.iter().flat_map(|manifest| &manifest.shards))?;
    Ok(manifests)
}

fn check_shards<'a>(
    job: &Job,
    shards: impl Iterator<Item = &'a crate::shards::Shard>,
) -> Result<()> {
    let files: Vec<_> = shards.flat_map(|shard| &shard.files).collect();
    let checked = job
        .context
        .for_requests(job.folder.is_remote())
        .map(&files, |file| file.open(&job.folder).map(drop));
    checked.map(drop).map_err(|error| {
        Error::new(error.kind(), format!("cannot resume: {error} (start again with overwrite)"))
    })
}

/// What earlier runs of this job left, the training manifests first, but not this run's journal.
///
/// Of a run with another number of tasks, task `i` of `n` answers for every `n`-th part.
fn own_files(job: &Job, started: Option<&Style>) -> Result<Vec<String>> {
    let listed = job.folder.names()?;
    let train = &job.names;
    let val = Names { split: Split::Val, ..train.clone() };
    let is_our_part = |part: Option<u32>| Task::answers_for(train.task, part);
    let packs = listed.iter().filter_map(|name| {
        Some((name, Names::of_manifest(name).or_else(|| Names::of_journal(name))?))
    });
    let packs: Vec<(&String, (&str, Option<Task>))> = packs.collect();

    // `val_{prefix}` may be a pack in its own right.
    let owns_val = match packs.iter().find(|(_, (prefix, _))| *prefix == val.pack()) {
        None => job.style.holdout > 0.0 || started.is_some_and(|style| style.holdout > 0.0),
        Some((name, _)) if Names::of_journal(name).is_some() => false,
        // Another task may have just removed it.
        Some((name, _)) => Manifest::load(&job.folder.join(name))
            .ok()
            .flatten()
            .is_none_or(|manifest| manifest.holdout_of.is_some()),
    };
    if job.style.holdout > 0.0 && !owns_val {
        return Err(exists(format!(
            "{}: holdout would replace this other pack (choose another prefix)",
            job.folder.join(&val.pack())
        )));
    }
    let ours = if owns_val { vec![train, &val] } else { vec![train] };
    let (our_packs, mut other_packs): (Vec<_>, Vec<_>) = packs
        .into_iter()
        .partition(|(_, (prefix, _))| ours.iter().any(|names| names.pack() == *prefix));
    other_packs.dedup_by_key(|(_, (prefix, task))| (*prefix, task.is_some()));

    let count_of = |task: Option<Task>| task.map(|task| task.count);
    let is_in_the_way = |task: Option<Task>| {
        is_our_part(task.map(|task| task.index))
            || (!job.context.overwrite && count_of(task) != count_of(train.task))
    };
    let mut own: Vec<String> = our_packs
        .iter()
        .filter(|(name, (_, task))| **name != train.journal() && is_in_the_way(*task))
        .map(|(name, _)| (*name).clone())
        .collect();
    own.sort_by_key(|name| {
        Names::of_manifest(name).is_none_or(|(prefix, _)| prefix != train.prefix)
    });
    for name in &listed {
        let Some(part) = ours
            .iter()
            .find_map(|names| names.owner_of_shard(name))
            .filter(|part| is_our_part(*part))
        else {
            continue;
        };
        // Task 1 of `a` and the pack `a_00001` have names in common.
        let other = other_packs.iter().find(|(_, (prefix, task))| {
            Names { prefix: (*prefix).into(), split: Split::Train, task: *task }
                .owner_of_shard(name)
                .is_some_and(|part| part.is_some() == task.is_some())
        });
        match other {
            None => own.push(name.clone()),
            Some((_, (prefix, _))) if part == train.task.map(|task| task.index) => {
                return Err(exists(format!(
                    "{}: it belongs to the pack {prefix} (choose another prefix)",
                    job.folder.join(name)
                )));
            }
            Some(_) => {}
        }
    }
    Ok(own)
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
