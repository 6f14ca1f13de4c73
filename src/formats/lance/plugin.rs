//! Finds the Lance plugin, and calls its one function.

use std::ffi::{CStr, CString, OsStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::error::{Error, ErrorKind, Result};
use crate::runtime::Context;
use crate::storage::Location;

const VARIABLE: &str = "STOOK_LANCE_PLUGIN";

type Reply = unsafe extern "C" fn(*mut c_void, *const u8, usize);
type Function =
    unsafe extern "C" fn(*const c_char, &mut usize, &mut FFI_ArrowArrayStream, Reply, *mut c_void);

/// It stays loaded, since batches outlive every handle.
#[derive(Clone, Copy)]
pub(super) struct Plugin(Function);

impl Plugin {
    pub fn load() -> Result<Self> {
        let path = CString::new(place().as_os_str().as_bytes()).unwrap_or_default();
        // SAFETY: the names are C strings, and so is a message, which is copied at once.
        let found = unsafe {
            let library = libc::dlopen(path.as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL);
            let function =
                (!library.is_null()).then(|| libc::dlsym(library, c"stook_lance_1".as_ptr()));
            function.filter(|function| !function.is_null()).ok_or_else(|| {
                libc::dlerror()
                    .as_ref()
                    .map(|text| CStr::from_ptr(text).to_string_lossy().into_owned())
            })
        };
        match found {
            Ok(function) => {
                // SAFETY: the name stands for this signature.

                Ok(Self(unsafe { std::mem::transmute::<*mut c_void, Function>(function) }))
            }
            Err(cause) => Err(Error::new(
                ErrorKind::Unsupported,
                format!(
                    "Lance needs its plugin: {} (build it with `make lance` in stook's source, and set {VARIABLE} to the file)",
                    cause.unwrap_or_default()
                ),
            )),
        }
    }

    /// # Safety
    ///
    /// For `read` and `close`, `dataset` is what `open` gave in this process, and is not closed.
    pub unsafe fn call<T: DeserializeOwned>(
        self,
        request: &Value,
        dataset: &mut usize,
        rows: &mut FFI_ArrowArrayStream,
    ) -> Result<T> {
        unsafe extern "C" fn keep(reply: *mut c_void, text: *const u8, len: usize) {
            // SAFETY: `reply` is the vector below, and the plugin gives `len` bytes.
            unsafe { (*reply.cast::<Vec<u8>>()).extend(std::slice::from_raw_parts(text, len)) }
        }
        let request = CString::new(request.to_string()).expect("JSON escapes NUL");
        let mut reply = Vec::<u8>::new();
        // SAFETY: the caller answers for `dataset`, and the rest outlives the call.
        unsafe { self.0(request.as_ptr(), dataset, rows, keep, (&raw mut reply).cast()) };
        let reply: Result<T, (String, String)> =
            serde_json::from_slice(&reply).map_err(|error| {
                Error::new(ErrorKind::Internal, format!("the Lance plugin: {error}"))
            })?;
        reply.map_err(|(kind, message)| match &*kind {
            "not_found" => Error::new(ErrorKind::NotFound, message),
            "exists" => {
                Error::new(ErrorKind::AlreadyExists, "it exists (add a version with overwrite)")
            }
            "argument" => Error::argument(message),
            "unsupported" => Error::new(ErrorKind::Unsupported, message),
            "data" => Error::data(message),
            _ => Error::new(ErrorKind::Io, message),
        })
    }
}

/// Where a dataset is, as requests tell it.
pub(super) fn place_of(location: &Location, context: &Context) -> Value {
    let named = |key: &str| if key == "anonymous" { "skip_signature".into() } else { key.into() };
    let given = context.storage.iter().map(|(key, value)| (named(key), json!(value)));
    // It matters only for an endpoint that the user spelled with `http://`.
    let storage = [("allow_http".into(), json!("true"))].into_iter().chain(given);
    json!({
        "uri": location.absolute().unwrap_or_else(|| location.to_string()),
        "storage": Map::from_iter(storage),
        "threads": context.threads,
    })
}

/// The variable's file; else the one beside this code or in `../lib`; else wherever the loader looks.
fn place() -> PathBuf {
    let name = format!("libstook_lance{}", std::env::consts::DLL_SUFFIX);
    // SAFETY: all zeros is a valid `Dl_info`, and a name in it is a C string that lasts.
    let library = unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(place as *const c_void, &mut info);
        info.dli_fname
            .as_ref()
            .map(|name| Path::new(OsStr::from_bytes(CStr::from_ptr(name).to_bytes())))
    };
    // For a program, that name is only what it was called by.
    let own = library.filter(|path| path.is_absolute()).map(Path::to_owned);
    let mut near = own
        .into_iter()
        .chain(std::env::current_exe())
        .flat_map(|own| [own.with_file_name(&name), own.with_file_name("../lib").join(&name)]);
    let given = std::env::var_os(VARIABLE).map(PathBuf::from);
    given.or_else(|| near.find(|path| path.exists())).unwrap_or_else(|| name.clone().into())
}
