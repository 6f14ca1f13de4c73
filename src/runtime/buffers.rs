//! Reuse of large buffers, since touching fresh memory is slow.

use std::collections::VecDeque;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, Weak};

use bytes::Bytes;

use super::fork::lock;
use super::pages::Pages;
use crate::error::{Error, Result};

/// Hands out buffers, and takes them back when they are dropped. Clones share the stock.
#[derive(Clone)]
pub(crate) struct Buffers(Arc<Stock>);

struct Stock {
    idle: Mutex<VecDeque<Pages>>,
    /// Idle and in use.
    total: AtomicUsize,
    /// Above this total, nothing is kept idle.
    most_bytes: usize,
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

    pub fn new(most_bytes: usize) -> Self {
        Self(Arc::new(Stock { idle: Mutex::default(), total: AtomicUsize::new(0), most_bytes }))
    }

    pub fn take(&self, len: usize) -> Result<Buffer> {
        if len < Self::LARGE {
            return Ok(Buffer { memory: Memory::Small(vec![0; len.div_ceil(16)]), len });
        }
        let pages = self.0.reuse(len).or_else(|| self.0.fresh(len));
        let pages = pages.ok_or_else(|| no_room(len))?;
        Ok(Buffer { memory: Memory::Large(Some(pages), Arc::downgrade(&self.0)), len })
    }

    /// Makes one of this stock's buffers `len` long, and keeps its content. On Linux, a large one is not copied.
    pub fn grow(&self, buffer: &mut Buffer, len: usize) -> Result<()> {
        match &mut buffer.memory {
            Memory::Large(Some(pages), _) if pages.len() >= len => {}
            Memory::Large(place @ Some(_), _) if cfg!(target_os = "linux") => {
                let before = place.as_ref().map_or(0, |pages| pages.len());
                // Pages cost nothing until they are touched.
                let after = len + len / 4;
                *place = place.take().and_then(|pages| pages.resized(after));
                if place.is_none() {
                    self.0.total.fetch_sub(before, Ordering::Relaxed);
                    return Err(no_room(len));
                }
                self.0.total.fetch_add(after - before, Ordering::Relaxed);
            }
            _ => {
                let mut larger = self.take(2 * len)?;
                let kept = buffer.len.min(len);
                larger[..kept].copy_from_slice(&buffer[..kept]);
                *buffer = larger;
            }
        }
        buffer.len = len;
        Ok(())
    }
}

fn no_room(len: usize) -> Error {
    Error::data(format!("cannot hold {len} bytes in memory"))
}

impl Stock {
    fn reuse(&self, len: usize) -> Option<Pages> {
        let mut idle = lock(&self.idle);
        let fitting = (0..idle.len()).filter(|&i| idle[i].len() >= len && idle[i].len() / 2 <= len);
        fitting.min_by_key(|&i| idle[i].len()).and_then(|i| idle.remove(i))
    }

    /// Resizes the nearest idle buffer if there is one, which spares touching the pages that it keeps.
    fn fresh(&self, len: usize) -> Option<Pages> {
        // Some slack lets the buffer serve the next, slightly larger request.
        let len = len.saturating_add(len / 8);
        let mut idle = lock(&self.idle);
        let near =
            (0..idle.len()).filter(|&i| (len / 4..len.saturating_mul(4)).contains(&idle[i].len()));
        let nearest =
            near.min_by_key(|&i| idle[i].len().abs_diff(len)).and_then(|i| idle.remove(i));
        let added = len.wrapping_sub(nearest.as_ref().map_or(0, |pages| pages.len()));
        self.total.fetch_add(added, Ordering::Relaxed);
        let surplus = self.surplus(&mut idle);
        // Unmapping is slow, so the lock goes first.
        drop(idle);
        drop(surplus);
        nearest.map_or_else(|| Pages::try_new(len), |pages| pages.resized(len))
    }

    /// Idle memory gives way to memory in use, so the peak does not creep up over a long job.
    fn surplus(&self, idle: &mut VecDeque<Pages>) -> Vec<Pages> {
        let mut surplus = Vec::new();
        while self.total.load(Ordering::Relaxed) > self.most_bytes {
            let Some(pages) = idle.pop_front() else { break };
            self.total.fetch_sub(pages.len(), Ordering::Relaxed);
            surplus.push(pages);
        }
        surplus
    }

    fn take_back(&self, pages: Pages) {
        let Some(mut idle) = self.lock_soon() else {
            self.total.fetch_sub(pages.len(), Ordering::Relaxed);
            return;
        };
        idle.push_back(pages);
        let surplus = self.surplus(&mut idle);
        drop(idle);
        drop(surplus);
    }

    /// Waits only briefly: a batch may be freed in a forked child, where the lock can stay held.
    fn lock_soon(&self) -> Option<MutexGuard<'_, VecDeque<Pages>>> {
        for _ in 0..100 {
            if let Ok(idle) = self.idle.try_lock() {
                return Some(idle);
            }
            std::thread::yield_now();
        }
        None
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

impl Default for Buffer {
    fn default() -> Self {
        Self { memory: Memory::Small(Vec::new()), len: 0 }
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
        if let Memory::Large(pages, stock) = &mut self.memory
            && let Some(pages) = pages.take()
            && let Some(stock) = stock.upgrade()
        {
            stock.take_back(pages);
        }
    }
}
