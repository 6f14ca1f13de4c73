//! The lines of a word cache, as the hot loop reads them.

use bytemuck::{Pod, Zeroable};

use super::key::Key;
use crate::tokenize::model::Id;

/// Ids, with their number in the last byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub(super) struct Value(pub [u32; 4]);

impl Value {
    /// `None` if they are too many.
    pub fn of_ids<T: Id>(ids: &[T]) -> Option<Self> {
        (size_of_val(ids) < size_of::<Self>()).then(|| {
            let mut value = [0; 4];
            bytemuck::cast_slice_mut(&mut value)[..ids.len()].copy_from_slice(ids);
            value[3] |= (ids.len() as u32) << 24;
            Self(value)
        })
    }

    #[inline(always)]
    pub fn count(&self) -> usize {
        (self.0[3] >> 24) as usize
    }

    #[inline(always)]
    pub fn ids<T: Id>(&self) -> &[T] {
        let ids = bytemuck::cast_slice(&self.0);
        &ids[..self.count().min(ids.len())]
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Slot {
    pub key: Key,
    /// If the key is spilled, this holds instead: the value's place in the arena, its length,
    /// whether it is plain ids, and the place of a long word's text.
    pub value: Value,
}

/// The newer word of the two comes first.
pub(super) type Line = [Slot; 2];

#[derive(Clone, Copy)]
pub(super) struct Table<'a>(&'a [Line]);

impl<'a> Table<'a> {
    /// So that an offset has 32 bits.
    pub const MOST_BYTES: usize = 1 << 31;

    /// The lines are a power of two.
    #[inline(always)]
    pub fn new(bytes: &'a [u8]) -> Self {
        assert!(bytes.len() > size_of::<Line>() && bytes.len().is_power_of_two());
        Self(bytemuck::cast_slice(bytes))
    }

    pub fn lines(self) -> &'a [Line] {
        self.0
    }

    /// What leaves of a hash the number of its line.
    #[inline(always)]
    pub fn shift(self) -> u32 {
        u64::BITS - self.0.len().trailing_zeros()
    }

    #[inline(always)]
    pub fn index(self, key: Key) -> usize {
        (key.hash() >> self.shift()) as usize
    }

    #[inline(always)]
    pub fn offset(self, key: Key) -> u32 {
        (self.index(key) * size_of::<Line>()) as u32
    }

    #[inline(always)]
    pub fn line_at(self, offset: u32) -> &'a Line {
        let offset = offset as usize & (size_of_val(self.0) - size_of::<Line>());
        // SAFETY: the length is a power of two, so the masked offset is that of a line.
        unsafe { &*self.0.as_ptr().byte_add(offset) }
    }
}
