//! `load` on the command line: one rank's rows as JSON Lines, each with its `_step`.

use std::io::{Read, Write};
use std::path::Path;
use std::sync::{Arc, Mutex};

use arrow_array::{RecordBatch, RecordBatchIterator, UInt64Array};
use arrow_schema::{ArrowError, DataType, Field, Schema};
use stook::tables::{Kind, Spec};
use stook::{Dataset, Error, Loader, Options, Report, Result};

use crate::arguments::Call;
use crate::stdout::Stdout;
use crate::usage::wrong_call;

/// A longer file is no state, and its start is enough to tell.
const LONGEST_STATE: u64 = 256 << 20;

pub const FLAGS: &[Spec] = &[
    Spec::new("steps", Kind::Count, "Stop after this many batches. Default: at the epoch's end"),
    Spec::new(
        "state",
        Kind::Text,
        "Go on from the state in this file, or from those of all ranks in it",
    ),
    Spec::new("save_state", Kind::Text, "Save the state in this file at the end"),
];

pub fn print(mut loader: Loader, call: &Call, stdout: Stdout) -> Result<Report> {
    let at = |path: &str, error: Error| Error::new(error.kind(), format!("{path}: {error}"));
    let steps = call.value("steps").map(|text| {
        text.parse()
            .map_err(|_| wrong_call(format!("option steps takes a whole number, not {text:?}")))
    });
    let steps: usize = steps.transpose()?.unwrap_or(usize::MAX);
    if let Some(path) = call.value("state") {
        std::fs::File::open(path)
            .and_then(|file| std::io::read_to_string(file.take(LONGEST_STATE)))
            .map_err(Error::from)
            .and_then(|state| loader.restore(&state))
            .map_err(|error| at(path, error))?;
    }
    let step = Arc::new(Field::new("_step", DataType::UInt64, false));
    let schema = Arc::new(Schema::new(Vec::from_iter(
        std::iter::once(step).chain(loader.schema().fields().iter().cloned()),
    )));
    // The loader and its failure come back here, after the writer has read it as a stream.
    let shared = Arc::new(Mutex::new((loader, None::<Error>)));
    let for_stream = shared.clone();
    let for_batches = schema.clone();
    let batches = std::iter::from_fn(move || {
        let (loader, failure) = &mut *for_stream.lock().ok()?;
        let next = loader
            .next_batch()
            .and_then(|batch| batch.map(|batch| Ok((batch.step(), batch.to_arrow()?))).transpose());
        let (step, batch) = next.map_err(|error| *failure = Some(error)).ok()??;
        let columns =
            std::iter::once(Arc::new(UInt64Array::from_value(step, batch.num_rows())) as _)
                .chain(batch.columns().iter().cloned());
        Some::<Result<_, ArrowError>>(RecordBatch::try_new(for_batches.clone(), columns.collect()))
    });
    let rows = Dataset::from_arrow(
        RecordBatchIterator::new(batches.take(steps), schema),
        &Options::new(),
    )?;
    stook::scan_into(&rows, &Options::new(), stdout)?;

    let (loader, failure) = &mut *shared
        .lock()
        .map_err(|_| Error::new(stook::ErrorKind::Internal, "the loader died"))?;
    failure.take().map_or(Ok(()), Err)?;
    if let Some(path) = call.value("save_state") {
        save(path, &loader.state()?).map_err(|error| at(path, error.into()))?;
    }
    Ok(loader.report())
}

fn save(path: &str, state: &str) -> std::io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(
        std::path::absolute(path)?.parent().unwrap_or(Path::new("/")),
    )?;
    file.write_all(state.as_bytes()).and_then(|()| file.as_file().sync_data())?;
    Ok(file.persist(path).map(drop)?)
}
