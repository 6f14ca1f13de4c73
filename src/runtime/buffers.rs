//! Reuse of large buffers, since touching fresh memory is slow.

use std::collections::VecDeque;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, Weak};

use bytes::Bytes;

use super::Pages;
use crate::error::{Error, Result};

/// Hands out buffers, and takes them back when they are dropped. Clones share the stock.
#[derive(Clone)]
pub(crate) struct Buffers(Arc<Stock>);

struct Stock {
    idle: Mutex<VecDeque<Pages>>,
    most_idle_bytes: usize,
}

/// Bytes with arbitrary content.
pub(crate) struct Buffer {
    memory: Memory,
    len: usize,
}

enum Memory {
    /// Aligned for any Arrow type.
    Small(Vec<u128>),
    Large(Option<Pages>, Weak<Stock>),
}

impl Buffers {
    /// Below this, the allocator reuses memory well.
    const LARGE: usize = 64 << 10;

    pub fn new(most_idle_bytes: usize) -> Self {
        Self(Arc::new(Stock { idle: Mutex::default(), most_idle_bytes }))
    }

    pub fn take(&self, len: usize) -> Result<Buffer> {
        if len < Self::LARGE {
            return Ok(Buffer { memory: Memory::Small(vec![0; len.div_ceil(16)]), len });
        }
        let mut idle = super::lock(&self.0.idle);
        let fitting = (0..idle.len()).filter(|&i| idle[i].len() >= len && idle[i].len() / 4 <= len);
        let reused = fitting.min_by_key(|&i| idle[i].len()).and_then(|i| idle.remove(i));
        // Fresh memory takes the place of idle memory, so the total stays at the most ever in use.
        let mut to_free = if reused.is_some() { 0 } else { len };
        let freed: Vec<Pages> = std::iter::from_fn(|| {
            idle.pop_front_if(|_| to_free > 0)
                .inspect(|pages| to_free = to_free.saturating_sub(pages.len()))
        })
        .collect();
        drop((idle, freed));
        // Some slack lets the buffer serve the next, slightly larger request.
        let pages = reused.or_else(|| Pages::try_new(len.saturating_add(len / 8)));
        let pages =
            pages.ok_or_else(|| Error::data(format!("cannot hold {len} bytes in memory")))?;
        Ok(Buffer { memory: Memory::Large(Some(pages), Arc::downgrade(&self.0)), len })
    }
}

impl Buffer {
    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    pub fn freeze(self) -> Bytes {
        Bytes::from_owner(self)
    }
}

impl Deref for Buffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &self.memory {
            Memory::Small(words) => &bytemuck::cast_slice(words)[..self.len],
            Memory::Large(pages, _) => pages.as_ref().map_or(&[], |pages| &pages[..self.len]),
        }
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        match &mut self.memory {
            Memory::Small(words) => &mut bytemuck::cast_slice_mut(words)[..self.len],
            Memory::Large(pages, _) => {
                pages.as_mut().map_or(&mut [], |pages| &mut pages[..self.len])
            }
        }
    }
}

impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // Never waits: a batch may be freed in a forked child, where the lock can stay held.
        if let Memory::Large(pages, stock) = &mut self.memory
            && let Some(stock) = stock.upgrade()
            && let Ok(mut idle) = stock.idle.try_lock()
        {
            idle.extend(pages.take_if(|pages| pages.len() <= stock.most_idle_bytes));
            while idle.iter().map(|pages| pages.len()).sum::<usize>() > stock.most_idle_bytes {
                idle.pop_front();
            }
        }
    }
}
