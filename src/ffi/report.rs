//! Reports.

use std::collections::HashMap;
use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;
use std::sync::{Arc, Mutex, OnceLock};

use super::boundary::{BorrowedText, free, guard, required};
use super::status::{c_string, stook_error, stook_status};
use crate::Report;
use crate::error::{Error, ErrorKind, Result};
use crate::runtime::lock;

/// What a job did. Each job's page lists the keys. A stream's report is empty until the stream ends.
pub struct stook_report {
    report: Arc<OnceLock<Report>>,
    /// The strings that were handed out, by key. The whole JSON has no key.
    lent: Mutex<HashMap<Option<String>, CString>>,
}

impl stook_report {
    pub(super) fn new(report: Arc<OnceLock<Report>>) -> Self {
        Self { report, lent: Mutex::default() }
    }

    fn find<'a, T>(
        &'a self,
        key: &str,
        kind: &str,
        find: impl FnOnce(&'a Report, &str) -> Option<T>,
    ) -> Result<T> {
        let report = self
            .report
            .get()
            .ok_or_else(|| Error::argument("the report is not ready until its stream has ended"))?;
        find(report, key).ok_or_else(|| {
            Error::new(ErrorKind::NotFound, format!("the report has no {kind} {key:?}"))
        })
    }

    fn lend(&self, key: Option<&str>, text: &str) -> *const c_char {
        lock(&self.lent).entry(key.map(Into::into)).or_insert_with(|| c_string(text)).as_ptr()
    }
}

/// Runs a job whose caller may not want the report.
pub(super) fn run_job(
    out: Option<&mut MaybeUninit<Option<Box<stook_report>>>>,
    error: Option<&mut MaybeUninit<Option<Box<stook_error>>>>,
    job: impl FnOnce() -> Result<Report>,
) -> stook_status {
    let out = out.map(|out| out.write(None));
    guard(error, || {
        let report = job()?;
        if let Some(out) = out {
            *out = Some(Box::new(stook_report::new(Arc::new(report.into()))));
        }
        Ok(())
    })
}

/// The whole report as a JSON object, which lives as long as the report.
#[unsafe(no_mangle)]
pub extern "C" fn stook_report_json(report: Option<&stook_report>) -> *const c_char {
    report
        .and_then(|handle| Some(handle.lend(None, &handle.report.get()?.to_json())))
        .unwrap_or(c"{}".as_ptr())
}

/// A count, such as "documents". STOOK_NOT_FOUND if the report has none of that name.
#[unsafe(no_mangle)]
pub extern "C" fn stook_report_count(
    report: Option<&stook_report>,
    key: BorrowedText,
    out: Option<&mut MaybeUninit<u64>>,
    error: Option<&mut MaybeUninit<Option<Box<stook_error>>>>,
) -> stook_status {
    guard(error, || {
        required(out, "out")?.write(required(report, "report")?.find(
            key.get("key")?,
            "count",
            Report::count,
        )?);
        Ok(())
    })
}

/// A number, whole or not, such as "seconds".
#[unsafe(no_mangle)]
pub extern "C" fn stook_report_number(
    report: Option<&stook_report>,
    key: BorrowedText,
    out: Option<&mut MaybeUninit<f64>>,
    error: Option<&mut MaybeUninit<Option<Box<stook_error>>>>,
) -> stook_status {
    guard(error, || {
        let report = required(report, "report")?;
        let key = key.get("key")?;
        required(out, "out")?.write(report.find(key, "number", Report::number)?);
        Ok(())
    })
}

/// A text, such as "code_path", which lives as long as the report.
#[unsafe(no_mangle)]
pub extern "C" fn stook_report_text(
    report: Option<&stook_report>,
    key: BorrowedText,
    out: Option<&mut MaybeUninit<*const c_char>>,
    error: Option<&mut MaybeUninit<Option<Box<stook_error>>>>,
) -> stook_status {
    guard(error, || {
        let report = required(report, "report")?;
        let key = key.get("key")?;
        required(out, "out")?
            .write(report.lend(Some(key), report.find(key, "text", Report::text)?));
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn stook_report_free(report: Option<Box<stook_report>>) {
    free(report);
}
