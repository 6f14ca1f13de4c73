//! Large zeroed buffers straight from the kernel, on huge pages where it has them.
//!
//! The allocator would fault these in 4 KiB at a time, which costs more than filling them.

use std::alloc::{Layout, handle_alloc_error};
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

const HUGE_PAGE: usize = 2 << 20;

/// Zeroed bytes, aligned to a page.
pub(crate) struct Pages {
    start: NonNull<u8>,
    len: usize,
}

// SAFETY: `Pages` owns its mapping as a `Box<[u8]>` owns its allocation.
unsafe impl Send for Pages {}
// SAFETY: shared access only reads.
unsafe impl Sync for Pages {}

impl Pages {
    pub fn new(len: usize) -> Self {
        Self::try_new(len).unwrap_or_else(|| {
            handle_alloc_error(Layout::array::<u8>(len).unwrap_or(Layout::new::<u8>()))
        })
    }

    /// For sizes that a file claims, which may be absurd.
    pub fn try_new(len: usize) -> Option<Self> {
        let protection = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        let mapped = Self::mapped_len(len)?;
        // SAFETY: a new anonymous mapping touches no existing memory.
        let start = unsafe { libc::mmap(std::ptr::null_mut(), mapped, protection, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            return None;
        }
        #[cfg(target_os = "linux")]
        // SAFETY: the range is the mapping just made. The advice may fail without harm.
        unsafe {
            libc::madvise(start, mapped, libc::MADV_HUGEPAGE);
        }
        Some(Self { start: NonNull::new(start.cast())?, len })
    }

    /// Keeps the pages that both sizes cover. The content is then arbitrary.
    #[cfg(target_os = "linux")]
    pub fn resized(mut self, len: usize) -> Option<Self> {
        let old = Self::mapped_len(self.len)?;
        let new = Self::mapped_len(len)?;
        // SAFETY: this is the mapping that `try_new` made, and nothing borrows it. On failure it stays as it is.
        let start =
            unsafe { libc::mremap(self.start.as_ptr().cast(), old, new, libc::MREMAP_MAYMOVE) };
        self.start = NonNull::new(start.cast()).filter(|_| start != libc::MAP_FAILED)?;
        self.len = len;
        Some(self)
    }

    #[cfg(not(target_os = "linux"))]
    pub fn resized(self, len: usize) -> Option<Self> {
        Self::try_new(len)
    }

    /// The kernel aligns a mapping to huge pages only if its length is a multiple of them.
    fn mapped_len(len: usize) -> Option<usize> {
        if len < HUGE_PAGE { Some(len.max(1)) } else { len.checked_next_multiple_of(HUGE_PAGE) }
    }
}

impl Deref for Pages {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the mapping holds `len` initialised bytes for as long as `self` lives.
        unsafe { std::slice::from_raw_parts(self.start.as_ptr(), self.len) }
    }
}

impl DerefMut for Pages {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as in `deref`, and `&mut self` makes the access exclusive.
        unsafe { std::slice::from_raw_parts_mut(self.start.as_ptr(), self.len) }
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        let mapped = Self::mapped_len(self.len).unwrap_or(self.len);
        // SAFETY: this is the mapping that `try_new` made, and nothing borrows it any more.
        unsafe { libc::munmap(self.start.as_ptr().cast(), mapped) };
    }
}
