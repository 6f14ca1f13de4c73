//! The rows that a chain keeps, as a bitmap for each block.

use std::collections::BTreeMap;
use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use roaring::{RoaringBitmap, RoaringTreemap};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use crate::error::{Error, Result};

/// A block without rows has no bitmap.
#[derive(Clone, Default, Debug, PartialEq)]
pub(crate) struct Selection(BTreeMap<usize, RoaringBitmap>);

impl Selection {
    /// `rows` are numbers in the block, in rising order.
    pub fn add(&mut self, block: usize, rows: impl Iterator<Item = u64>) -> Result<()> {
        let rows = rows.map(u32::try_from).collect::<Result<Vec<u32>, _>>();
        let rows =
            rows.map_err(|_| Error::data("a step takes at most 2^32 rows of one block or stream"))?;
        if !rows.is_empty() {
            self.0.entry(block).or_default().extend(rows);
        }
        Ok(())
    }

    pub fn join(&mut self, other: Self) {
        for (block, rows) in other.0 {
            *self.0.entry(block).or_default() |= rows;
        }
    }

    /// Takes rows out by their ids, given the id of each block's first row.
    pub fn remove(&mut self, row_ids: &RoaringTreemap, first_ids: &[u64]) {
        for id in row_ids {
            let block = first_ids.partition_point(|&first| first <= id) - 1;
            if let Some(rows) = self.0.get_mut(&block) {
                rows.remove((id - first_ids[block]) as u32);
            }
        }
        self.0.retain(|_, rows| !rows.is_empty());
    }

    /// Only its first rows.
    pub fn first(&self, count: u64) -> Self {
        let mut first = Self::default();
        let mut left = count;
        for (&block, rows) in &self.0 {
            if left > 0 {
                first.0.insert(block, rows.iter().take(left as usize).collect());
                left = left.saturating_sub(rows.len());
            }
        }
        first
    }

    pub fn len(&self) -> u64 {
        self.0.values().map(RoaringBitmap::len).sum()
    }

    pub fn of(&self, block: usize) -> Option<&RoaringBitmap> {
        self.0.get(&block)
    }

    pub fn count(&self, block: usize) -> u64 {
        self.of(block).map_or(0, RoaringBitmap::len)
    }

    /// One more than the last block that has rows.
    pub fn end(&self) -> usize {
        self.0.last_key_value().map_or(0, |(block, _)| block.saturating_add(1))
    }

    /// A bitmap in the portable Roaring format for each block, one after another.
    pub fn write(&self, blocks: usize, out: &mut Vec<u8>) -> Result<()> {
        for block in 0..blocks {
            let mut rows = self.of(block).cloned().unwrap_or_default();
            rows.optimize();
            rows.serialize_into(&mut *out)?;
        }
        Ok(())
    }

    pub fn read(blocks: usize, mut bytes: impl Read) -> Result<Self> {
        let mut selection = Self::default();
        for block in 0..blocks {
            let rows = RoaringBitmap::deserialize_from(&mut bytes)?;
            if !rows.is_empty() {
                selection.0.insert(block, rows);
            }
        }
        Ok(selection)
    }
}

/// In JSON, each block that has rows gives its portable bitmap in base64.
impl Serialize for Selection {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut spelled = BTreeMap::new();
        for (block, rows) in &self.0 {
            let mut bytes = Vec::new();
            rows.serialize_into(&mut bytes).map_err(ser::Error::custom)?;
            spelled.insert(block, STANDARD.encode(bytes));
        }
        spelled.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Selection {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut selection = Self::default();
        for (block, spelled) in BTreeMap::<usize, String>::deserialize(deserializer)? {
            let bytes = STANDARD.decode(spelled).map_err(de::Error::custom)?;
            let rows = RoaringBitmap::deserialize_from(&bytes[..]).map_err(de::Error::custom)?;
            selection.0.extend((!rows.is_empty()).then_some((block, rows)));
        }
        Ok(selection)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_go_by_id_and_come_back_from_bytes() {
        let mut selection = Selection::default();
        selection.add(0, 0..3).unwrap();
        selection.add(2, 0..2).unwrap();
        selection.add(3, 0..70_000).unwrap();
        // Block 1 has no rows, so block 2 starts where it does.
        selection.remove(&[1, 3, 4, 5].into_iter().collect(), &[0, 3, 3, 5]);
        assert_eq!([0, 1, 2, 3].map(|block| selection.count(block)), [2, 0, 0, 69_999]);
        assert_eq!(Vec::from_iter(selection.first(3).of(3).unwrap()), [1]);
        let mut bytes = Vec::new();
        selection.write(5, &mut bytes).unwrap();
        assert!(bytes.len() < 100);
        assert_eq!(Selection::read(5, &bytes[..]).unwrap(), selection);
    }

    #[test]
    fn the_first_rows_run_across_blocks() {
        let mut selection = Selection::default();
        selection.add(1, [2, 9].into_iter()).unwrap();
        selection.add(4, [0, 5, 6].into_iter()).unwrap();
        let ends = [0, 1, 2, 3, 9].map(|count| selection.first(count).end());
        assert_eq!(ends, [0, 2, 2, 5, 5]);
        assert_eq!(Vec::from_iter(selection.first(4).of(4).unwrap()), [0, 5]);
        assert_eq!(selection.first(9), selection);
    }

    #[test]
    fn a_row_that_is_read_twice_counts_once() {
        let mut selection = Selection::default();
        selection.add(0, 5..9).unwrap();
        selection.add(0, 0..7).unwrap();
        assert_eq!(selection.len(), 9);
    }

    #[test]
    fn too_high_a_row_and_cut_bytes_are_refused() {
        let mut selection = Selection::default();
        assert!(selection.add(0, [1 << 32].into_iter()).is_err());
        selection.add(1, 0..9).unwrap();
        let mut bytes = Vec::new();
        selection.write(2, &mut bytes).unwrap();
        for len in 0..bytes.len() {
            assert!(Selection::read(2, &bytes[..len]).is_err());
        }
    }
}
