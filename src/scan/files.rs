//! A job's rows in an output: one file, or a folder of parts.

use std::io::Write;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow_schema::DataType;

use super::Producer;
use super::groups::{Group, Groups};
use super::parts::Parts;
use crate::dataset::write::{Claim, Encoded, Encoder, Format, Style, TableFile, parts_in};
use crate::dataset::{find_column, lance};
use crate::error::{At, Error, Result};
use crate::options::Task;
use crate::runtime::{Lane, Ordered, Report};
use crate::storage::{Found, Location, NewFile};

const USUAL_FILE_BYTES: u64 = 512 << 20;

/// The options that are checked against the schema, before anything is written.
struct Writing<'a> {
    job: &'a Producer<'a>,
    keys: Vec<usize>,
    encoder: Arc<Encoder>,
}

/// Encoded groups with their folders, and the reading's report.
type Started = (Ordered<(String, Encoded)>, Arc<OnceLock<Report>>);

pub(super) fn write(job: &Producer, uri: &str) -> Result<Report> {
    let Producer { dataset, settings, context, .. } = *job;
    let output = dataset.output(uri, context)?;
    if lance::is_named_so(&output) {
        return Ok(to_lance(job, &output)?.with("output", output.as_str()).timed(context));
    }
    let is_split = ["partition_by", "file_size", "task", "resume"]
        .into_iter()
        .any(|name| settings.takes(name) && settings.is_given(name));
    let is_folder =
        uri.ends_with('/') || (!output.is_remote() && matches!(output.find()?, Found::Folder));
    let (name, by_name) = (output.name(), Format::by_extension(output.name()));
    let report = if is_folder || is_split || !name.trim_start_matches('.').contains('.') {
        // A folder may be called `data.parquet`, as Spark's are.
        Writing::new(job, Style::new(settings, "", by_name.unwrap_or(Format::Parquet))?)?
            .to_folder(&output)?
    } else if by_name.is_none() && !settings.is_given("output_format") {
        return Err(Error::argument(format!(
            "{output}: its extension names no format (set output_format, or end a folder's name with /)"
        )));
    } else {
        Writing::new(job, Style::new(settings, name, Format::Parquet)?)?.to_file(&output)?
    };
    Ok(report.with("output", output.as_str()).timed(context))
}

fn to_lance(job: &Producer, output: &Location) -> Result<Report> {
    let Producer { dataset, settings, context, .. } = *job;
    let refused = ["output_format", "compression", "partition_by", "task", "resume"];
    if let Some(name) = refused.iter().find(|name| settings.takes(name) && settings.is_given(name))
    {
        return Err(Error::argument(format!("option {name} does not go with a Lance output")));
    }
    let (batches, file_bytes) =
        (job.batches(job.blocks()?, false)?, settings.positive("file_size")?);
    let (report, context) = (batches.report.clone(), &dataset.for_writing(context));
    let written = lance::write(output, job.schema.clone(), batches, file_bytes, context)?;
    Ok((report.get().cloned().unwrap_or_default())
        .with("version", written.version)
        .with("files", written.data_files.len())
        .with("bytes", written.bytes)
        .with("data_files", written.data_files))
}

pub(super) fn write_into(job: &Producer, sink: impl Write + Send) -> Result<Report> {
    let (mut sink, report) =
        Writing::new(job, Style::new(job.settings, "", Format::JsonLines)?)?.to_sink(sink)?;
    sink.flush()?;
    Ok(report.timed(job.context))
}

impl<'a> Writing<'a> {
    fn new(job: &'a Producer<'a>, style: Style) -> Result<Self> {
        let (schema, settings) = (&job.schema, job.settings);
        let keys = settings
            .list("partition_by")
            .iter()
            .map(|name| find_column(schema, name))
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
        Ok(Self { job, keys, encoder })
    }

    fn text_keys(&self) -> Vec<String> {
        let is_text = |data_type: &DataType| match data_type {
            DataType::Dictionary(_, values) => values.is_string(),
            plain => plain.is_string(),
        };
        let fields = self.keys.iter().map(|&key| self.job.schema.field(key));
        fields
            .filter(|field| is_text(field.data_type()))
            .map(|field| field.name().clone())
            .collect()
    }

    fn start(&self, blocks: Range<usize>, group_bytes: usize) -> Result<Started> {
        // A view keeps its whole page in memory, and partitions wait long.
        let batches = self
            .job
            .batches(blocks, self.encoder.style.format.is_text() && self.keys.is_empty())?;
        let (report, encoder) = (batches.report.clone(), self.encoder.clone());
        let groups = Groups::new(batches, self.keys.clone(), group_bytes).map(|group| {
            let bytes = group.as_ref().map_or(0, |group| group.bytes);
            (group, bytes)
        });
        let lane: Lane<Result<Group>> = Box::new(groups);
        let context = self.job.context;
        // The rows that wait for their partition's group take memory too.
        let budget = match self.keys.is_empty() {
            true => context.pipeline_bytes(),
            false => context.pipeline_bytes().min(context.memory / 8),
        };
        let encoded = Ordered::start(context, budget, std::iter::once(lane), move || {
            let encoder = encoder.clone();
            move |group: Result<Group>| {
                group.and_then(|group| Ok((group.folder, encoder.encode(&group.batches)?)))
            }
        })?;
        Ok((encoded, report))
    }

    fn to_sink<W: Write + Send>(&self, sink: W) -> Result<(W, Report)> {
        let (mut encoded, report) = self.start(self.job.blocks()?, self.encoder.group_bytes())?;
        // A job that fails at once writes nothing, not even a header.
        let (first, mut file) = (encoded.next().transpose()?, TableFile::new(&self.encoder, sink)?);
        first.map(Ok).into_iter().chain(encoded).try_for_each(|next| file.append(next?.1))?;
        Ok((file.finish()?, report.get().cloned().unwrap_or_default()))
    }

    fn to_file(&self, output: &Location) -> Result<Report> {
        let (file, report) = self.to_sink(NewFile::alone(output, self.job.context)?)?;
        let bytes = file.len();
        file.commit()?;
        output.parent().sync_folder().map(|()| report.with("files", 1).with("bytes", bytes))
    }

    fn to_folder(&self, folder: &Location) -> Result<Report> {
        let Producer { dataset, settings, context, .. } = *self.job;
        let (task, file_bytes) =
            (settings.task(), settings.positive("file_size")?.unwrap_or(USUAL_FILE_BYTES));
        let (can_resume, blocks) = (settings.takes("resume"), self.job.blocks()?);
        let (run_bytes, resumes) = if can_resume {
            (settings.positive("checkpoint_bytes")?, settings.flag("resume"))
        } else {
            (None, false)
        };
        if resumes {
            dataset.need_parts("resume")?;
        }
        let layout =
            format!("{} {:?} {file_bytes} {run_bytes:?}", self.encoder.style.describe(), self.keys);
        let fingerprint = format!("{} {layout} {}", dataset.fingerprint(), self.job.fingerprint);
        let own_files = || parts_in(folder, |writer| Task::answers_for(task, writer));
        let claim = Claim {
            folder: folder.clone(),
            label: settings.job().into(),
            task,
            fingerprint,
            text_keys: self.text_keys(),
            resumes,
            input: dataset,
        };
        let mut parts = Parts::new(claim.take(context, own_files)?, &self.encoder, task);
        let (runs, (resumed, mut report)) =
            (dataset.runs_of(blocks, run_bytes.unwrap_or(u64::MAX)), parts.output.reached());
        for (number, run) in runs.iter().enumerate().skip(resumed) {
            let (encoded, own) = self.start(
                run.clone(),
                self.encoder.group_bytes().min((file_bytes as usize / 4).max(1)),
            )?;
            for next in encoded {
                let (partition, encoded) = next?;
                parts
                    .file_for(&partition, |file| {
                        file.rows == 0 || file.bytes() + encoded.bytes() <= file_bytes
                    })?
                    .append(encoded)?;
            }
            // Without rows, one file still tells the columns.
            if number + 1 == runs.len()
                && parts.is_empty()
                && self.keys.is_empty()
                && task.is_none_or(|task| task.index == 0)
            {
                parts.file_for("", |_| true)?;
            }
            parts.close_all()?;
            report = report.plus(own.get().cloned().unwrap_or_default());
            if can_resume {
                parts.output.checkpoint(number + 1, &report)?;
            }
        }
        let files = parts.output.finish()?;
        let report = if can_resume { report.with("resumed_checkpoints", resumed) } else { report };
        Ok(report
            .with("files", files.len())
            .with("bytes", files.iter().map(|file| file.bytes).sum::<u64>()))
    }
}
