//! Just enough of Thrift's compact protocol to look into a footer or a page header, and cut fields out of a footer.

use std::ops::Range;

use bytes::Bytes;

use crate::error::{Error, Result};

const STOP: u8 = 0;
const TRUE: u8 = 1;
const STRUCT: u8 = 12;
const MOST_NUMBERS: usize = 64;
const DEEPEST: usize = 16;
const DEEPEST_COLUMN: usize = 100;
/// From the file to its row groups, their columns, and each one's metadata.
const TO_COLUMN_METADATA: [i64; 3] = [4, 1, 3];
/// From the file to its schema's elements, and each one's number of children.
const TO_CHILDREN: [i64; 2] = [2, 5];
const TO_ROW_GROUPS: [i64; 1] = [4];
const LEAST_GROUP_BYTES: usize = 16;
const FIRST_LATE_FIELD: i64 = 14;

/// The footer without the column fields that came late to the format. They are all optional, and
/// Dremio used their numbers for fields of its own.
pub(crate) fn without_late_fields(footer: &[u8]) -> Option<Vec<u8>> {
    let mut walk = Walk { footer, ..Walk::default() };
    walk.value(STRUCT, 0)?;
    Some([&walk.kept, &footer[walk.copied..]].concat())
}

/// Comes before the library sees a footer: its decoder recurses, and no one can catch a full stack.
pub(crate) fn check_depth(footer: &[u8]) -> Result<()> {
    if schema_depth(footer) > DEEPEST_COLUMN {
        return Err(Error::data(format!("its columns nest more than {DEEPEST_COLUMN} deep")));
    }
    Ok(())
}

/// How deep the schema nests, as far as it can be read.
fn schema_depth(footer: &[u8]) -> usize {
    let mut walk = Walk { footer, children: Some(Vec::new()), ..Walk::default() };
    walk.value(STRUCT, 0);
    // For each open group, the children that are still to come.
    let mut open = Vec::<usize>::new();
    let mut deepest = 0;
    for children in walk.children.into_iter().flatten() {
        while open.last() == Some(&0) {
            open.pop();
        }
        if let Some(left) = open.last_mut() {
            *left -= 1;
        }
        deepest = deepest.max(open.len());
        open.push(children);
    }
    deepest
}

/// A footer, and where its row groups are in it.
pub(crate) struct Outline {
    footer: Bytes,
    /// The list of row groups, with its head.
    list: Range<usize>,
    groups: Vec<Range<usize>>,
}

impl Outline {
    /// `None` if it is damaged, or has no row group.
    pub fn of(footer: Bytes) -> Option<Self> {
        let mut walk = Walk { footer: &footer, groups: Some(Vec::new()), ..Walk::default() };
        walk.value(STRUCT, 0)?;
        let groups = walk.groups?;
        let list = walk.groups_start..groups.last()?.end;
        (list.start < groups[0].start).then_some(Self { footer, list, groups })
    }

    pub fn group_count(&self) -> usize {
        self.groups.len()
    }

    pub fn memory_size(&self) -> usize {
        self.footer.len() + size_of_val(&self.groups[..])
    }

    pub fn without_groups(&self) -> Vec<u8> {
        [&self.footer[..self.list.start], &[STRUCT], &self.footer[self.list.end..]].concat()
    }

    /// It also lacks the fields after the row groups, which are optional.
    pub fn with_only_group(&self, index: usize) -> Vec<u8> {
        let group = &self.footer[self.groups[index].clone()];
        [&self.footer[..self.list.start], &[1 << 4 | STRUCT], group, &[STOP]].concat()
    }
}

/// The integers and booleans of a struct, at any depth.
pub(crate) struct Numbers {
    /// Each with the numbers of the fields that lead to it.
    all: Vec<(Vec<i64>, i64)>,
    /// Of the struct, in bytes.
    pub len: usize,
}

impl Numbers {
    /// `None` unless the bytes start with a whole struct.
    pub fn of_struct(bytes: &[u8]) -> Option<Self> {
        let mut walk = Walk { footer: bytes, numbers: Some(Vec::new()), ..Walk::default() };
        walk.value(STRUCT, 0)?;
        Some(Self { all: walk.numbers?, len: walk.at })
    }

    pub fn at(&self, path: &[i64]) -> Option<i64> {
        self.all.iter().find(|(own, _)| own == path).map(|(_, number)| *number)
    }
}

#[derive(Default)]
struct Walk<'a> {
    footer: &'a [u8],
    at: usize,
    /// The numbers of the fields that it is inside.
    path: Vec<i64>,
    kept: Vec<u8>,
    /// `kept` stands for the footer up to here.
    copied: usize,
    /// If set: the children of each of the schema's elements. The walk then ends with the schema.
    children: Option<Vec<usize>>,
    /// If set: the first numbers that were met, each with its path.
    numbers: Option<Vec<(Vec<i64>, i64)>>,
    /// If set: where each row group is.
    groups: Option<Vec<Range<usize>>>,
    groups_start: usize,
}

impl Walk<'_> {
    fn note(&mut self, number: i64) {
        if let Some(all) = self.numbers.as_mut().filter(|all| all.len() < MOST_NUMBERS) {
            all.push((self.path.clone(), number));
        }
    }

    fn bytes(&mut self, len: usize) -> Option<&[u8]> {
        let bytes = self.footer[self.at..].get(..len)?;
        self.at += len;
        Some(bytes)
    }

    fn varint(&mut self) -> Option<usize> {
        let len = self.footer[self.at..].iter().take(10).position(|byte| *byte < 0x80)? + 1;
        Some(self.bytes(len)?.iter().rev().fold(0, |all, byte| all << 7 | usize::from(byte & 0x7F)))
    }

    fn value(&mut self, kind: u8, depth: usize) -> Option<()> {
        match kind {
            _ if depth > DEEPEST => None,
            1..=3 => self.bytes(1).map(drop),
            4..=6 => {
                let zigzag = self.varint()?;
                self.note((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64));
                if self.path == TO_CHILDREN
                    && let Some(children) = &mut self.children
                    && let Some(own) = children.last_mut()
                {
                    *own = zigzag / 2;
                }
                Some(())
            }
            7 => self.bytes(8).map(drop),
            8 => self.varint().and_then(|len| self.bytes(len)).map(drop),
            9 | 10 => self.list(depth),
            STRUCT => self.fields(depth),
            _ => None,
        }
    }

    fn list(&mut self, depth: usize) -> Option<()> {
        let holds_groups = self.path == TO_ROW_GROUPS;
        if holds_groups {
            self.groups_start = self.at;
        }
        let head = self.bytes(1)?[0];
        let count = if head >> 4 == 15 { self.varint()? } else { usize::from(head >> 4) };
        for _ in 0..count {
            let start = self.at;
            self.value(head & 15, depth + 1)?;
            if holds_groups && let Some(groups) = &mut self.groups {
                // Less cannot be a row group, and their places would take more memory than the footer.
                if self.at - start < LEAST_GROUP_BYTES {
                    return None;
                }
                groups.push(start..self.at);
            }
        }
        Some(())
    }

    fn fields(&mut self, depth: usize) -> Option<()> {
        let mut number = 0i64;
        let mut cut_from = None;
        if self.path == TO_CHILDREN[..1]
            && let Some(children) = &mut self.children
        {
            children.push(0);
        }
        loop {
            let start = self.at;
            let head = self.bytes(1)?[0];
            if head == 0 {
                break;
            }
            number = if head >> 4 == 0 {
                self.varint()? as u16 as i64 / 2
            } else {
                number + i64::from(head >> 4)
            };
            if self.path == TO_COLUMN_METADATA && number >= FIRST_LATE_FIELD {
                cut_from.get_or_insert(start);
            }
            self.path.push(number);
            // A boolean field's value is in its head.
            if head & 15 > 2 {
                self.value(head & 15, depth + 1)?;
            } else {
                self.note((head & 15 == TRUE).into());
            }
            if self.children.is_some() && self.path == TO_CHILDREN[..1] {
                return Some(());
            }
            self.path.pop();
        }
        if let Some(start) = cut_from {
            self.kept.extend(&self.footer[self.copied..start]);
            self.copied = self.at - 1;
        }
        Some(())
    }
}
