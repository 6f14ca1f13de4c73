//! Reads a column as strings.

use arrow_array::cast::AsArray;
use arrow_array::{Array, LargeStringArray, StringArray, StringViewArray};
use arrow_cast::display::FormatOptions;
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::DataType;

use super::text::spell;
use crate::error::{Error, Result};

/// A value that cannot be cast is an error, not a null.
pub(crate) const STRICT: CastOptions =
    CastOptions { safe: false, format_options: FormatOptions::new() };

/// A column of strings, in any of Arrow's layouts.
pub(crate) enum Texts {
    Small(StringArray),
    Large(LargeStringArray),
    Views(StringViewArray),
}

impl Texts {
    /// Binary counts too, since some writers mark no column as text. It must then be UTF-8.
    pub fn accepts(data_type: &DataType) -> bool {
        use DataType::*;
        match data_type {
            Dictionary(_, values) => Self::accepts(values),
            other => matches!(
                other,
                Utf8 | LargeUtf8 | Utf8View | Binary | LargeBinary | BinaryView | Null
            ),
        }
    }

    pub fn new(array: &dyn Array) -> Result<Self> {
        Ok(match array.data_type() {
            DataType::Utf8 => Self::Small(array.as_string().clone()),
            DataType::LargeUtf8 => Self::Large(array.as_string().clone()),
            other if Self::accepts(other) => Self::Views(
                cast_with_options(array, &DataType::Utf8View, &STRICT)?.as_string_view().clone(),
            ),
            other => {
                return Err(Error::argument(format!("expected strings, not {}", spell(other))));
            }
        })
    }

    #[inline]
    pub fn get(&self, row: usize) -> Option<&str> {
        match self {
            Self::Small(array) => array.is_valid(row).then(|| array.value(row)),
            Self::Large(array) => array.is_valid(row).then(|| array.value(row)),
            Self::Views(array) => array.is_valid(row).then(|| array.value(row)),
        }
    }
}
