//! Finds a finished pack, and joins the parts of its manifest.

use std::collections::BTreeMap;

use super::{Manifest, Names, Shard, Split, Style};
use crate::error::{At, Error, ErrorKind, Result, quoted};
use crate::options::Task;
use crate::runtime::Context;
use crate::storage::{Found, Location, Stored};

pub(crate) struct Pack {
    pub folder: Location,
    /// One for each task, in order. Never empty.
    pub parts: Vec<Manifest>,
}

impl Pack {
    /// `uri` is `folder/prefix`, a folder that holds one pack, or a manifest.
    pub fn open(uri: &str, context: &Context) -> Result<Self> {
        let location = Location::parse(uri, context)?;
        let (folder, prefix) = match location.find()? {
            Found::Folder => (location, None),
            _ => {
                let prefix = Names::of_manifest(location.name())
                    .map_or(location.name(), |(prefix, _)| prefix);
                (location.parent(), Some(prefix.to_owned()))
            }
        };
        let names = folder.names()?;
        Self::among(folder, prefix.as_deref(), &names, context)
    }

    /// `names` are those in the folder. Without `prefix`, it must hold only one pack.
    pub fn among(
        folder: Location,
        prefix: Option<&str>,
        names: &[String],
        context: &Context,
    ) -> Result<Self> {
        let (uri, prefix) = (
            prefix.map_or(folder.clone(), |prefix| folder.join(prefix)),
            prefix.map(str::to_owned),
        );
        let mut packs = BTreeMap::<&str, Vec<Option<Task>>>::new();
        for (prefix, task) in names.iter().filter_map(|name| Names::of_manifest(name)) {
            packs.entry(prefix).or_default().push(task);
        }
        let unfinished: Vec<&str> =
            names.iter().filter_map(|name| Some(Names::of_journal(name)?.0)).collect();
        for prefix in &unfinished {
            packs.entry(prefix).or_default();
        }
        let prefix = match (prefix, &packs.keys().collect::<Vec<_>>()[..]) {
            (Some(prefix), _) if packs.contains_key(&*prefix) => prefix,
            (None, [only]) => only.to_string(),
            (_, []) => {
                return Err(Error::new(
                    ErrorKind::NotFound,
                    format!("{uri}: no pack here (name a folder that holds a manifest.*.json)"),
                ));
            }
            (None, all) => {
                return Err(Error::argument(format!(
                    "{folder} holds the packs {} (name one as {folder}/PREFIX)",
                    quoted(all)
                )));
            }
            (Some(_), all) => {
                return Err(Error::new(
                    ErrorKind::NotFound,
                    format!("{uri}: no such pack; {folder} holds {}", quoted(all)),
                ));
            }
        };
        let place = folder.join(&prefix);
        let not_finished = || {
            Error::data(format!(
                "{place}: the pack is unfinished (let its job end, or run it again with resume)"
            ))
        };
        if unfinished.contains(&&*prefix) {
            return Err(not_finished());
        }
        let tasks = &packs[&*prefix];
        Task::check_complete(tasks).at(&place)?;
        let parts = context.for_requests(folder.is_remote()).map(tasks, |&task| {
            let file = folder
                .join(&Names { prefix: prefix.clone(), split: Split::Train, task }.manifest());
            let manifest = Manifest::load(&file)?.ok_or_else(not_finished)?;
            manifest.check().at(&file)?;
            match manifest.task == task {
                true => Ok(manifest),
                false => Err(Error::data(format!("{file}: it is the manifest of another task"))),
            }
        })?;
        if parts[0].holdout_of.as_ref().is_some_and(|prefix| unfinished.contains(&&**prefix)) {
            return Err(not_finished());
        }
        for (index, part) in parts.iter().enumerate() {
            if let Some(differences) = part.options.differences(&parts[0].options) {
                return Err(Error::data(format!(
                    "{place}: task {index} differs from task 0 in {differences} (run them alike)"
                )));
            }
        }
        Ok(Self { folder, parts })
    }

    pub fn style(&self) -> &Style {
        &self.parts[0].options
    }

    pub fn shards(&self) -> impl Iterator<Item = &Shard> {
        self.parts.iter().flat_map(|part| &part.shards)
    }
}
