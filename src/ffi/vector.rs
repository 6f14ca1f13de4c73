//! `cluster`, `assign`, `index` and `dedup`.

use std::mem::MaybeUninit;

use arrow_array::ffi_stream::FFI_ArrowArrayStream as ArrowArrayStream;

use super::boundary::required;
use super::dataset::stook_dataset;
use super::model::stook_model;
use super::options::{options_of, stook_options};
use super::report::{run_job, stook_report};
use super::scan::deliver;
use super::status::{stook_error, stook_status};

/// Trains a model. `init` may be NULL, and so may `out` with the option "output".
#[unsafe(no_mangle)]
pub extern "C" fn stook_cluster(
    dataset: Option<&stook_dataset>,
    init: Option<&stook_model>,
    options: Option<&stook_options>,
    out: Option<&mut MaybeUninit<Option<Box<stook_model>>>>,
    report: Option<&mut MaybeUninit<Option<Box<stook_report>>>>,
    error: Option<&mut MaybeUninit<Option<Box<stook_error>>>>,
) -> stook_status {
    let out = out.map(|out| out.write(None));
    let options = options_of(options);
    run_job(report, error, || {
        required((out.is_some() || options.has("output")).then_some(()), "out")?;
        let (model, report) =
            crate::cluster(&required(dataset, "dataset")?.0, init.map(|init| &init.0), &options)?;
        if let Some(out) = out {
            *out = Some(Box::new(stook_model(model)));
        }
        Ok(report)
    })
}

/// Each valid row's partition, distance and code, delivered as by stook_scan. If `model` is NULL, the
/// option of that name opens one.
#[unsafe(no_mangle)]
pub extern "C" fn stook_assign(
    dataset: Option<&stook_dataset>,
    model: Option<&stook_model>,
    options: Option<&stook_options>,
    out: Option<&mut MaybeUninit<ArrowArrayStream>>,
    report: Option<&mut MaybeUninit<Option<Box<stook_report>>>>,
    error: Option<&mut MaybeUninit<Option<Box<stook_error>>>>,
) -> stook_status {
    deliver(options, out, report, error, |options| {
        crate::assign(&required(dataset, "dataset")?.0, model.map(|model| &model.0), options)
    })
}

/// Writes what stook_assign gave as a faiss IndexIVFPQ. If `model` is NULL, the option of that name opens one.
#[unsafe(no_mangle)]
pub extern "C" fn stook_index(
    codes: Option<&stook_dataset>,
    model: Option<&stook_model>,
    options: Option<&stook_options>,
    report: Option<&mut MaybeUninit<Option<Box<stook_report>>>>,
    error: Option<&mut MaybeUninit<Option<Box<stook_error>>>>,
) -> stook_status {
    run_job(report, error, || {
        crate::index(
            &required(codes, "codes")?.0,
            model.map(|model| &model.0),
            &options_of(options),
        )
    })
}

/// The rows that are no duplicates, delivered as by stook_scan. If `model` is NULL, the option of that
/// name opens one, or else one is trained. A text column needs none.
#[unsafe(no_mangle)]
pub extern "C" fn stook_dedup(
    dataset: Option<&stook_dataset>,
    model: Option<&stook_model>,
    options: Option<&stook_options>,
    out: Option<&mut MaybeUninit<ArrowArrayStream>>,
    report: Option<&mut MaybeUninit<Option<Box<stook_report>>>>,
    error: Option<&mut MaybeUninit<Option<Box<stook_error>>>>,
) -> stook_status {
    deliver(options, out, report, error, |options| {
        crate::dedup(&required(dataset, "dataset")?.0, model.map(|model| &model.0), options)
    })
}
