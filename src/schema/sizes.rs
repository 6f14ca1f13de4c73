//! What a row takes in lists and binaries of a fixed size.

use arrow_schema::{DataType, Fields};

use crate::error::{Error, Result};

/// A null takes as much as any value of a fixed size, so the input does not bound these.
const MOST_FIXED_BYTES: usize = 64 << 20;

/// The bytes that a row takes in lists and binaries of a fixed size, null or not.
pub(crate) fn fixed_bytes(fields: &Fields) -> usize {
    fields.iter().map(|field| fixed_bytes_of(field.data_type())).fold(0, usize::saturating_add)
}

pub(crate) fn fixed_bytes_of(data_type: &DataType) -> usize {
    match data_type {
        DataType::FixedSizeList(..) | DataType::FixedSizeBinary(_) => null_bytes(data_type),
        DataType::Struct(fields) => fixed_bytes(fields),
        _ => 0,
    }
}

/// About what one null of this type takes.
fn null_bytes(data_type: &DataType) -> usize {
    match data_type {
        DataType::FixedSizeBinary(len) => *len as usize,
        DataType::FixedSizeList(item, len) => {
            null_bytes(item.data_type()).max(1).saturating_mul(*len as usize)
        }
        DataType::Struct(fields) => {
            fields.iter().map(|field| null_bytes(field.data_type())).fold(0, usize::saturating_add)
        }
        DataType::Boolean => 1,
        other => other.primitive_width().unwrap_or(8),
    }
}

/// Refuses a type of which one value, at any depth, takes more memory than a row may.
pub(crate) fn check_size(data_type: &DataType) -> Result<()> {
    use DataType::*;
    if fixed_bytes_of(data_type) > MOST_FIXED_BYTES {
        return Err(Error::argument(
            "lists of a fixed size may take at most 64 MiB in a row (leave the size out, as in float32[])",
        ));
    }
    match data_type {
        List(item) | LargeList(item) | FixedSizeList(item, _) | Map(item, _) => {
            check_size(item.data_type())
        }
        Struct(fields) => fields.iter().try_for_each(|field| check_size(field.data_type())),
        _ => Ok(()),
    }
}
