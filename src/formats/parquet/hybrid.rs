//! Parquet's mix of runs and bit-packed groups, in which levels and dictionary indices are stored.

use bytes::{Buf, Bytes};
use parquet::column::page::Page;
use parquet::schema::types::ColumnDescriptor;

use crate::error::{Error, Result};

/// The header of a run that repeats its value once.
pub(super) const RUN_OF_ONE: u8 = 2;

pub(super) enum Run<'a> {
    Repeated {
        value: u32,
        count: usize,
    },
    /// Groups of eight values.
    Packed {
        bytes: &'a [u8],
        count: usize,
    },
}

pub(super) fn damaged() -> Error {
    Error::data("a page is damaged")
}

/// A data page's definition levels, and its values.
pub(super) fn split_page(page: &Page, column: &ColumnDescriptor) -> Result<(Bytes, Bytes)> {
    let lens = match page {
        Page::DataPageV2 { rep_levels_byte_len, def_levels_byte_len, .. } => {
            [Some(*rep_levels_byte_len), Some(*def_levels_byte_len)]
        }
        _ => [None; 2],
    };
    let mut bytes = page.buffer().clone();
    take_levels(&mut bytes, lens[0], column.max_rep_level())?;
    let definition = take_levels(&mut bytes, lens[1], column.max_def_level())?;
    Ok((definition, bytes))
}

/// Only in version 2 does the header tell `len`. Else it comes before the levels, if there are any.
fn take_levels(page: &mut Bytes, len: Option<u32>, highest: i16) -> Result<Bytes> {
    let len = match len {
        Some(len) => len,
        None if highest == 0 => 0,
        None => page.try_get_u32_le().map_err(|_| damaged())?,
    };
    if len as usize > page.len() {
        return Err(damaged());
    }
    Ok(page.split_to(len as usize))
}

/// Visits runs of `count` values in all, each `width` bits wide.
pub(super) fn runs(
    mut bytes: &[u8],
    width: usize,
    mut count: usize,
    mut visit: impl FnMut(Run) -> Result<()>,
) -> Result<()> {
    while count > 0 {
        let len = bytes
            .iter()
            .take(5)
            .position(|byte| *byte < 0x80)
            .filter(|_| width <= 32)
            .ok_or_else(damaged)?
            + 1;
        let header =
            bytes[..len].iter().rev().fold(0, |all, byte| all << 7 | usize::from(byte & 0x7F));
        let is_packed = header & 1 == 1;
        let (own, stored) = if is_packed {
            (header / 2 * 8, header / 2 * width)
        } else {
            (header / 2, width.div_ceil(8))
        };
        // The last group may be cut short.
        let own = own.min(count);
        let (data, rest) = bytes[len..].split_at(stored.min(bytes.len() - len));
        if data.len() < if is_packed { (own * width).div_ceil(8) } else { stored } {
            return Err(damaged());
        }
        visit(match is_packed {
            true => Run::Packed { bytes: data, count: own },
            false => Run::Repeated {
                value: data.iter().rev().fold(0, |all, byte| all << 8 | u32::from(*byte)),
                count: own,
            },
        })?;
        bytes = rest;
        count -= own;
    }
    Ok(())
}

pub(super) fn decode(bytes: &[u8], width: usize, count: usize) -> Result<Vec<u32>> {
    let mut all = Vec::new();
    runs(bytes, width, count, |run| {
        match run {
            Run::Repeated { value, count } => all.extend(std::iter::repeat_n(value, count)),
            Run::Packed { bytes, count } => {
                all.extend((0..count).map(|index| unpack(bytes, width, index)))
            }
        }
        Ok(())
    })?;
    Ok(all)
}

/// The value at `index` of a packed run.
#[inline(always)]
pub(super) fn unpack(bytes: &[u8], width: usize, index: usize) -> u32 {
    let rest = &bytes[index * width / 8..];
    let shift = index * width % 8;
    let word = rest.first_chunk().map_or_else(
        || rest.iter().rev().fold(0, |all, byte| all << 8 | u64::from(*byte)),
        |word| u64::from_le_bytes(*word),
    );
    (word >> shift & ((1 << width) - 1)) as u32
}
