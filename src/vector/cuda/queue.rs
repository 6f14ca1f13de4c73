//! Work for a card, in order. Copies pass through two pinned buffers, so that one is filled while the other moves.

use std::ffi::c_void;

use bytemuck::Pod;
use cust::stream::{Stream, StreamFlags};
use cust::sys;

use super::card::{Card, Memory, Pinned, TENSOR_SHARED_BYTES};
use super::driver::{check, failed};
use crate::error::Result;

pub(super) const THREADS: usize = 256;
const MOST_PINNED_BYTES: usize = 8 << 20;

/// Declare it before the memory that it works on, so that it is waited for before that is freed.
pub(crate) struct Queue {
    pub card: &'static Card,
    stream: Option<Stream>,
    pinned: [Pinned; 2],
}

impl Queue {
    /// `bytes` is about the most that one copy moves.
    pub fn new(card: &'static Card, bytes: usize) -> Result<Self> {
        let _current = card.enter()?;
        let bytes = (bytes / 2).next_multiple_of(4096).clamp(4096, MOST_PINNED_BYTES);
        let pinned = [card.pinned(bytes)?, card.pinned(bytes)?];
        Ok(Self {
            card,
            stream: Some(Stream::new(StreamFlags::DEFAULT, None).map_err(failed)?),
            pinned,
        })
    }

    fn stream(&self) -> &Stream {
        self.stream.as_ref().expect("it lives until the queue is dropped")
    }

    pub fn wait(&self) -> Result<()> {
        let _current = self.card.enter()?;
        self.stream().synchronize().map_err(failed)
    }

    /// Runs a kernel on `blocks` blocks. Each argument stands in the low bytes of its number.
    ///
    /// # Safety
    /// The arguments are the kernel's, and the memory that they name is as large as the kernel takes it to be.
    pub unsafe fn launch(&self, kernel: &str, blocks: usize, arguments: &[u64]) -> Result<()> {
        let _current = self.card.enter()?;
        let (module, shared) = match self.card.tensor.as_ref().filter(|_| kernel == "search_tensor")
        {
            Some(tensor) => (tensor, TENSOR_SHARED_BYTES),
            None => (&self.card.plain, 0),
        };
        let pointers: Vec<*mut c_void> = arguments
            .iter()
            .map(|argument| std::ptr::from_ref(argument).cast_mut().cast())
            .collect();
        let function = module.get_function(kernel).map_err(failed)?;
        let blocks = u32::try_from(blocks).unwrap_or(u32::MAX);
        // SAFETY: the caller vouches for the arguments.
        unsafe { self.stream().launch(&function, blocks, THREADS as u32, shared, &pointers) }
            .map_err(failed)
    }

    pub fn clear(&self, memory: &Memory) -> Result<()> {
        let _current = self.card.enter()?;
        // SAFETY: the range is the allocation.
        check(unsafe {
            sys::cuMemsetD8Async(memory.address, 0, memory.bytes, self.stream().as_inner())
        })
    }

    pub fn upload<T: Pod>(&mut self, values: &[T], to: &Memory) -> Result<()> {
        self.upload_pieces([values], to)
    }

    /// One after another, from the start of `to`.
    pub fn upload_pieces<'a, T: Pod>(
        &mut self,
        pieces: impl IntoIterator<Item = &'a [T]>,
        to: &Memory,
    ) -> Result<()> {
        let _current = self.card.enter()?;
        let mut sent = 0;
        let mut filled = 0;
        for mut rest in pieces.into_iter().map(bytemuck::cast_slice::<T, u8>) {
            while !rest.is_empty() {
                let (own, later) = rest.split_at(rest.len().min(self.pinned[0].bytes - filled));
                // SAFETY: it fits in the first buffer, which no copy is using.
                unsafe {
                    std::ptr::copy_nonoverlapping(
                        own.as_ptr(),
                        (self.pinned[0].start + filled) as *mut u8,
                        own.len(),
                    )
                };
                rest = later;
                filled += own.len();
                if filled == self.pinned[0].bytes {
                    sent += self.send(std::mem::take(&mut filled), to, sent)?;
                }
            }
        }
        self.send(filled, to, sent).map(drop)
    }

    /// Starts the first buffer on its way, and makes the other the first once it has arrived.
    fn send(&mut self, bytes: usize, to: &Memory, offset: usize) -> Result<usize> {
        assert!(offset + bytes <= to.bytes);
        self.wait()?;
        self.pinned.swap(0, 1);
        // SAFETY: both ranges lie in their allocations.
        check(unsafe {
            sys::cuMemcpyHtoDAsync_v2(
                to.address + offset as u64,
                self.pinned[1].start as *const c_void,
                bytes,
                self.stream().as_inner(),
            )
        })
        .map(|()| bytes)
    }

    /// Fills `out` from the start of `from`, after all earlier work.
    pub fn download<T: Pod>(&mut self, from: &Memory, out: &mut [T]) -> Result<()> {
        let _current = self.card.enter()?;
        let step = self.pinned[0].bytes;
        assert!(size_of_val(out) <= from.bytes);
        let mut arrived: &mut [u8] = &mut [];
        let pieces = bytemuck::cast_slice_mut(out).chunks_mut(step).chain([&mut [][..]]);
        for (piece, address) in pieces.zip((from.address..).step_by(step)) {
            // SAFETY: the ranges lie in their allocations. The first buffer is free, and the second holds the piece before.
            unsafe {
                if !piece.is_empty() {
                    check(sys::cuMemcpyDtoHAsync_v2(
                        self.pinned[0].start as *mut c_void,
                        address,
                        piece.len(),
                        self.stream().as_inner(),
                    ))?;
                }
                std::ptr::copy_nonoverlapping(
                    self.pinned[1].start as *const u8,
                    arrived.as_mut_ptr(),
                    arrived.len(),
                );
            }
            self.wait()?;
            self.pinned.swap(0, 1);
            arrived = piece;
        }
        Ok(())
    }

    pub fn downloaded<T: Pod>(&mut self, from: &Memory, count: usize) -> Result<Vec<T>> {
        let mut all = vec![T::zeroed(); count];
        self.download(from, &mut all).map(|()| all)
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        match (self.wait(), self.card.enter()) {
            (_, Ok(_current)) => self.stream = None,
            _ => std::mem::forget(self.stream.take()),
        }
    }
}
