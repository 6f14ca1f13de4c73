//! Lists spelled as text: `[0.1, 0.2]` as in JSON and Python, `[0.1 0.2]` as NumPy prints, `{1,2}` or `(1, 2)`.

use std::borrow::Cow;
use std::sync::Arc;

use arrow_array::builder::StringViewBuilder;
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, ListArray, StringViewArray};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, Field};

use crate::error::{Error, Result};
use crate::schema::text::spell_type;

const BRACKETS: [(char, char); 3] = [('[', ']'), ('{', '}'), ('(', ')')];
const NULLS: [&str; 3] = ["null", "NULL", "None"];

/// True for lists, at any depth, of what a text can be cast to.
pub(crate) fn can_parse(to: &DataType) -> bool {
    item_of(to).is_some_and(|item| !item.is_nested() || can_parse(item))
}

/// A text that is no such list is an error.
pub(crate) fn parse(texts: &dyn Array, to: &DataType) -> Result<ArrayRef> {
    let texts = arrow_cast::cast(texts, &DataType::Utf8View)?;
    let texts = texts.as_string_view();
    let lists = of_any_length(texts, to)?;
    if let Some(row) = (0..texts.len()).find(|&row| texts.is_valid(row) && lists.is_null(row)) {
        let text = texts.value(row);
        let start = &text[..text.floor_char_boundary(60)];
        let name = spell_type(&Field::new("", to.clone(), true));
        return Err(Error::data(format!("{start:?} is no {name}")));
    }
    Ok(arrow_cast::cast(&lists, to)?)
}

pub(crate) fn parse_or_null(texts: &dyn Array, to: &DataType) -> Result<ArrayRef> {
    let texts = arrow_cast::cast(texts, &DataType::Utf8View)?;
    Ok(arrow_cast::cast(&of_any_length(texts.as_string_view(), to)?, to)?)
}

fn item_of(list: &DataType) -> Option<&DataType> {
    use DataType::*;
    match list {
        List(item) | LargeList(item) | FixedSizeList(item, _) => Some(item.data_type()),
        _ => None,
    }
}

/// Null where a text does not fit. The lists have no fixed size yet, so those nulls take no memory.
fn of_any_length(texts: &StringViewArray, to: &DataType) -> Result<ArrayRef> {
    let Some(item) = item_of(to) else { return Ok(arrow_cast::cast(texts, to)?) };
    let holds_text = item.is_string() || item.is_binary();
    let mut items = StringViewBuilder::new();
    let mut lengths = Vec::with_capacity(texts.len());
    let mut fits = Vec::with_capacity(texts.len());
    for text in texts {
        let own = text.and_then(|text| split(text, holds_text)).filter(|own| match to {
            DataType::FixedSizeList(_, len) => own.len() == *len as usize,
            _ => true,
        });
        fits.push(own.is_some());
        lengths.push(own.as_ref().map_or(0, Vec::len));
        items.extend(own.into_iter().flatten());
    }
    let items = items.finish();
    let values = of_any_length(&items, item)?;
    let offsets = OffsetBuffer::<i32>::from_lengths(lengths);
    if values.null_count() > items.null_count() {
        for (fits, ends) in fits.iter_mut().zip(offsets.windows(2)) {
            let mut own = ends[0] as usize..ends[1] as usize;
            *fits &= own.all(|place| values.is_valid(place) || items.is_null(place));
        }
    }
    let field = Arc::new(Field::new_list_field(values.data_type().clone(), true));
    Ok(Arc::new(ListArray::try_new(field, offsets, values, Some(NullBuffer::from(fits)))?))
}

/// A list's items. Without brackets, a text is one string, or a row of other values.
fn split(text: &str, holds_text: bool) -> Option<Vec<Option<Cow<'_, str>>>> {
    let trimmed = text.trim_ascii();
    let inside = |(open, close): (char, char)| trimmed.strip_prefix(open)?.strip_suffix(close);
    let inner = match BRACKETS.into_iter().find_map(inside) {
        Some(inner) => inner,
        None if holds_text => return Some(vec![Some(text.into())]),
        None if trimmed.is_empty() => return None,
        None => trimmed,
    };
    let mut items = split_at(inner, |byte| byte == b',')?;
    // NumPy sets no commas, and quotes its strings.
    if items.len() == 1 && (!holds_text || items[0].starts_with('\'')) {
        items = split_at(inner, |byte| byte.is_ascii_whitespace())?;
        items.retain(|item| !item.is_empty());
    }
    items.pop_if(|last| last.is_empty());
    let value = |item| if NULLS.contains(&item) { Some(None) } else { unquote(item).map(Some) };
    items.into_iter().map(value).collect()
}

/// Cuts at the separators outside quotes and brackets. `None` if those do not pair up.
fn split_at(text: &str, is_separator: impl Fn(u8) -> bool) -> Option<Vec<&str>> {
    let mut items = Vec::new();
    let mut start = 0;
    let mut depth = 0usize;
    let mut quote = None;
    let mut is_escaped = false;
    // An apostrophe inside a word opens no string.
    let mut is_in_word = false;
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' if quote.is_some() => is_escaped = true,
            _ if quote == Some(byte) => quote = None,
            _ if quote.is_some() => {}
            b'"' | b'\'' if !is_in_word => quote = Some(byte),
            b'[' | b'{' | b'(' => depth += 1,
            b']' | b'}' | b')' => depth = depth.checked_sub(1)?,
            _ if depth == 0 && is_separator(byte) => {
                items.push(text[start..at].trim_ascii());
                start = at + 1;
            }
            _ => {}
        }
        is_in_word = byte.is_ascii_alphanumeric() || !byte.is_ascii();
    }
    items.push(text[start..].trim_ascii());
    (depth == 0 && quote.is_none()).then_some(items)
}

/// `None` for an escape that JSON does not have, but for `\'`.
fn unquote(item: &str) -> Option<Cow<'_, str>> {
    if item.starts_with('"') {
        return serde_json::from_str::<String>(item).ok().map(Cow::Owned);
    }
    let Some(rest) = item.strip_prefix('\'') else { return Some(item.into()) };
    let inner = rest.strip_suffix('\'')?;
    let as_json = inner.replace('"', "\\\"").replace("\\'", "'");
    serde_json::from_str::<String>(&format!("\"{as_json}\"")).ok().map(Cow::Owned)
}
