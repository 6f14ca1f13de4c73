//! From what the caller named to a list of files, each with its format.

use std::collections::BTreeSet;

use super::format::Format;
use crate::error::{Error, ErrorKind, Result, quoted};
use crate::options::Settings;
use crate::storage::{File, Found, Location, UNFINISHED};

#[derive(Default)]
pub(super) struct Discovery {
    pub roots: Vec<Location>,
    pub files: Vec<(File, Format)>,
    pub ignored: u64,
}

pub(super) fn discover(uris: &[&str], settings: &Settings) -> Result<Discovery> {
    if uris.is_empty() {
        return Err(Error::argument("a dataset needs at least one file, folder or glob"));
    }
    let given = settings.text("format").and_then(Format::named);
    let mut all = Discovery::default();
    for uri in uris {
        let location = Location::parse(uri)?;
        let listed = match (location.find()?, location.as_glob()) {
            (Found::File(file), _) => {
                let format = given.map_or_else(|| Format::of_lone_file(&file), Ok)?;
                all.files.push((file, format));
                all.roots.push(location);
                continue;
            }
            (Found::Folder, _) => location.walk()?,
            (Found::Nothing, Some((folder, pattern))) => folder.glob(pattern)?,
            (Found::Nothing, None) => {
                return Err(Error::new(
                    ErrorKind::NotFound,
                    format!("{uri}: no such file or folder"),
                ));
            }
        };
        let (format, files, others) = choose(&location, listed, given)?;
        if let Some(first) = others.first() {
            let (count, format) = (others.len(), format.name());
            settings.monitor.warn(&format!(
                "{uri} is read as {format}; {count} other files are left out, such as {first}"
            ));
        }
        all.ignored += others.len() as u64;
        all.files.extend(files.into_iter().map(|file| (file, format)));
        all.roots.push(location);
    }
    all.files.sort_by(|a, b| a.0.location.as_str().cmp(b.0.location.as_str()));
    if let Some(pair) = all.files.windows(2).find(|pair| pair[0].0.location == pair[1].0.location) {
        settings
            .monitor
            .warn(&format!("{} is named more than once, and is read each time", pair[0].0));
    }
    select(&mut all.files, settings)?;
    Ok(all)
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
        if path.split('/').any(|name| name.starts_with(UNFINISHED)) {
            return Err(Error::data(format!(
                "{folder}: a job is still writing here, or was stopped ({path}); finish it or run it again"
            )));
        }
        let (parents, name) = path.rsplit_once('/').unwrap_or(("", &path));
        let is_manifest = name.starts_with("manifest.") && name.ends_with(".json");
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

fn select(files: &mut Vec<(File, Format)>, settings: &Settings) -> Result<()> {
    let (found, include) = (files.len(), settings.list("include"));
    if !include.is_empty() {
        files.retain(|(file, _)| include.iter().any(|text| file.location.as_str().contains(text)));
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
