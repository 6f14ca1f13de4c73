//! `scan` with an output: one file, or a folder of parts.

use std::collections::HashMap;
use std::io::Write;
use std::sync::{Arc, OnceLock};

use super::groups::{Group, Groups};
use crate::dataset::write::{Claim, Encoded, Encoder, Format, OutputFolder, Style, TableFile};
use crate::dataset::{Dataset, find_column};
use crate::error::{At, Error, ErrorKind, Result};
use crate::options::{Settings, Task};
use crate::runtime::{Buffers, Context, Lane, Ordered, Report};
use crate::storage::{Found, Location, NewFile};

const USUAL_FILE_BYTES: u64 = 512 << 20;
/// Each holds a buffer. A partition whose file was closed gets another.
const MOST_OPEN_FILES: usize = 64;

/// The options that are checked against the schema, before anything is written.
struct Writing<'a> {
    dataset: &'a Dataset,
    settings: &'a Settings,
    context: &'a Context,
    keys: Vec<usize>,
    encoder: Arc<Encoder>,
}

/// Encoded groups with their folders, and the reading's report.
type Started = (Ordered<(String, Encoded)>, Arc<OnceLock<Report>>);

pub(super) fn write(
    dataset: &Dataset,
    uri: &str,
    settings: &Settings,
    context: &Context,
) -> Result<Report> {
    let output = dataset.output(uri, context)?;
    let splitting =
        ["partition_by", "file_size", "task"].into_iter().find(|name| settings.is_given(name));
    let is_folder =
        uri.ends_with('/') || (!output.is_remote() && matches!(output.find()?, Found::Folder));
    let (name, by_name) = (output.name(), Format::by_extension(output.name()));
    let report = if is_folder || splitting.is_some() || !name.trim_start_matches('.').contains('.')
    {
        // A folder may be called `data.parquet`, as Spark's are.
        Writing::new(
            dataset,
            Style::new(settings, "", by_name.unwrap_or(Format::Parquet))?,
            settings,
            context,
        )?
        .to_folder(&output)?
    } else if by_name.is_none() && !settings.is_given("output_format") {
        return Err(Error::argument(format!(
            "{output}: its extension names no format (set output_format, or end a folder's name with /)"
        )));
    } else {
        Writing::new(dataset, Style::new(settings, name, Format::Parquet)?, settings, context)?
            .to_file(&output)?
    };
    Ok(report.with("output", output.as_str()).timed(context))
}

pub(super) fn write_into(
    dataset: &Dataset,
    sink: impl Write + Send,
    settings: &Settings,
    context: &Context,
) -> Result<Report> {
    let (mut sink, report) =
        Writing::new(dataset, Style::new(settings, "", Format::JsonLines)?, settings, context)?
            .to_sink(sink)?;
    sink.flush()?;
    Ok(report.timed(context))
}

impl<'a> Writing<'a> {
    fn new(
        dataset: &'a Dataset,
        style: Style,
        settings: &'a Settings,
        context: &'a Context,
    ) -> Result<Self> {
        let schema = dataset.schema()?;
        let keys = settings
            .list("partition_by")
            .iter()
            .map(|name| find_column(&schema, name))
            .collect::<Result<Vec<_>>>()
            .at("option partition_by")?;
        let stored: Vec<usize> =
            (0..schema.fields().len()).filter(|column| !keys.contains(column)).collect();
        let is_usable = |&key: &usize| {
            !schema.field(key).data_type().is_nested() && !schema.field(key).data_type().is_binary()
        };
        if !keys.is_empty()
            && (stored.is_empty()
                || stored.len() + keys.len() > schema.fields().len()
                || !keys.iter().all(is_usable))
        {
            return Err(Error::argument(
                "option partition_by takes columns of plain values, each once, and must leave one for the files",
            ));
        }
        let encoder = Encoder::new(style, &Arc::new(schema.project(&stored)?))?;
        Ok(Self { dataset, settings, context, keys, encoder })
    }

    fn start(&self, group_bytes: usize) -> Result<Started> {
        let columns = self.dataset.all_columns()?;
        // A view keeps its whole page in memory, and partitions wait long.
        let columns = if self.encoder.style.format.is_text() && self.keys.is_empty() {
            columns.with_views()
        } else {
            columns
        };
        let batches = super::read(self.dataset, columns, self.settings, self.context)?;
        let (report, encoder) = (batches.report.clone(), self.encoder.clone());
        let groups = Groups::new(batches, self.keys.clone(), group_bytes).map(|group| {
            let bytes = group.as_ref().map_or(0, |group| group.bytes);
            (group, bytes)
        });
        let lane: Lane<Result<Group>> = Box::new(groups);
        let encoded = Ordered::start(
            self.context,
            self.context.pipeline_bytes(),
            std::iter::once(lane),
            move || {
                let encoder = encoder.clone();
                move |group: Result<Group>| {
                    group.and_then(|group| Ok((group.folder, encoder.encode(&group.batches)?)))
                }
            },
        )?;
        Ok((encoded, report))
    }

    fn to_sink<W: Write + Send>(&self, sink: W) -> Result<(W, Report)> {
        let (mut encoded, report) = self.start(self.encoder.group_bytes())?;
        // A job that fails at once writes nothing, not even a header.
        let (first, mut file) = (encoded.next().transpose()?, TableFile::new(&self.encoder, sink)?);
        first.map(Ok).into_iter().chain(encoded).try_for_each(|next| file.append(next?.1))?;
        Ok((file.finish()?, report.get().cloned().unwrap_or_default()))
    }

    fn to_file(&self, output: &Location) -> Result<Report> {
        let folder = output.parent();
        folder.create_folder()?;
        if !self.context.overwrite && output.file()?.is_some() {
            return Err(Error::new(
                ErrorKind::AlreadyExists,
                format!("{output} exists (replace it with overwrite)"),
            ));
        }
        let (file, report) = self.to_sink(NewFile::create(output, &folder, &Buffers::new(0))?)?;
        let bytes = file.len();
        file.commit()?;
        folder.sync_folder().map(|()| report.with("files", 1).with("bytes", bytes))
    }

    fn to_folder(&self, folder: &Location) -> Result<Report> {
        let (task, file_bytes) = (
            self.settings.task(),
            self.settings.positive("file_size")?.unwrap_or(USUAL_FILE_BYTES),
        );
        self.dataset.blocks_of(task, self.context)?;
        let fingerprint = format!(
            "{} {} {:?}",
            self.dataset.fingerprint(),
            self.encoder.style.describe(),
            self.keys
        );
        let own_files = || {
            let paths = folder.walk()?.into_iter().map(|(path, _)| path);
            Ok(paths
                .filter(|path| writer_of(path).is_some_and(|part| Task::answers_for(task, part)))
                .collect())
        };
        let output = Claim {
            folder: folder.clone(),
            label: "scan".into(),
            task,
            fingerprint,
            input: self.dataset,
        }
        .take(self.context, own_files)?;
        let mut parts =
            Parts { output, encoder: &self.encoder, task, open: Vec::new(), begun: HashMap::new() };
        let (encoded, report) =
            self.start(self.encoder.group_bytes().min((file_bytes as usize / 4).max(1)))?;
        for next in encoded {
            let (partition, encoded) = next?;
            parts
                .file_for(&partition, |file| {
                    file.rows == 0 || file.bytes() + encoded.bytes() <= file_bytes
                })?
                .append(encoded)?;
        }
        // Without rows, one file still tells the columns.
        if parts.begun.is_empty() && self.keys.is_empty() && task.is_none_or(|task| task.index == 0)
        {
            parts.file_for("", |_| true)?;
        }
        parts
            .open
            .drain(..)
            .try_for_each(|open| parts.output.commit(&open.name, open.file).map(drop))?;
        let files = parts.output.finish()?;
        Ok(report
            .get()
            .cloned()
            .unwrap_or_default()
            .with("files", files.len())
            .with("bytes", files.iter().map(|file| file.bytes).sum::<u64>()))
    }
}

struct Parts<'a> {
    output: OutputFolder,
    encoder: &'a Encoder,
    task: Option<Task>,
    /// The one used last comes last.
    open: Vec<Open>,
    /// The number of files of each partition.
    begun: HashMap<String, usize>,
}

struct Open {
    partition: String,
    name: String,
    file: TableFile<NewFile>,
}

impl Parts<'_> {
    fn file_for(
        &mut self,
        partition: &str,
        has_room: impl Fn(&TableFile<NewFile>) -> bool,
    ) -> Result<&mut TableFile<NewFile>> {
        let own = self.open.iter().position(|open| open.partition == partition);
        let leaving = own
            .or((self.open.len() == MOST_OPEN_FILES).then_some(0))
            .map(|place| self.open.remove(place));
        let open = match leaving {
            Some(open) if own.is_some() && has_room(&open.file) => open,
            other => {
                other.map(|open| self.output.commit(&open.name, open.file)).transpose()?;
                let number =
                    *self.begun.entry(partition.into()).and_modify(|last| *last += 1).or_default();
                let task = self.task.map_or(String::new(), |task| format!("{:05}-", task.index));
                let name =
                    format!("{partition}part-{task}{number:05}{}", self.encoder.style.extension());
                Open {
                    partition: partition.into(),
                    file: self.output.create(&name, self.encoder)?,
                    name,
                }
            }
        };
        Ok(&mut self.open.push_mut(open).file)
    }
}

/// If this job could have written the path: the task that did.
fn writer_of(path: &str) -> Option<Option<u32>> {
    let (folders, name) = path.rsplit_once('/').unwrap_or(("=", path));
    let numbers = name.strip_prefix("part-")?.split_once('.')?.0;
    let number = |digits: &str| digits.parse::<u32>().ok().filter(|_| digits.len() >= 5);
    let is_ours = Format::by_extension(name).is_some()
        && folders.split('/').all(|folder| folder.contains('='));
    match numbers.split_once('-').filter(|_| is_ours) {
        Some((task, file)) => number(file).and(number(task)).map(Some),
        None => number(numbers).filter(|_| is_ours).map(|_| None),
    }
}
