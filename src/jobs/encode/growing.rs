//! One split's documents while a batch is being encoded, and what fills them.

use std::collections::BTreeMap;

use arrow_array::RecordBatch;

use super::documents::{BATCH_BYTES, Documents, Entry};
use crate::chat::Masked;
use crate::error::Result;
use crate::runtime::{Buffers, Cancel};
use crate::tokenize::{Delimiters, Id};

/// More room is not worth keeping for the rare document that needs it.
const MOST_KEPT_IDS: usize = 4 * BATCH_BYTES;

/// Makes documents of one kind of rows, on one thread.
pub(super) trait Maker<T>: Send {
    fn start<'a>(&'a mut self, batch: &RecordBatch, cancel: &'a Cancel) -> Result<AddRow<'a, T>>;
}

/// Adds the documents of one of the batch's rows.
pub(super) type AddRow<'a, T> = Box<dyn FnMut(Row, &mut Growing<T>) -> Result<()> + 'a>;

#[derive(Clone, Copy)]
pub(super) struct Row {
    /// In the batch.
    pub place: usize,
    /// Known only if the input needs row ids.
    pub id: u64,
    /// At least 1.
    pub copies: u32,
}

/// What the report counts besides the tally.
#[derive(Clone, Copy)]
pub(crate) enum Count {
    SpecialToken,
    Incomplete,
    Fim,
    Omitted,
    Repeated,
}

impl Count {
    const NAMES: [&str; 5] = [
        "special_token_documents",
        "incomplete_documents",
        "fim_documents",
        "omitted_documents",
        "repeated_documents",
    ];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }
}

pub(super) struct Growing<T> {
    pub documents: Documents,
    /// The place in the batch of the row that is being added.
    pub row: u32,
    tokens: Masked<T>,
    counts: [u64; Count::NAMES.len()],
    delimiters: Delimiters,
}

impl<T: Id> Growing<T> {
    pub fn new(delimiters: Delimiters) -> Self {
        let tokens = Masked { ids: Vec::new(), mask: Vec::new() };
        let documents = Documents::default();
        Self { documents, row: 0, tokens, counts: Default::default(), delimiters }
    }

    pub fn count(&mut self, what: Count, documents: u32) {
        self.counts[what as usize] += u64::from(documents);
    }

    /// Adds one document between the delimiters, or nothing if `fill` fails or gives no ids.
    ///
    /// `fill` appends ids, and makes the mask as long as they are or leaves it empty. It returns the
    /// bytes of their text.
    pub fn add(
        &mut self,
        copies: u32,
        fill: impl FnOnce(&mut Masked<T>) -> Result<usize>,
    ) -> Result<()> {
        let tokens = &mut self.tokens;
        let start = tokens.ids.len();
        tokens.ids.extend(self.delimiters.bos.map(T::narrow));
        let own_start = tokens.ids.len();
        let filled = fill(tokens);
        if filled.is_err() || tokens.ids.len() == own_start {
            tokens.ids.truncate(start);
            tokens.mask.truncate(start);
            self.documents.tally.empty_documents += u64::from(filled.is_ok());
            return filled.map(drop);
        }
        let text_bytes = filled?;
        if let Some(eos) = self.delimiters.eos {
            tokens.ids.push(T::narrow(eos));
            tokens.mask.extend(tokens.mask.last().copied());
        }
        self.documents.entries.push(Entry { end: tokens.ids.len(), copies, row: self.row });
        for _ in 0..copies {
            self.documents.tally.add_document(tokens.ids.len() - start, text_bytes);
        }
        Ok(())
    }

    /// Hands over all that was added, and is empty again.
    pub fn take(&mut self, with_mask: bool, buffers: &Buffers) -> Result<Documents> {
        let mut documents = std::mem::take(&mut self.documents);
        let counts = Count::NAMES.into_iter().zip(std::mem::take(&mut self.counts));
        let counts = counts.filter(|(_, count)| *count > 0);
        documents.counts = BTreeMap::from_iter(counts.map(|(name, count)| (name.into(), count)));
        let mask = std::mem::take(&mut self.tokens.mask);
        if with_mask {
            documents.mask = mask;
            documents.mask.shrink_to_fit();
        }
        let ids = &mut self.tokens.ids;
        let mut fitted = buffers.take(size_of_val(&ids[..]))?;
        // From the end and in pieces, so that a huge document's ids are never held twice.
        while !ids.is_empty() {
            let start = ids.len().saturating_sub(MOST_KEPT_IDS);
            let piece: &[u8] = bytemuck::cast_slice(&ids[start..]);
            fitted[start * size_of::<T>()..][..piece.len()].copy_from_slice(piece);
            ids.truncate(start);
            ids.shrink_to(MOST_KEPT_IDS);
        }
        documents.ids = fitted.into();
        Ok(documents)
    }
}
