//! The jobs. Tokenizers and models are named by options.

use arrow_array::ffi_stream::RecordBatchStreamReader;
use stook::{Cancel, Result};

use crate::ffi::ArrowArrayStream;
use crate::handles::{Batches, Dataset, Loader, Options, Report};

pub fn options() -> Box<Options> {
    let cancel = Cancel::new();
    Box::new(Options(stook::Options::new().cancel_with(&cancel), cancel))
}

pub unsafe fn from_arrow(stream: *mut ArrowArrayStream, options: &Options) -> Result<Box<Dataset>> {
    // SAFETY: the caller gives a live stream, which the type mirrors.
    let batches = unsafe { RecordBatchStreamReader::from_raw(stream.cast()) }?;
    Ok(Box::new(Dataset(stook::Dataset::from_arrow(batches, &options.0)?)))
}

pub fn open(uris: Vec<String>, options: &Options) -> Result<Box<Dataset>> {
    Ok(Box::new(Dataset(stook::Dataset::open(&uris, &options.0)?)))
}

pub fn info(dataset: &Dataset, options: &Options) -> Result<Box<Report>> {
    Ok(Box::new(Report(stook::info(&dataset.0, &options.0)?)))
}

pub fn scan(dataset: &Dataset, options: &Options) -> Result<Box<Batches>> {
    Ok(Box::new(Batches(stook::scan(&dataset.0, &options.0)?)))
}

pub fn take(dataset: &Dataset, row_ids: &[u64], options: &Options) -> Result<Box<Batches>> {
    Ok(Box::new(Batches(stook::take(&dataset.0, row_ids, &options.0)?)))
}

pub fn stats(dataset: &Dataset, options: &Options) -> Result<Box<Report>> {
    Ok(Box::new(Report(stook::stats(&dataset.0, None, &options.0)?)))
}

pub fn sample(dataset: &Dataset, options: &Options) -> Result<Box<Report>> {
    Ok(Box::new(Report(stook::sample(&dataset.0, None, &options.0)?)))
}

pub fn pack(dataset: &Dataset, options: &Options) -> Result<Box<Report>> {
    Ok(Box::new(Report(stook::pack(&dataset.0, None, &options.0)?)))
}

pub fn assign(dataset: &Dataset, options: &Options) -> Result<Box<Batches>> {
    Ok(Box::new(Batches(stook::assign(&dataset.0, None, &options.0)?)))
}

pub fn index(dataset: &Dataset, options: &Options) -> Result<Box<Report>> {
    Ok(Box::new(Report(stook::index(&dataset.0, None, &options.0)?)))
}

pub fn dedup(dataset: &Dataset, options: &Options) -> Result<Box<Batches>> {
    Ok(Box::new(Batches(stook::dedup(&dataset.0, None, &options.0)?)))
}

pub fn cluster(dataset: &Dataset, options: &Options) -> Result<Box<Report>> {
    Ok(Box::new(Report(stook::cluster(&dataset.0, None, &options.0)?.1)))
}

pub fn verify(uri: &str, options: &Options) -> Result<Box<Report>> {
    Ok(Box::new(Report(stook::verify(uri, &options.0)?)))
}

pub fn show(uri: &str, options: &Options) -> Result<Box<Report>> {
    Ok(Box::new(Report(stook::show(uri, &options.0)?)))
}

pub fn mark(uri: &str, options: &Options) -> Result<Box<Report>> {
    Ok(Box::new(Report(stook::mark(uri, &options.0)?)))
}

pub fn load(dataset: &Dataset, options: &Options) -> Result<Box<Loader>> {
    Ok(Box::new(Loader(stook::Loader::open(std::slice::from_ref(&dataset.0), &options.0)?)))
}

pub fn load_mixture(datasets: &[Box<Dataset>], options: &Options) -> Result<Box<Loader>> {
    let datasets = Vec::from_iter(datasets.iter().map(|dataset| dataset.0.clone()));
    Ok(Box::new(Loader(stook::Loader::open(&datasets, &options.0)?)))
}
