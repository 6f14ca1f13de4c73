//! Carries our errors through the library's decoder.

use std::cell::RefCell;

use arrow_schema::ArrowError;
use parquet::errors::ParquetError;

use crate::error::Error;

thread_local! {
    /// The decoder turns our errors into text, which would make a failed read look like bad data.
    static READ_ERROR: RefCell<Option<Error>> = const { RefCell::new(None) };
}

/// The error behind the one that the decoder just gave on this thread.
pub(super) fn restore_error(error: ArrowError) -> Error {
    READ_ERROR
        .take()
        .unwrap_or_else(|| Error::data(error.to_string().replace("Parquet argument error: ", "")))
}

pub(super) fn restore_parquet_error(error: ParquetError) -> Error {
    restore_error(error.into())
}

pub(super) fn for_decoder(error: Error) -> ParquetError {
    ParquetError::External(set_aside(error).into())
}

pub(super) fn set_aside(error: Error) -> Error {
    READ_ERROR.set(Some(error.clone()));
    error
}
