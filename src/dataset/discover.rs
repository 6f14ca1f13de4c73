//! From what the caller named to a list of files, each with its format.

use std::collections::BTreeSet;

use super::format::Format;
use super::lance::{self, Lance};
use super::{partition, write};
use crate::error::{Error, ErrorKind, Result, quoted};
use crate::options::Settings;
use crate::runtime::Context;
use crate::shards::{Names, ShardSet};
use crate::storage::hub::dataset as hub;
use crate::storage::{File, Found, Location, Stores};

#[derive(Default)]
pub(super) struct Discovery {
    pub stem: String,
    pub roots: Vec<Location>,
    pub files: Vec<Listed>,
    pub ignored: u64,
    pub shards: Option<ShardSet>,
    pub lance: Option<Lance>,
    pub dialect: hub::Dialect,
}

#[derive(Clone)]
pub(super) struct Listed {
    pub file: File,
    pub format: Format,
    pub partition: partition::Values,
}

/// What one input names.
struct Input {
    location: Location,
    /// Folders below this one can be partitions.
    base: Location,
    stem: String,
    content: Content,
}

enum Content {
    File(File),
    /// Each with its path from the base.
    Folder(Vec<(String, File)>),
    Hub(Format, hub::Selection),
    Shards(ShardSet),
    Lance(Box<Lance>),
}

pub(super) fn discover(uris: &[&str], settings: &Settings, context: &Context) -> Result<Discovery> {
    if uris.is_empty() {
        return Err(Error::argument("a dataset needs at least one file, folder, glob or URL"));
    }
    let (given, stores) = (settings.text("format").and_then(Format::named), Stores::new(context));
    let inputs = context
        .for_requests(uris[0].contains("://"))
        .map(uris, |uri| find(uri, settings, &stores))?;
    let shared = shared_folder(&inputs).len();
    let mut all = Discovery { stem: inputs[0].stem.clone(), ..Discovery::default() };
    for Input { location, content, .. } in inputs {
        let (format, files) = match content {
            Content::Shards(set) => {
                all.shards = Some(match all.shards.take() {
                    Some(earlier) => earlier.join(set)?,
                    None => set,
                });
                (Format::Text, Vec::new())
            }
            Content::Lance(lance) if uris.len() == 1 && !is_selected(settings) => {
                all.lance = Some(*lance);
                (Format::Text, Vec::new())
            }
            Content::Lance(_) => {
                return Err(Error::argument(format!(
                    "{location}: a Lance dataset goes without other inputs, include and file_fraction"
                )));
            }
            Content::Hub(format, selection) => {
                if uris.len() == 1 {
                    all.dialect = selection.dialect;
                }
                all.ignored += selection.left_out;
                (format, selection.files.into_iter().map(|(_, file)| file).collect())
            }
            Content::File(file) => {
                let format = given.map_or_else(|| Format::of_lone_file(&file), Ok)?;
                (format, vec![format.prepare(file)?])
            }
            Content::Folder(listed) => {
                if let Some((path, _)) = listed
                    .iter()
                    .find(|(path, _)| path.contains("_versions/") && path.ends_with(".manifest"))
                {
                    return Err(Error::argument(format!(
                        "{location}: {path} belongs to a Lance dataset (name that dataset itself, with format=lance)"
                    )));
                }
                write::check_finished(&location, &listed, context)?;
                let (format, files, others) = choose(&location, listed, given)?;
                if let Some(first) = others.first() {
                    let (count, format) = (others.len(), format.name());
                    context.monitor.warn(&format!("{location} is read as {format}; {count} other files are left out, such as {first}"));
                }
                all.ignored += others.len() as u64;
                (format, files)
            }
        };
        all.files.extend(files.into_iter().map(|file| {
            let below = file.location.as_str().get(shared..).unwrap_or_default();
            Listed {
                partition: partition::parse(below.rsplit_once('/').map_or("", |split| split.0)),
                file,
                format,
            }
        }));
        all.roots.push(location);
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
    Ok(all)
}

fn is_selected(settings: &Settings) -> bool {
    settings.is_given("include") || settings.is_given("file_fraction")
}

fn find(uri: &str, settings: &Settings, stores: &Stores) -> Result<Input> {
    let (location, repository) = match uri.strip_prefix("hf://") {
        Some(rest) => hub::locate(rest, settings.text("revision"), stores)
            .map(|(location, repository)| (location, Some(repository)))?,
        None => (stores.locate(uri)?, None),
    };
    let is_lance = repository.is_none()
        && settings
            .text("format")
            .map_or_else(|| lance::is_at(&location), |own| own == lance::FORMAT);
    let applies = |option: &&str| match &repository {
        Some(repository) => repository.is_whole || *option == "revision",
        None => is_lance && *option == "revision",
    };
    if let Some(option) = ["subset", "split", "revision"]
        .into_iter()
        .find(|option| settings.is_given(option) && !applies(option))
    {
        return Err(Error::argument(format!(
            "option {option} applies to {}owner/name, not to {location}",
            hub::PREFIX
        )));
    }
    if is_lance {
        let lance = Lance::open(&location, settings.text("revision"), stores.context)?;
        let (stem, content) = (Format::stem(location.name()).into(), Content::Lance(lance.into()));
        return Ok(Input { base: location.clone(), location, stem, content });
    }
    if let Some(repository) = repository.filter(|repository| repository.is_whole) {
        let subset = settings.text("subset");
        let split = settings.required("split")?;
        let selection =
            repository.select(&location, subset, split, settings.text("format"), stores)?;
        let content = match selection.format.and_then(Format::named) {
            Some(format) => Content::Hub(format, selection),
            None => Content::Folder(selection.files),
        };
        let stem = repository
            .name
            .split('/')
            .skip(1)
            .chain(subset)
            .collect::<Vec<_>>()
            .join("_")
            .replace('/', "_");
        return Ok(Input { base: location.clone(), location, stem, content });
    }
    let format = settings.text("format");
    let (is_told, context) = (format == Some("tokens"), stores.context);
    let may_be_shards = is_told || format.is_none();
    let shards = |location: &Location, set| Input {
        location: location.clone(),
        base: location.parent(),
        stem: location.name().into(),
        content: Content::Shards(set),
    };
    let not_shards = |location: &Location| {
        Error::new(
            ErrorKind::NotFound,
            format!("{location}: no token shards (.bin or .ds) are here"),
        )
    };
    // A slash at the end spares a remote store one request.
    if let Some(file) =
        (!uri.ends_with('/')).then(|| File::input(&location, context)).transpose()?.flatten()
    {
        let set = match Names::of_manifest(location.name()) {
            _ if !may_be_shards => None,
            Some(_) => ShardSet::find(&location, is_told, context)?,
            None => ShardSet::of_files(std::slice::from_ref(&file), is_told, context)?,
        };
        let stem = if file.is_pipe() { "stdin" } else { Format::stem(location.name()) }.into();
        return match set {
            Some(set) => Ok(shards(&location, set)),
            None if is_told => Err(not_shards(&location)),
            None => {
                Ok(Input { base: location.parent(), location, stem, content: Content::File(file) })
            }
        };
    }
    // A local folder of shards is known by its names, without a look at each file. A remote one is listed anyway.
    let walk =
        || location.walk().or_else(|error| location.as_glob().map(|_| Vec::new()).ok_or(error));
    let listed = location.is_remote().then(walk).transpose()?;
    let has_ids = |listed: &Vec<(String, File)>| {
        listed.is_empty()
            || listed.iter().any(|(path, _)| path.ends_with(".bin") || path.ends_with(".ds"))
    };
    if may_be_shards
        && location.as_glob().is_none()
        && listed.as_ref().is_none_or(has_ids)
        && let Some(set) = ShardSet::find(&location, is_told, context)?
    {
        return Ok(shards(&location, set));
    }
    let (base, listed) = match (listed.map_or_else(walk, Ok)?, location.as_glob()) {
        (listed, Some((folder, pattern))) if listed.is_empty() => {
            (folder.clone(), folder.glob(pattern)?)
        }
        (listed, _)
            if listed.is_empty()
                && (location.is_remote() || matches!(location.find()?, Found::Nothing)) =>
        {
            return Err(Error::new(
                ErrorKind::NotFound,
                format!("{location}: no such file or folder"),
            ));
        }
        (listed, _) => (location.clone(), listed),
    };
    let files = || Vec::from_iter(listed.iter().map(|(_, file)| file.clone()));
    match (may_be_shards && has_ids(&listed))
        .then(|| ShardSet::of_files(&files(), is_told, context))
        .transpose()?
        .flatten()
    {
        Some(set) => Ok(shards(&location, set)),
        None if is_told => Err(not_shards(&location)),
        None => {
            let stem = base
                .resolved()?
                .file_name()
                .map_or("data".into(), |name| name.to_string_lossy().into());
            Ok(Input { location, base, stem, content: Content::Folder(listed) })
        }
    }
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

/// Picks one format for a folder: its files in that format, and the others.
fn choose(
    folder: &Location,
    listed: Vec<(String, File)>,
    given: Option<Format>,
) -> Result<(Format, Vec<File>, Vec<File>)> {
    let mut visible = Vec::new();
    let mut underscored = Vec::new();
    for (path, file) in listed {
        let (parents, name) = path.rsplit_once('/').unwrap_or(("", &path));
        let is_manifest =
            name.trim_start_matches('_').starts_with("manifest.") && name.ends_with(".json");
        if is_manifest
            || parents.split('/').any(|name| name.starts_with('_') && !name.contains('='))
        {
            continue;
        }
        // `_SUCCESS` is a marker, but `__init__.py` is a document.
        if name.starts_with('_') {
            underscored.extend(name.contains('.').then_some(file))
        } else {
            visible.push(file)
        }
    }
    let formats: BTreeSet<Format> =
        visible.iter().filter_map(|file| Format::by_extension(file.location.name())).collect();
    let tables: Vec<&str> = formats
        .iter()
        .filter(|format| format.is_only_for_data())
        .map(|format| format.name())
        .collect();
    let format = match given.or(formats.first().copied()) {
        _ if given.is_none() && tables.len() > 1 => {
            return Err(Error::argument(format!(
                "{folder}: holds {} files (choose one kind with format)",
                quoted(tables)
            )));
        }
        Some(format) => format,
        None => Format::Text,
    };
    if format == Format::Text {
        visible.append(&mut underscored);
    }
    // Told the format, we take any name unless some files carry its extension.
    let takes_all = format == Format::Text && given.is_some() || !formats.contains(&format);
    let (files, others): (Vec<_>, Vec<_>) =
        visible.into_iter().partition(|file| match Format::by_extension(file.location.name()) {
            Some(own) => own == format || takes_all,
            None => takes_all || format == Format::Text,
        });
    match files.is_empty() {
        true => Err(Error::new(ErrorKind::NotFound, format!("{folder}: no files found"))),
        false => Ok((format, files, others)),
    }
}

fn select(files: &mut Vec<Listed>, settings: &Settings) -> Result<()> {
    let (found, include) = (files.len(), settings.list("include"));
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
    let (included, fraction) = (files.len(), settings.fraction("file_fraction").unwrap_or(1.0));
    // 100 × 0.29 is 28.999… in binary.
    files.truncate((included as f64 * fraction * (1.0 + 4.0 * f64::EPSILON)) as usize);
    match files.is_empty() {
        true => Err(Error::argument(format!(
            "option file_fraction: {fraction} of {included} files is no file"
        ))),
        false => Ok(()),
    }
}
