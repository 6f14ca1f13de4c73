//! A quick way through the usual record of a corpus: an object whose bulk is strings at its top.
//!
//! It gives up on all that is odd or wrong, and the general parser then has its say.

use serde::de::IgnoredAny;

use super::column::{Column, Takes, Values};
use crate::runtime::Isa;

/// In a shorter record there is nothing to win.
const SHORTEST: usize = 128;

type Unescape = fn(&[u8], &mut Vec<u8>) -> Option<usize>;

pub(super) struct Documents {
    unescape: Unescape,
    /// For the strings that no column wants.
    unwanted: Vec<u8>,
}

fn kernel(isa: Isa) -> Option<Unescape> {
    match isa {
        #[cfg(target_arch = "x86_64")]
        Isa::Avx2 | Isa::Avx512 => {
            // SAFETY: an `Isa` exists only where it was detected.
            Some(|json, out| unsafe { super::unescape::unescape(json, out) })
        }
        _ => None,
    }
}

fn has_list(column: &Column) -> bool {
    match &column.values {
        Values::List { .. } => true,
        Values::Object(object) => object.children.iter().any(has_list),
        _ => false,
    }
}

fn after_space(json: &str) -> &str {
    json.trim_start_matches([' ', '\t', '\n', '\r'])
}

impl Documents {
    /// `None` without a kernel. Other values than strings are parsed twice, so also if lists are wanted.
    pub fn new(rows: &Column, isa: Isa) -> Option<Self> {
        let unescape = kernel(isa).filter(|_| !has_list(rows))?;
        Some(Self { unescape, unwanted: Vec::new() })
    }

    /// `fill` puts any other value into its column. After `None`, the caller truncates `rows`.
    pub fn add(
        &mut self,
        record: &str,
        rows: &mut Column,
        fill: impl Fn(&mut Column, &str) -> Option<()>,
    ) -> Option<()> {
        let row = rows.len();
        let Values::Object(object) = &mut rows.values else { return None };
        let mut rest =
            after_space(record).strip_prefix('{').filter(|_| record.len() >= SHORTEST)?;
        let mut expected = 0;
        loop {
            let (key, after_key) = after_space(rest).strip_prefix('"')?.split_once('"')?;
            let value = after_space(after_space(after_key).strip_prefix(':')?);
            let place = object.place_of(key, expected);
            let is_repeated = place.is_some_and(|place| object.children[place].len() > row);
            let is_plain = key.bytes().all(|byte| byte >= b' ' && byte != b'\\');
            if !is_plain || is_repeated || (place.is_none() && object.is_whole) {
                return None;
            }
            expected = place.map_or(expected, |place| place + 1);
            let column = place.map(|place| &mut object.children[place]);
            let len = self.add_value(value, column, &fill)?;
            match after_space(&value[len..]).split_at_checked(1)? {
                (",", more) => rest = more,
                ("}", more) if after_space(more).is_empty() => break,
                _ => return None,
            }
        }
        object.children.iter_mut().filter(|child| child.len() == row).for_each(Column::push_null);
        rows.valid.push(true);
        Some(())
    }

    /// Gives the length of the value that `json` starts with.
    fn add_value(
        &mut self,
        json: &str,
        column: Option<&mut Column>,
        fill: impl Fn(&mut Column, &str) -> Option<()>,
    ) -> Option<usize> {
        use Takes::{Scalars, Spellings, Strings};
        match (json.as_bytes(), column) {
            ([b'"', text @ ..], None) => {
                self.unwanted.clear();
                Some(1 + (self.unescape)(text, &mut self.unwanted)?)
            }
            (
                [b'"', text @ ..],
                Some(Column {
                    values: Values::Text { ends, bytes, takes: Strings | Scalars | Spellings },
                    valid,
                    ..
                }),
            ) => {
                let len = (self.unescape)(text, bytes)?;
                ends.push(bytes.len() as i32);
                valid.push(true);
                Some(1 + len)
            }
            (_, column) => {
                let mut values = serde_json::Deserializer::from_str(json).into_iter::<IgnoredAny>();
                values.next()?.ok()?;
                let len = values.byte_offset();
                column.map_or(Some(()), |column| fill(column, &json[..len])).map(|()| len)
            }
        }
    }
}
