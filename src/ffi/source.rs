//! A caller's own storage, as a table of callbacks.

use std::ffi::{CString, c_char, c_void};
use std::mem::MaybeUninit;

use arrow_array::RecordBatchReader;
use arrow_array::ffi::FFI_ArrowSchema as ArrowSchema;
use arrow_array::ffi_stream::FFI_ArrowArrayStream as ArrowArrayStream;
use arrow_schema::SchemaRef;

use super::arrow::{import_schema, import_stream};
use super::boundary::{
    BorrowedText, UserData, call_back, create, required, slice, stook_release_fn,
};
use super::dataset::stook_dataset;
use super::options::{options_of, stook_options};
use super::status::{c_string, stook_error, stook_status};
use crate::error::{Error, Result};
use crate::{Dataset, Source};

/// Storage that stook does not know, as numbered parts of rows. Zero it, and set `size` to
/// sizeof(stook_source): later releases add members at its end. A callback that fails may set `error`
/// with stook_error_new. The library releases what is put in `out`.
#[repr(C)]
pub struct stook_source {
    pub size: usize,
    pub user_data: *mut c_void,
    pub release: stook_release_fn,
    /// Changes when the rows do, so that a job on other rows is not resumed. May be NULL.
    pub version: BorrowedText,
    /// The columns of every part, as a struct type. Called once.
    pub schema: Option<
        unsafe extern "C" fn(
            user_data: *mut c_void,
            out: *mut ArrowSchema,
            error: *mut *mut stook_error,
        ) -> stook_status,
    >,
    /// Points `rows` to the number of rows in each of `count` parts. Called once, and copied at once.
    pub parts: Option<
        unsafe extern "C" fn(
            user_data: *mut c_void,
            rows: *mut *const u64,
            count: *mut usize,
            error: *mut *mut stook_error,
        ) -> stook_status,
    >,
    /// A part's rows in order, with at least these columns.
    pub read: Option<
        unsafe extern "C" fn(
            user_data: *mut c_void,
            part: usize,
            columns: *const *const c_char,
            column_count: usize,
            out: *mut ArrowArrayStream,
            error: *mut *mut stook_error,
        ) -> stook_status,
    >,
    /// Only these rows of a part, which are sorted and distinct. If it is NULL, or leaves `out` as it is, `read` serves.
    pub take: Option<
        unsafe extern "C" fn(
            user_data: *mut c_void,
            part: usize,
            rows: *const u64,
            row_count: usize,
            columns: *const *const c_char,
            column_count: usize,
            out: *mut ArrowArrayStream,
            error: *mut *mut stook_error,
        ) -> stook_status,
    >,
}

/// Takes a source as a dataset. The table is copied. Its `release` runs once, even on failure, unless `size` is too small.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stook_dataset_from_source(
    source: *const stook_source,
    options: Option<&stook_options>,
    out: Option<&mut MaybeUninit<Option<Box<stook_dataset>>>>,
    error: Option<&mut MaybeUninit<Option<Box<stook_error>>>>,
) -> stook_status {
    // SAFETY: the table begins with its size, and is read only if that covers it.
    let table = (!source.is_null()).then(|| unsafe {
        (source.cast::<usize>().read() >= size_of::<stook_source>()).then(|| source.read())
    });
    let table = table
        .map(|table| table.map(|table| (UserData::new(table.user_data, table.release), table)));
    create(out, error, || {
        let (user_data, table) = required(table, "source")?
            .ok_or_else(|| Error::argument("the source's size must be sizeof(stook_source)"))?;
        required(table.read, "source->read")?;
        let version = table.version.optional("source->version")?.unwrap_or_default().to_owned();
        Dataset::from_source(Callbacks { table, user_data, version }, &options_of(options))
            .map(stook_dataset)
    })
}

struct Callbacks {
    table: stook_source,
    user_data: UserData,
    version: String,
}

// SAFETY: of the table's pointers only the functions are used, which the header lets run on any thread.
unsafe impl Send for Callbacks {}
// SAFETY: and concurrently.
unsafe impl Sync for Callbacks {}

type Reader = Box<dyn RecordBatchReader + Send>;

impl Callbacks {
    /// `None` if the callback made no stream.
    fn stream(
        &self,
        name: &str,
        columns: &[&str],
        call: impl FnOnce(
            &[*const c_char],
            &mut ArrowArrayStream,
            *mut *mut stook_error,
        ) -> stook_status,
    ) -> Result<Option<Reader>> {
        let names: Vec<CString> = columns.iter().map(|name| c_string(name)).collect();
        let pointers: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
        let mut stream = ArrowArrayStream::empty();
        call_back(name, |error| call(&pointers, &mut stream, error))?;
        let batches = stream
            .release()
            .map(|_| import_stream(stream))
            .transpose()
            .map_err(|error| error.of_callback(name))?;
        Ok(batches.map(|batches| Box::new(batches) as Reader))
    }
}

impl Source for Callbacks {
    fn schema(&self) -> Result<SchemaRef> {
        let callback = required(self.table.schema, "source->schema")?;
        let mut out = ArrowSchema::empty();
        // SAFETY: the caller's function gets its own data, and places for its results.
        call_back("schema", |error| unsafe { callback(self.user_data.get(), &mut out, error) })?;
        import_schema(&out).map_err(|error| error.of_callback("schema"))
    }

    fn parts(&self) -> Result<Vec<u64>> {
        let callback = required(self.table.parts, "source->parts")?;
        let mut rows = std::ptr::null();
        let mut count = 0;
        // SAFETY: as above.
        call_back("parts", |error| unsafe {
            callback(self.user_data.get(), &mut rows, &mut count, error)
        })?;
        // SAFETY: the callback pointed `rows` to `count` numbers.
        Ok(unsafe { slice(rows, count, "rows") }?.to_vec())
    }

    fn read(&self, part: usize, columns: &[&str]) -> Result<Reader> {
        let callback = required(self.table.read, "source->read")?;
        // SAFETY: as above, with names that outlive the call.
        let read = self.stream("read", columns, |names, out, error| unsafe {
            callback(self.user_data.get(), part, names.as_ptr(), names.len(), out, error)
        });
        read?.ok_or_else(|| Error::argument("it made no stream").of_callback("read"))
    }

    fn take(&self, part: usize, rows: &[u64], columns: &[&str]) -> Result<Option<Reader>> {
        let Some(callback) = self.table.take else { return Ok(None) };
        // SAFETY: as above, with rows and names that outlive the call.
        self.stream("take", columns, |names, out, error| unsafe {
            callback(
                self.user_data.get(),
                part,
                rows.as_ptr(),
                rows.len(),
                names.as_ptr(),
                names.len(),
                out,
                error,
            )
        })
    }

    fn version(&self) -> String {
        self.version.clone()
    }
}
