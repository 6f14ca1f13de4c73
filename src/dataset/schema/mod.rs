//! One schema over many files, and batches made to fit it.

mod conform;
mod union;

use arrow_schema::{FieldRef, Fields};
pub(super) use conform::conform;
pub(super) use union::union;

/// The field with this name, or else the only one that has it in another case.
pub(super) fn find<'a>(fields: &'a Fields, name: &str) -> Option<&'a FieldRef> {
    let mut alike =
        fields.iter().filter(|field| field.name().to_lowercase() == name.to_lowercase());
    fields
        .find(name)
        .map(|(_, field)| field)
        .or_else(|| alike.next().filter(|_| alike.next().is_none()))
}
