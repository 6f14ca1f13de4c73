//! The one error type: a kind for programs and a message for people.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;
use std::{fmt, io};

/// The result of every fallible call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, in the few classes that a caller can act on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The call is wrong: an unknown option, a bad value, a missing argument.
    InvalidArgument,
    /// A file, folder or model does not exist.
    NotFound,
    /// Access was refused.
    PermissionDenied,
    /// The output exists, or another job is writing it.
    AlreadyExists,
    /// The input is damaged, or is not what the job needs.
    InvalidData,
    /// A local read or write failed, for example on a full disk.
    Io,
    /// A remote store stayed out of reach.
    Network,
    /// The input is valid, but this build cannot handle it.
    Unsupported,
    /// The job was cancelled.
    Cancelled,
    /// A callback or stream of the caller's failed.
    Callback,
    /// A fault in stook itself.
    Internal,
}

/// A failure. The message names the file, the row or option, and the cure.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    misjudged: Option<Box<Misjudged>>,
}

/// Marks a failure that comes of guessed columns, so that the job can start again with better ones.
#[derive(Clone, Debug)]
pub(crate) struct Misjudged {
    pub cause: Cause,
    /// Whether the job had taken its output over, and so may replace what is there.
    pub owns_output: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Cause {
    /// A valid row does not fit the columns.
    LateRow,
    /// An option does not fit the columns, but later rows may add a name or change a type.
    UnfitOption,
    /// This column is wanted as text, but its cells look like another type.
    NotText(String),
}

/// The cure for a late row, where a job cannot start again.
pub(crate) const READ_ALL_FIRST: &str =
    " (set infer_bytes=1000TB, so that all rows decide the columns)";

impl Error {
    /// Makes an error, for example to return from a callback.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), misjudged: None }
    }

    /// The class of the failure.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn argument(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidArgument, message)
    }

    pub(crate) fn data(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidData, message)
    }

    /// Puts the place of the failure in front of the message.
    pub(crate) fn at(self, place: impl fmt::Display) -> Self {
        match self.kind {
            ErrorKind::Cancelled => self,
            _ => Self { message: format!("{place}: {}", self.message), ..self },
        }
    }

    pub(crate) fn with_kind(self, kind: ErrorKind) -> Self {
        Self { kind, ..self }
    }

    pub(crate) fn caused_by(self, cause: Cause) -> Self {
        Self { misjudged: Some(Box::new(Misjudged { cause, owns_output: false })), ..self }
    }

    pub(crate) fn of_late_row(mut self) -> Self {
        self.message += READ_ALL_FIRST;
        self.caused_by(Cause::LateRow)
    }

    /// For a failure after the job has taken its output over.
    pub(crate) fn in_own_output(mut self) -> Self {
        if let Some(misjudged) = &mut self.misjudged {
            misjudged.owns_output = true;
        }
        self
    }

    /// For a failure after which no job may start again.
    pub(crate) fn for_good(self) -> Self {
        Self { misjudged: None, ..self }
    }

    pub(crate) fn misjudged(&self) -> Option<&Misjudged> {
        self.misjudged.as_deref()
    }

    /// Lays the failure at the door of a caller's function.
    pub(crate) fn of_callback(self, name: &str) -> Self {
        Self::new(ErrorKind::Callback, format!("the {name} callback failed: {}", self.message))
    }

    /// Whether `on_error=skip` may pass over this. Faults that a rerun could cure may not.
    pub(crate) fn is_bad_input(&self) -> bool {
        use ErrorKind::{InvalidData, NotFound, PermissionDenied, Unsupported};
        self.misjudged.is_none()
            && matches!(self.kind, InvalidData | NotFound | PermissionDenied | Unsupported)
    }

    /// Finds an error of ours, or the system's, that a decoding library has wrapped.
    fn unwrap_from(outer: &(dyn std::error::Error + 'static)) -> Self {
        let mut cause = Some(outer);
        while let Some(error) = cause {
            if let Some(ours) = error.downcast_ref::<Self>() {
                return ours.clone();
            }
            if let Some(error) = error.downcast_ref::<io::Error>() {
                return Self::from_io(error);
            }
            cause = error.source();
        }
        Self::data(outer.to_string())
    }

    fn from_io(error: &io::Error) -> Self {
        if let Some(ours) = error.get_ref().and_then(|inner| inner.downcast_ref::<Self>()) {
            return ours.clone();
        }
        let kind = match error.kind() {
            io::ErrorKind::NotFound => ErrorKind::NotFound,
            io::ErrorKind::PermissionDenied => ErrorKind::PermissionDenied,
            // Only decoders make errors without an OS code.
            _ if error.raw_os_error().is_none() => ErrorKind::InvalidData,
            _ => ErrorKind::Io,
        };
        Self::new(kind, error.to_string())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::from_io(&error)
    }
}

impl From<arrow_schema::ArrowError> for Error {
    fn from(error: arrow_schema::ArrowError) -> Self {
        Self::unwrap_from(&error)
    }
}

/// Parquet stays out of the public API, so this is no `From`.
pub(crate) fn from_parquet(error: parquet::errors::ParquetError) -> Error {
    Error::unwrap_from(&error)
}

/// Adds the place of a failure to any result.
pub(crate) trait At<T> {
    fn at(self, place: impl fmt::Display) -> Result<T>;
}

impl<T, E: Into<Error>> At<T> for Result<T, E> {
    fn at(self, place: impl fmt::Display) -> Result<T> {
        self.map_err(|error| error.into().at(place))
    }
}

/// Runs `work`, turning a panic into an error of the given kind.
pub(crate) fn catch<T>(kind: ErrorKind, work: impl FnOnce() -> Result<T>) -> Result<T> {
    static QUIET_HOOK: Once = Once::new();
    thread_local!(static IS_CATCHING: Cell<bool> = const { Cell::new(false) });
    // The library never prints. Panics elsewhere in the process reach the hook as before.
    QUIET_HOOK.call_once(|| {
        if !std::thread::panicking() {
            let earlier = panic::take_hook();
            panic::set_hook(Box::new(move |panic| {
                if !IS_CATCHING.get() {
                    earlier(panic);
                }
            }));
        }
    });
    let was_catching = IS_CATCHING.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    IS_CATCHING.set(was_catching);
    result.unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("unknown cause");
        let what = match kind {
            ErrorKind::Internal => "internal error, please report it",
            _ => "malformed data",
        };
        Err(Error::new(kind, format!("{what}: {text}")))
    })
}

/// For the files of a folder that are not read.
pub(crate) fn left_out(count: usize, first: impl fmt::Display) -> String {
    match count {
        1 => format!("{first} is left out"),
        _ => format!("{count} other files are left out, such as {first}"),
    }
}

/// Lists names for a message: `"a", "b" and "c"`.
pub(crate) fn quoted<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> String {
    let names: Vec<String> = names.into_iter().map(|n| format!("{:?}", n.as_ref())).collect();
    match names.split_last() {
        None => "none".into(),
        Some((only, [])) => only.clone(),
        Some((last, rest)) => format!("{} and {last}", rest.join(", ")),
    }
}
