//! A job's rows in an output: one file, or a folder of parts.

use std::io::Write;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Field, SchemaRef};

use super::groups::{Group, Groups};
use super::parts::Parts;
use super::producer::{Producer, Sink};
use super::write::{Claim, Encoded, Encoder, Format, Style, TableFile, parts_in};
use crate::dataset::Named;
use crate::error::{At, Error, Result};
use crate::formats::lance;
use crate::options::Task;
use crate::runtime::{Lane, Ordered, Report};
use crate::schema::{find_column, with_added};
use crate::storage::{Found, Location, NewFile};

const USUAL_FILE_BYTES: u64 = 512 << 20;

/// The options that are checked against the schema, before anything is written.
struct Writing<'a> {
    job: &'a Producer<'a>,
    /// The job's columns, and then the `computed` keys.
    schema: SchemaRef,
    computed: Vec<Named>,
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
    let name = output.name();
    let by_name = Format::by_extension(output.name());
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
    let refused =
        ["output_format", "compression", "escape_formulas", "partition_by", "task", "resume"];
    if let Some(name) = refused.iter().find(|name| settings.takes(name) && settings.is_given(name))
    {
        return Err(Error::argument(format!("option {name} does not go with a Lance output")));
    }
    let batches = job.batches(job.blocks()?, false)?;
    let file_bytes = settings.positive("file_size")?;
    let report = batches.report.clone();
    let context = &dataset.for_writing(context);
    let written = lance::write(output, job.schema.clone(), batches, file_bytes, context)?;
    Ok((report.get().cloned().unwrap_or_default())
        .with("version", written.version)
        .with("files", written.data_files.len())
        .with("bytes", written.bytes)
        .with("data_files", written.data_files))
}

pub(super) fn write_into(job: &Producer, sink: &mut Sink<impl Write + Send>) -> Result<Report> {
    let style = Style::new(job.settings, "", Format::JsonLines)?;
    // Only JSON Lines has told no columns, and so can go on with others.
    let can_go_on = style.format == Format::JsonLines;
    let written = Writing::new(job, style)?.to_sink(&mut sink.writer, &mut sink.rows_written);
    let (writer, report) = written.map_err(|error| {
        if can_go_on || sink.rows_written == 0 { error } else { error.for_good() }
    })?;
    writer.flush()?;
    Ok(report.timed(job.context))
}

impl<'a> Writing<'a> {
    fn new(job: &'a Producer<'a>, style: Style) -> Result<Self> {
        let named =
            job.settings.list("partition_by").iter().map(|name| Named::new(&job.schema, name));
        let named = named.collect::<Result<Vec<_>>>().at("option partition_by")?;
        let is_computed = |key: &&Named| job.schema.fields().find(key.field.name()).is_none();
        let computed: Vec<Named> = named.iter().filter(is_computed).cloned().collect();
        let added = computed.iter().map(|key| Field::clone(&key.field));
        let schema = with_added(&job.schema, added, "partition_by")?;
        let keys = named
            .iter()
            .map(|key| find_column(&schema, key.field.name()))
            .collect::<Result<Vec<_>>>()?;
        let stored: Vec<usize> =
            (0..schema.fields().len()).filter(|column| !keys.contains(column)).collect();
        let is_plain = |&key: &usize| {
            let data_type = schema.field(key).data_type();
            !data_type.is_nested() && !data_type.is_binary()
        };
        let has_repeats = stored.len() + keys.len() > schema.fields().len();
        let are_usable = !stored.is_empty() && !has_repeats && keys.iter().all(is_plain);
        if !keys.is_empty() && !are_usable {
            return Err(Error::argument(
                "option partition_by takes columns of plain values, each once, and must leave one for the files",
            ));
        }
        let encoder = Encoder::new(style, &Arc::new(schema.project(&stored)?))?;
        Ok(Self { job, schema, computed, keys, encoder })
    }

    fn text_keys(&self) -> Vec<String> {
        let is_text = |data_type: &DataType| match data_type {
            DataType::Dictionary(_, values) => values.is_string(),
            plain => plain.is_string(),
        };
        let fields = self.keys.iter().map(|&key| self.schema.field(key));
        fields
            .filter(|field| is_text(field.data_type()))
            .map(|field| field.name().clone())
            .collect()
    }

    /// Passes over the first `rows_done`.
    fn start(&self, blocks: Range<usize>, group_bytes: usize, rows_done: u64) -> Result<Started> {
        // A view keeps its whole page in memory, and partitions wait long.
        let batches = self
            .job
            .batches(blocks, self.encoder.style.format.is_text() && self.keys.is_empty())?;
        let report = batches.report.clone();
        let encoder = self.encoder.clone();
        let computed = self.computed.clone();
        let schema = self.schema.clone();
        let batches = batches.map(move |batch| with_keys(batch?, &computed, &schema));
        let groups =
            Groups::new(after(rows_done, batches), self.keys.clone(), group_bytes).map(|group| {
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
                group.and_then(|group| Ok((group.folder, encoder.encode(group.batches)?)))
            }
        })?;
        Ok((encoded, report))
    }

    fn to_sink<W: Write + Send>(&self, sink: W, rows_written: &mut u64) -> Result<(W, Report)> {
        let (mut encoded, report) =
            self.start(self.job.blocks()?, self.encoder.group_bytes(), *rows_written)?;
        // A job that fails at once writes nothing, not even a header.
        let first = encoded.next().transpose()?;
        let mut file = TableFile::new(&self.encoder, sink)?;
        for next in first.map(Ok).into_iter().chain(encoded) {
            let (_, group) = next?;
            *rows_written += group.rows;
            file.append(group)?;
        }
        Ok((file.finish()?, report.get().cloned().unwrap_or_default()))
    }

    fn to_file(&self, output: &Location) -> Result<Report> {
        let (file, report) = self.to_sink(NewFile::alone(output, self.job.context)?, &mut 0)?;
        let bytes = file.len();
        file.commit()?;
        output.parent().sync_folder()?;
        Ok(report.with("files", 1).with("bytes", bytes))
    }

    fn to_folder(&self, folder: &Location) -> Result<Report> {
        let Producer { dataset, settings, context, .. } = *self.job;
        let task = settings.task();
        let file_bytes = settings.positive("file_size")?.unwrap_or(USUAL_FILE_BYTES);
        let can_resume = settings.takes("resume");
        let blocks = self.job.blocks()?;
        let run_bytes = if can_resume { settings.positive("checkpoint_bytes")? } else { None };
        let resumes = can_resume && settings.flag("resume");
        if resumes {
            dataset.need_parts("resume")?;
        }
        let layout =
            format!("{} {:?} {file_bytes} {run_bytes:?}", self.encoder.style.describe(), self.keys);
        let computed: String =
            self.computed.iter().map(|key| format!(" {}", key.field.name())).collect();
        let fingerprint =
            format!("{} {layout} {}{computed}", dataset.fingerprint(), self.job.fingerprint);
        let own_files = || parts_in(folder, |writer| Task::answers_for(task, writer));
        let claim = Claim {
            folder: folder.clone(),
            label: settings.job().into(),
            task,
            fingerprint,
            text_keys: self.text_keys(),
            resumes,
            input: Some(dataset),
        };
        let mut parts = Parts::new(claim.take(context, own_files)?, &self.encoder, task);
        let runs = dataset.runs_of(blocks, run_bytes.unwrap_or(u64::MAX));
        let (resumed, mut report) = parts.output.reached();
        let group_bytes = self.encoder.group_bytes().min((file_bytes as usize / 4).max(1));
        for (number, run) in runs.iter().enumerate().skip(resumed) {
            let (groups, own) = self.start(run.clone(), group_bytes, 0)?;
            for next in groups {
                let (partition, group) = next.map_err(Error::in_own_output)?;
                let has_room = |file: &TableFile<NewFile>| {
                    file.rows == 0 || file.bytes() + group.bytes() <= file_bytes
                };
                parts.file_for(&partition, has_room)?.append(group)?;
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

fn with_keys(batch: RecordBatch, computed: &[Named], schema: &SchemaRef) -> Result<RecordBatch> {
    if computed.is_empty() {
        return Ok(batch);
    }
    let mut columns = batch.columns().to_vec();
    for key in computed {
        columns.push(arrow_cast::cast(&key.values(&batch)?, key.field.data_type())?);
    }
    Ok(RecordBatch::try_new(schema.clone(), columns)?)
}

fn after(
    mut rows_done: u64,
    batches: impl Iterator<Item = Result<RecordBatch>>,
) -> impl Iterator<Item = Result<RecordBatch>> {
    batches.map(move |batch| {
        let batch = batch?;
        let done = batch.num_rows().min(rows_done as usize);
        rows_done -= done as u64;
        Ok(if done == 0 { batch } else { batch.slice(done, batch.num_rows() - done) })
    })
}
