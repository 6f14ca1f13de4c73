//! `mark`: holds a folder back from readers while several programs each write a part into it.

use crate::dataset::START;
use crate::error::{Error, ErrorKind, Result};
use crate::options::{COMMON, Kind, Options, Settings, Spec, Table};
use crate::output::write::{Claim, parts_in};
use crate::runtime::{Context, Report};
use crate::storage::{Location, UNFINISHED};

pub(crate) static MARK: Table = Table {
    name: "mark",
    summary: "Mark a folder as unfinished while other programs write its parts",
    own: &[Spec::new("finished", Kind::Bool, "Take the mark away, since all parts are there")
        .default("false")],
    common: COMMON,
};

/// Marks a folder as unfinished, so that no job reads the files `part-00000.parquet` and so on
/// that others write there. The option `finished` takes the mark away.
pub fn mark(uri: &str, options: &Options) -> Result<Report> {
    let settings = Settings::new(&MARK, options)?;
    let context = settings.context()?;
    let _watch = context.watch();
    let folder = Location::parse(uri, &context)?;
    let marker = folder.join(&format!("{UNFINISHED}{}", MARK.name));
    let is_marked = marker.join(START).file()?.is_some();
    let is_finished = settings.flag("finished");
    match (is_finished, is_marked) {
        (true, true) => {
            marker.remove_folder()?;
            folder.sync_folder()?;
        }
        (true, false) => {
            let message = format!("{folder} has no mark to take away (name the marked folder)");
            return Err(Error::new(ErrorKind::NotFound, message));
        }
        (false, true) if !context.overwrite => {
            let message = format!(
                "{folder} is marked already (wait for its writers, or remove their work with overwrite)"
            );
            return Err(Error::new(ErrorKind::AlreadyExists, message));
        }
        (false, _) => begin(&folder, &context)?,
    }
    let report = Report::new(MARK.name).with("output", folder.as_str());
    Ok(report.with("finished", is_finished).timed(&context))
}

fn begin(folder: &Location, context: &Context) -> Result<()> {
    let claim = Claim {
        folder: folder.clone(),
        label: MARK.name.into(),
        task: None,
        fingerprint: String::new(),
        text_keys: Vec::new(),
        resumes: false,
        input: None,
    };
    claim.take(context, || parts_in(folder, |_| true))?.leave_unfinished();
    Ok(())
}
