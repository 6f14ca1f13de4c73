//! The format of a file whose name does not tell it.

use std::io::Read;

use super::format::{Format, without_packing};
use super::{ipc, npy, sequential};
use crate::error::{Error, Result};
use crate::storage::File;

/// Enough for most first lines.
pub(super) const HEAD_BYTES: usize = 256 << 10;

pub(super) fn by_content(file: &File) -> Result<Format> {
    let head = file.head(8)?;
    let magic = [
        (&b"PAR1"[..], Format::Parquet),
        (ipc::MAGIC, Format::Arrow),
        (ipc::CONTINUATION, Format::Arrow),
        (npy::MAGIC, Format::Npy),
    ];
    if let Some((_, format)) = magic.into_iter().find(|(magic, _)| head.starts_with(magic)) {
        return Ok(format);
    }
    if file.is_pipe() {
        return of_piped_text(file);
    }
    match text_head(file, HEAD_BYTES) {
        Ok(head) if is_json_rows(file.location.name(), &head) => Ok(Format::JsonLines),
        Err(error) if !error.is_bad_input() => Err(error),
        // Damage is for the reading to report.
        _ => Ok(Format::Text),
    }
}

/// Whether a text starts as rows of JSON do. Under an extension, such as `.ipynb`, one object is a document.
pub(super) fn is_json_rows(file_name: &str, head: &[u8]) -> bool {
    let head = &head[..head.len().min(HEAD_BYTES)];
    let mut lines =
        head.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii).filter(|line| !line.is_empty());
    let first = lines.next().unwrap_or_default();
    let has_extension = without_packing(file_name).contains('.');
    match lines.next() {
        Some(second) if starts_object(first) => first.ends_with(b"}") && second.starts_with(b"{"),
        _ if has_extension => false,
        None if starts_object(first) => first.ends_with(b"}") || head.len() == HEAD_BYTES,
        _ => head.trim_ascii_start().strip_prefix(b"[").is_some_and(starts_object),
    }
}

fn starts_object(text: &[u8]) -> bool {
    let inside = text.trim_ascii_start().strip_prefix(b"{");
    inside.is_some_and(|inside| inside.trim_ascii_start().starts_with(b"\""))
}

/// Rows taken for one document would be a silent mistake, so only JSON is recognised.
fn of_piped_text(file: &File) -> Result<Format> {
    match text_head(file, 1 << 10)?.trim_ascii_start().first() {
        None | Some(b'{' | b'[') => Ok(Format::JsonLines),
        Some(_) => Err(Error::argument(
            "it is not JSON, Parquet, Arrow or .npy (name its kind with format)",
        )),
    }
}

fn text_head(file: &File, len: usize) -> Result<Vec<u8>> {
    let (text, _) = sequential::open(file.open()?.stream(0))?;
    let mut head = Vec::new();
    text.take(len as u64).read_to_end(&mut head)?;
    Ok(head)
}
