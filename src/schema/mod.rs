//! One schema over many files, and batches made to fit it.

mod columns;
mod conform;
pub(crate) mod escape;
pub(crate) mod json_text;
pub(crate) mod mixed;
pub(crate) mod python_json;
pub(crate) mod shape;
pub(crate) mod sizes;
pub(crate) mod spelled;
mod text;
mod texts;
mod union;

pub(crate) use columns::{
    Names, ROW_ID, TEXT_NAMES, as_views, check_spelling, field_hint, find, find_column, no_such,
    with_added,
};
pub(crate) use conform::{cast, cast_field, check_digits, conform, plain_text};
pub(crate) use text::{decode, encode, spell, spell_type};
pub(crate) use texts::{STRICT, Texts};
pub(crate) use union::{union, widen};
