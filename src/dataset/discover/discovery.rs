//! From a dataset's inputs to its files, in order.

use super::choose::{Chosen, choose};
use super::input::{self, Content, Input};
use super::listed::Listed;
use super::{expanded, outputs, partition};
use crate::error::{Error, Result, left_out, quoted};
use crate::formats::Format;
use crate::formats::lance::Lance;
use crate::options::Settings;
use crate::runtime::Context;
use crate::shards::ShardSet;
use crate::storage::hub::Dialect;
use crate::storage::{File, Location, Stores};

#[derive(Default)]
pub(crate) struct Discovery {
    pub stem: String,
    pub roots: Vec<Location>,
    pub files: Vec<Listed>,
    pub ignored: u64,
    pub shards: Option<ShardSet>,
    pub lance: Option<Lance>,
    /// How a hub's card says that its files are to be read.
    pub dialect: Dialect,
}

pub(in crate::dataset) fn discover(
    uris: &[&str],
    settings: &Settings,
    context: &Context,
) -> Result<Discovery> {
    if uris.is_empty() {
        return Err(Error::argument("a dataset needs at least one file, folder, glob or URL"));
    }
    let stores = Stores::new(context);
    let mut inputs = context
        .for_requests(uris[0].contains("://"))
        .map(uris, |uri| input::find(uri, settings, &stores))?;
    let named_files = inputs.iter().filter(|input| input.is_file && !input.location.is_remote());
    let named_files: Vec<&Location> = named_files.map(|input| &input.location).collect();
    let mut descriptions = expanded::describe_files(&named_files, settings, context)?;
    let shared = shared_folder(&inputs).len();
    let mut all = Discovery { stem: inputs[0].stem.clone(), ..Discovery::default() };

    for Input { location, description, .. } in &mut inputs {
        if let Some(first) = description.left_out.first() {
            let count = description.left_out.len();
            context.monitor.warn(&format!(
                "{location} is read as it describes itself; {}",
                left_out(count, first)
            ));
            all.ignored += count as u64;
        }
        descriptions.push(std::mem::take(description));
    }
    let text_keys = descriptions.iter().flat_map(|description| &description.text_keys);
    let mut text_keys: Vec<String> = text_keys.cloned().collect();
    text_keys.sort();
    text_keys.dedup();

    for Input { location, content, .. } in inputs {
        if matches!(content, Content::Lance(_)) && (uris.len() > 1 || is_selected(settings)) {
            return Err(Error::argument(format!(
                "{location}: a Lance dataset goes without other inputs, include and file_fraction"
            )));
        }
        all.add(&location, content, settings, context)?;
        all.roots.push(location);
    }
    // One input's card says nothing of the others.
    if uris.len() > 1 {
        all.dialect = Dialect::default();
    }
    for Listed { file, partition, .. } in &mut all.files {
        let below = file.location.as_str().get(shared..).unwrap_or_default();
        *partition =
            partition::parse(below.rsplit_once('/').map_or("", |split| split.0), &text_keys);
        if settings.flag("with_file") {
            partition.push((partition::Key::of_file(), Some(file.to_string())));
        }
    }
    all.files.sort_by(|a, b| a.file.location.as_str().cmp(b.file.location.as_str()));
    if let Some(pair) = all
        .files
        .windows(2)
        .find(|pair| pair[0].file.location.as_str() == pair[1].file.location.as_str())
    {
        context
            .monitor
            .warn(&format!("{} is named more than once, and is read each time", pair[0].file));
    }
    if settings.flag("with_file") && all.files.is_empty() {
        return Err(Error::argument(
            "option with_file applies to files of rows, not to token shards or Lance",
        ));
    }
    match &all.shards {
        None if all.lance.is_some() => {}
        None => select(&mut all.files, settings)?,
        Some(_) if all.files.is_empty() && !is_selected(settings) => {}
        Some(_) => {
            return Err(Error::argument(
                "token shards go without other inputs, include and file_fraction (name them by prefix or glob)",
            ));
        }
    }
    for subsets in descriptions.iter().flat_map(|description| &description.subsets) {
        outputs::refuse_overlap(subsets, &all.files)?;
    }
    Ok(all)
}

impl Discovery {
    /// Its files get their partitions later.
    pub(super) fn add(
        &mut self,
        location: &Location,
        content: Content,
        settings: &Settings,
        context: &Context,
    ) -> Result<()> {
        let given = settings.text("format").and_then(Format::named);
        match content {
            Content::Shards(set) => {
                self.shards = Some(match self.shards.take() {
                    Some(earlier) => earlier.join(*set)?,
                    None => *set,
                });
            }
            Content::Lance(lance) => self.lance = Some(*lance),
            Content::Hub(format, selection) => {
                self.dialect = selection.dialect;
                self.ignored += selection.left_out;
                self.add_files(format, selection.files.into_iter().map(|(_, file)| file).collect());
            }
            Content::File(file) => {
                let format = given.map_or_else(|| Format::of_lone_file(&file), Ok)?;
                self.add_files(format, vec![format.prepare(file)?]);
            }
            Content::Folder(listed) => {
                refuse_lance_files(location, &listed)?;
                let Chosen { format, files, others } = choose(location, listed, given)?;
                if let Some(first) = others.first() {
                    context.monitor.warn(&format!(
                        "{location} is read as {}; {}",
                        format.name(),
                        left_out(others.len(), first)
                    ));
                }
                self.ignored += others.len() as u64;
                self.add_files(format, files);
            }
        }
        Ok(())
    }

    fn add_files(&mut self, format: Format, files: Vec<File>) {
        let listed = |file| Listed { file, format, partition: partition::Values::new() };
        self.files.extend(files.into_iter().map(listed));
    }
}

fn refuse_lance_files(folder: &Location, listed: &[(String, File)]) -> Result<()> {
    let mut paths = listed.iter().map(|(path, _)| path);
    match paths.find(|path| path.contains("_versions/") && path.ends_with(".manifest")) {
        Some(path) => Err(Error::argument(format!(
            "{folder}: {path} belongs to a Lance dataset (name that dataset itself, with format=lance)"
        ))),
        None => Ok(()),
    }
}

fn is_selected(settings: &Settings) -> bool {
    settings.is_given("include") || settings.is_given("file_fraction")
}

/// The start that all inputs' bases have in common, up to a slash.
fn shared_folder(inputs: &[Input]) -> &str {
    let first = inputs[0].base.as_str().trim_end_matches('/');
    let mut starts = std::iter::successors(Some(first), |folder| Some(folder.rsplit_once('/')?.0));
    let holds = |folder: &str, input: &Input| {
        input
            .location
            .as_str()
            .strip_prefix(folder)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    starts.find(|folder| inputs.iter().all(|input| holds(folder, input))).unwrap_or_default()
}

pub(super) fn select(files: &mut Vec<Listed>, settings: &Settings) -> Result<()> {
    let found = files.len();
    let include = settings.list("include");
    if !include.is_empty() {
        files.retain(|Listed { file, .. }| {
            include.iter().any(|text| file.location.as_str().contains(text))
        });
        if files.is_empty() {
            return Err(Error::argument(format!(
                "option include: none of the {found} paths holds {}",
                quoted(include)
            )));
        }
    }
    let included = files.len();
    let fraction = settings.fraction("file_fraction").unwrap_or(1.0);
    // 100 × 0.29 is 28.999… in binary.
    files.truncate((included as f64 * fraction * (1.0 + 4.0 * f64::EPSILON)) as usize);
    match files.is_empty() {
        true => Err(Error::argument(format!(
            "option file_fraction: {fraction} of {included} files is no file"
        ))),
        false => Ok(()),
    }
}
