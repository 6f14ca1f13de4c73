//! Loaders.

use std::ffi::{CString, c_char, c_void};
use std::mem::MaybeUninit;

use super::arrow::{ArrowSchema, export_schema};
use super::batch::stook_batch;
use super::boundary::{
    BorrowedText, UserData, call_back, create, free, guard, required, slice, stook_release_fn,
};
use super::dataset::stook_dataset;
use super::options::{options_of, stook_options};
use super::report::{run_job, stook_report};
use super::status::{c_string, stook_error, stook_status};
use crate::Loader;
use crate::error::Result;

/// Gives one rank's batches, one epoch after another. It is for one thread at a time.
pub struct stook_loader {
    loader: Loader,
    state: CString,
}

/// Points `row_ids` to the `count` row ids of an epoch, for all ranks together. They are copied at once.
/// It may set `error` with stook_error_new.
pub type stook_sampler_fn = Option<
    unsafe extern "C" fn(
        user_data: *mut c_void,
        epoch: u64,
        row_ids: *mut *const u64,
        count: *mut usize,
        error: *mut *mut stook_error,
    ) -> stook_status,
>;

/// Counts the rows of `count` datasets. More than one need the option "weights".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stook_loader_open(
    datasets: *const Option<&stook_dataset>,
    count: usize,
    options: Option<&stook_options>,
    out: Option<&mut MaybeUninit<Option<Box<stook_loader>>>>,
    error: Option<&mut MaybeUninit<Option<Box<stook_error>>>>,
) -> stook_status {
    create(out, error, || {
        // SAFETY: the caller passes `count` handles.
        let handles = unsafe { slice(datasets, count, "datasets") }?;
        let datasets = handles
            .iter()
            .map(|handle| Ok(required(*handle, "datasets")?.0.clone()))
            .collect::<Result<Vec<_>>>()?;
        Ok(stook_loader {
            loader: Loader::open(&datasets, &options_of(options))?,
            state: CString::default(),
        })
    })
}

/// The next batch. NULL ends an epoch, and the call after that begins the next.
#[unsafe(no_mangle)]
pub extern "C" fn stook_loader_next(
    loader: Option<&mut stook_loader>,
    out: Option<&mut MaybeUninit<Option<Box<stook_batch>>>>,
    error: Option<&mut MaybeUninit<Option<Box<stook_error>>>>,
) -> stook_status {
    guard(error, || {
        let out = required(out, "out")?.write(None);
        *out = required(loader, "loader")?
            .loader
            .next_batch()?
            .map(|batch| Box::new(stook_batch(batch)));
        Ok(())
    })
}

/// The batches that this rank has left in the epoch.
#[unsafe(no_mangle)]
pub extern "C" fn stook_loader_steps(
    loader: Option<&mut stook_loader>,
    out: Option<&mut MaybeUninit<u64>>,
    error: Option<&mut MaybeUninit<Option<Box<stook_error>>>>,
) -> stook_status {
    guard(error, || {
        required(out, "out")?.write(required(loader, "loader")?.loader.steps()?);
        Ok(())
    })
}

/// The columns of every batch, as a struct type.
#[unsafe(no_mangle)]
pub extern "C" fn stook_loader_schema(
    loader: Option<&stook_loader>,
    out: Option<&mut MaybeUninit<ArrowSchema>>,
    error: Option<&mut MaybeUninit<Option<Box<stook_error>>>>,
) -> stook_status {
    guard(error, || {
        let out = required(out, "out")?.write(ArrowSchema::empty());
        *out = export_schema(&required(loader, "loader")?.loader.schema())?;
        Ok(())
    })
}

/// Small JSON, the same on every rank. It lives until this is called again, or the loader is freed.
#[unsafe(no_mangle)]
pub extern "C" fn stook_loader_state(
    loader: Option<&mut stook_loader>,
    out: Option<&mut MaybeUninit<*const c_char>>,
    error: Option<&mut MaybeUninit<Option<Box<stook_error>>>>,
) -> stook_status {
    guard(error, || {
        let (out, handle) =
            (required(out, "out")?.write(std::ptr::null()), required(loader, "loader")?);
        handle.state = c_string(&handle.loader.state()?);
        *out = handle.state.as_ptr();
        Ok(())
    })
}

/// Goes on from a state, which may be of another world size and batch size.
#[unsafe(no_mangle)]
pub extern "C" fn stook_loader_restore(
    loader: Option<&mut stook_loader>,
    state: BorrowedText,
    error: Option<&mut MaybeUninit<Option<Box<stook_error>>>>,
) -> stook_status {
    guard(error, || required(loader, "loader")?.loader.restore(state.get("state")?))
}

/// Goes to the start of another epoch. In the current one it stays where it is.
#[unsafe(no_mangle)]
pub extern "C" fn stook_loader_set_epoch(
    loader: Option<&mut stook_loader>,
    epoch: u64,
    error: Option<&mut MaybeUninit<Option<Box<stook_error>>>>,
) -> stook_status {
    guard(error, || required(loader, "loader").map(|handle| handle.loader.set_epoch(epoch)))
}

/// Has `callback` give each epoch's row ids. Set it before restoring a state that was saved with it.
#[unsafe(no_mangle)]
pub extern "C" fn stook_loader_set_sampler(
    loader: Option<&mut stook_loader>,
    callback: stook_sampler_fn,
    user_data: *mut c_void,
    release: stook_release_fn,
    error: Option<&mut MaybeUninit<Option<Box<stook_error>>>>,
) -> stook_status {
    let user_data = UserData::new(user_data, release);
    guard(error, || {
        let callback = required(callback, "callback")?;
        required(loader, "loader")?.loader.set_sampler(move |epoch| {
            let (mut row_ids, mut count) = (std::ptr::null(), 0);
            // SAFETY: the caller's function gets its own data, and places for its results.
            call_back("sampler", |error| unsafe {
                callback(user_data.get(), epoch, &mut row_ids, &mut count, error)
            })?;
            // SAFETY: it pointed `row_ids` to `count` numbers.
            Ok(unsafe { slice(row_ids, count, "row_ids") }?.to_vec())
        })
    })
}

/// What has been handed out so far.
#[unsafe(no_mangle)]
pub extern "C" fn stook_loader_report(
    loader: Option<&stook_loader>,
    report: Option<&mut MaybeUninit<Option<Box<stook_report>>>>,
    error: Option<&mut MaybeUninit<Option<Box<stook_error>>>>,
) -> stook_status {
    run_job(report, error, || Ok(required(loader, "loader")?.loader.report()))
}

#[unsafe(no_mangle)]
pub extern "C" fn stook_loader_free(loader: Option<Box<stook_loader>>) {
    free(loader);
}
