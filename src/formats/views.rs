//! A column of strings that point into the text they were cut from, so that few are copied.

use std::borrow::Cow;

use arrow_array::StringViewArray;
use arrow_array::builder::make_view;
use arrow_buffer::{Buffer, NullBufferBuilder};
use bytes::Bytes;

/// A rewritten string of this length keeps its own memory.
const LONG: usize = 64 << 10;
/// Up to this length, a string is in its view.
const LONGEST_INLINE: usize = 12;
const SOURCE: u32 = 0;
const REWRITTEN: u32 = 1;

pub(super) struct Views {
    source: Bytes,
    /// Of the source.
    used_bytes: usize,
    /// The short strings that are not in the source as they stand.
    rewritten: Vec<u8>,
    long: Vec<Buffer>,
    views: Vec<u128>,
    nulls: NullBufferBuilder,
}

impl Views {
    /// `source` is shorter than 2 GiB.
    pub fn new(source: &Bytes, rows: usize) -> Self {
        Self {
            source: source.clone(),
            used_bytes: 0,
            rewritten: Vec::new(),
            long: Vec::new(),
            views: Vec::with_capacity(rows),
            nulls: NullBufferBuilder::new(rows),
        }
    }

    #[inline]
    pub fn push(&mut self, text: Cow<str>) {
        let bytes = text.as_bytes();
        let offset = bytes.as_ptr().addr().wrapping_sub(self.source.as_ptr().addr());
        self.nulls.append_non_null();
        if offset < self.source.len() && bytes.len() <= self.source.len() - offset {
            self.views.push(make_view(bytes, SOURCE, offset as u32));
            if bytes.len() > LONGEST_INLINE {
                self.used_bytes += bytes.len();
            }
        } else if bytes.len() < LONG {
            self.views.push(make_view(bytes, REWRITTEN, self.rewritten.len() as u32));
            self.rewritten.extend_from_slice(bytes);
        } else {
            self.views.push(make_view(bytes, REWRITTEN + 1 + self.long.len() as u32, 0));
            self.long.push(text.into_owned().into_bytes().into());
        }
    }

    pub fn push_null(&mut self) {
        self.nulls.append_null();
        self.views.push(0);
    }

    pub fn finish(mut self) -> StringViewArray {
        let is_sparse = (1..self.source.len() / 4).contains(&self.used_bytes);
        let source = if self.used_bytes > 0 { self.source } else { Bytes::new() };
        let mut buffers = vec![Buffer::from(source), self.rewritten.into()];
        buffers.append(&mut self.long);
        // SAFETY: each view was made from a `str`, and names the buffer and the place that hold it.
        let texts = unsafe {
            StringViewArray::new_unchecked(self.views.into(), buffers.into(), self.nulls.finish())
        };
        // A narrow column must not keep the whole text in memory.
        if is_sparse { texts.gc() } else { texts }
    }
}
