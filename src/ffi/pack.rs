//! `pack`, `verify` and `show`.

use std::mem::MaybeUninit;

use super::boundary::{BorrowedText, required};
use super::dataset::stook_dataset;
use super::options::{options_of, stook_options};
use super::report::{run_job, stook_report};
use super::status::{stook_error, stook_status};
use super::tokenizer::stook_tokenizer;

/// Tokenizes a dataset's documents into shards. If `tokenizer` is NULL, the option of that name opens one.
#[unsafe(no_mangle)]
pub extern "C" fn stook_pack(
    dataset: Option<&stook_dataset>,
    tokenizer: Option<&stook_tokenizer>,
    options: Option<&stook_options>,
    report: Option<&mut MaybeUninit<Option<Box<stook_report>>>>,
    error: Option<&mut MaybeUninit<Option<Box<stook_error>>>>,
) -> stook_status {
    run_job(report, error, || {
        crate::pack(
            &required(dataset, "dataset")?.0,
            tokenizer.map(|handle| &handle.0),
            &options_of(options),
        )
    })
}

/// Checks a pack against its manifest. `uri` is folder/prefix, or a folder that holds one pack.
#[unsafe(no_mangle)]
pub extern "C" fn stook_verify(
    uri: BorrowedText,
    options: Option<&stook_options>,
    report: Option<&mut MaybeUninit<Option<Box<stook_report>>>>,
    error: Option<&mut MaybeUninit<Option<Box<stook_error>>>>,
) -> stook_status {
    run_job(report, error, || crate::verify(uri.get("uri")?, &options_of(options)))
}

/// Decodes documents of a pack into the report's "samples".
#[unsafe(no_mangle)]
pub extern "C" fn stook_show(
    uri: BorrowedText,
    options: Option<&stook_options>,
    report: Option<&mut MaybeUninit<Option<Box<stook_report>>>>,
    error: Option<&mut MaybeUninit<Option<Box<stook_error>>>>,
) -> stook_status {
    run_job(report, error, || crate::show(uri.get("uri")?, &options_of(options)))
}
