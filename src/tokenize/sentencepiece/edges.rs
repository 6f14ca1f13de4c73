//! A fixed hash table from two numbers to two numbers, for a trie's edges.

use bytemuck::{Pod, Zeroable};

use crate::runtime::Pages;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Entry {
    /// Inverted, so that zero is an empty entry.
    key: u64,
    value: [u32; 2],
}

pub(super) struct Edges {
    entries: Pages,
    /// A bit for each sixteenth of an entry. Most lookups fail, and this tells so from L2.
    present: Vec<u16>,
    shift: u32,
}

impl Edges {
    /// A table for at most `count` pairs.
    pub fn new(count: usize) -> Self {
        let size = (count * 3 / 2 + 2).next_power_of_two();
        let entries = Pages::new(size * size_of::<Entry>());
        Self { entries, present: vec![0; size], shift: 60 - size.ilog2() }
    }

    /// The key, its first place, and its bit in `present`.
    #[inline(always)]
    fn locate(&self, left: u32, right: u32) -> (u64, usize, u16) {
        let key = !(u64::from(left) << 32 | u64::from(right));
        let hash = (key ^ key >> 29).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> self.shift;
        (key, (hash >> 4) as usize, 1 << (hash & 15))
    }

    /// The entry with this key, or the empty one where it belongs.
    #[inline(always)]
    fn probe(&self, key: u64, mut at: usize) -> (usize, Entry) {
        let entries: &[Entry] = bytemuck::cast_slice(&self.entries);
        while entries[at].key != key && entries[at].key != 0 {
            at = (at + 1) & (entries.len() - 1);
        }
        (at, entries[at])
    }

    #[inline(always)]
    pub fn get(&self, left: u32, right: u32) -> Option<[u32; 2]> {
        let (key, first, bit) = self.locate(left, right);
        if self.present[first] & bit == 0 {
            return None;
        }
        let (_, entry) = self.probe(key, first);
        (entry.key == key).then_some(entry.value)
    }

    pub fn set(&mut self, left: u32, right: u32, value: [u32; 2]) {
        let (key, first, bit) = self.locate(left, right);
        self.present[first] |= bit;
        let (at, _) = self.probe(key, first);
        bytemuck::cast_slice_mut(&mut self.entries)[at] = Entry { key, value };
    }
}
