//! What a shard without a manifest holds, as its header or the files beside it tell.

use super::layout::{MEGATRON_HEADER, MEGATRON_MAGIC};
use super::{Dtype, Entry, Layout};
use crate::error::{At, Error, Result};
use crate::storage::File;

/// With `is_told`, a `.bin` that tells nothing holds 16-bit ids alone, as nanoGPT's do.
pub(super) fn entry(file: &File, is_told: bool) -> Result<Entry> {
    let (layout, width, header_len, claimed) = describe(file, is_told).at(file)?;
    let body = file.size.saturating_sub(header_len.into());
    let tokens = body / u64::from(width);
    if body % u64::from(width) != 0 || claimed.is_some_and(|claimed| claimed != tokens) {
        return Err(Error::data(format!(
            "{file}: its size does not fit its header; it is truncated"
        )));
    }
    Ok(Entry {
        location: file.location.clone(),
        layout,
        width,
        header_len,
        bytes: file.size,
        tokens,
    })
}

/// The layout, the width of an id, the header's length, and the tokens that it claims.
fn describe(file: &File, is_told: bool) -> Result<(Layout, u8, u16, Option<u64>)> {
    let beside = |name: String| file.location.parent().join(&name);
    let name = file.location.name();
    if name.ends_with(".ds") {
        let note = beside(format!("{name}.metadata")).read_if_present()?.unwrap_or_default();
        let is_wide = String::from_utf8_lossy(&note)
            .lines()
            .next()
            .is_some_and(|line| line.trim_end().ends_with("|4"));
        return Ok((Layout::Raw, if is_wide { 4 } else { 2 }, 0, None));
    }
    if let Some(index) = beside(format!("{}idx", name.trim_end_matches("bin"))).file()? {
        let head = index.head(MEGATRON_HEADER as u64)?;
        let code = head
            .strip_prefix(MEGATRON_MAGIC)
            .and_then(|rest| rest.get(8))
            .ok_or_else(|| Error::data("its .idx is not Megatron's"))?;
        return Ok((Layout::Megatron, width_of(*code)?, 0, None));
    }
    let head = file.head(24)?;
    let number = |at: usize, len: usize| {
        head.get(at..at + len)
            .map(|bytes| bytes.iter().rev().fold(0, |all, byte| all << 8 | u64::from(*byte)))
    };
    let llmc = [Dtype::U16, Dtype::U32]
        .into_iter()
        .find(|dtype| head.starts_with(&Layout::Llmc.header(*dtype, 0)[..8]));
    match (llmc, head.get(15).filter(|_| head.starts_with(b"LITPKDS"))) {
        (Some(dtype), _) => Ok((Layout::Llmc, dtype.bytes() as u8, 1024, number(8, 4))),
        (_, Some(code)) => Ok((Layout::Litgpt, width_of(*code)?, 24, number(16, 8))),
        _ if is_told => Ok((Layout::Llmc, 2, 0, None)),
        _ => Err(Error::data(
            "it has no known header and no .idx (with format=tokens it is read as 16-bit ids alone)",
        )),
    }
}

fn width_of(code: u8) -> Result<u8> {
    match code {
        1 => Ok(1),
        3 | 8 => Ok(2),
        4 => Ok(4),
        5 => Ok(8),
        _ => Err(Error::data(format!("its dtype {code} is not one for ids"))),
    }
}
