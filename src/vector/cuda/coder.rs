//! Coding blocks of rows. Each of a few slots has a queue, so that decoding, copies and kernels overlap.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use super::card::Memory;
use super::matrix::CardMatrix;
use super::queue::Queue;
use super::resources::Resources;
use super::search::{Found, Frame, Prepared, Terms, Words, bytes_for_row, encode};
use crate::error::Result;
use crate::runtime::Cancel;
use crate::vector::backend::{Coded, Coder};
use crate::vector::metric::Metric;
use crate::vector::model::Model;
use crate::vector::vectors::Vectors;

const SLOTS: usize = 4;
/// Enough rows to fill any card.
const MOST_ROWS: usize = 1 << 18;

pub(super) struct CudaCoder {
    slots: [Mutex<Option<Slot>>; SLOTS],
    turn: AtomicUsize,
    most_rows: usize,
    resources: Resources,
    model: Model,
    frame: Frame,
    centroids: Prepared,
    codebook: Memory,
}

struct Slot {
    queue: Queue,
    capacity: usize,
    rows: Prepared,
    found: Found,
    codes: Memory,
}

impl CudaCoder {
    pub fn new(resources: &Resources, model: &Model) -> Result<Self> {
        let card = resources.card;
        let dim = model.dimension();
        let mut queue = Queue::new(card, size_of_val(model.centroids()))?;
        let frame = resources.frame(
            &mut queue,
            &Vectors::dense(model.centroids.clone(), dim),
            model.metric,
        )?;
        let centroids = frame.room(card, model.clusters())?;
        let codebook = card.memory(size_of_val(model.codebook()))?;
        let sent = queue
            .upload(model.centroids(), &centroids.values)
            .and_then(|()| queue.upload(model.codebook(), &codebook));
        sent.and_then(|()| frame.prepare(&queue, &centroids, model.clusters(), false))
            .and(queue.wait())?;
        let most_rows = (card.free_bytes()? / 2 / SLOTS / bytes_for_row(dim)).clamp(1, MOST_ROWS);
        Ok(Self {
            slots: Default::default(),
            turn: AtomicUsize::new(0),
            most_rows,
            resources: resources.clone(),
            model: model.clone(),
            frame,
            centroids,
            codebook,
        })
    }

    /// `put` brings some of the rows to the start of the memory.
    fn code_from(
        &self,
        total: usize,
        with_residuals: bool,
        put: impl Fn(&mut Queue, std::ops::Range<usize>, &Memory) -> Result<()>,
    ) -> Result<Coded> {
        let card = self.resources.card;
        let dim = self.frame.dim;
        let spaces = self.model.subvectors();
        let capacity = total.clamp(1, self.most_rows);
        let free = self.slots.iter().find_map(|slot| slot.try_lock().ok());
        let mut slot = free.unwrap_or_else(|| {
            let turn = self.turn.fetch_add(1, Ordering::Relaxed);
            self.slots[turn % SLOTS].lock().unwrap_or_else(PoisonError::into_inner)
        });
        if slot.as_ref().is_none_or(|slot| slot.capacity < capacity) {
            *slot = None;
            let queue = Queue::new(card, 4 * capacity * dim)?;
            let rows = self.frame.room(card, capacity)?;
            *slot = Some(Slot {
                queue,
                capacity,
                rows,
                found: Found::new(card, capacity, true)?,
                codes: card.memory(capacity * spaces)?,
            });
        }
        let Slot { queue, rows, found, codes, .. } = slot.as_mut().expect("it was just made");
        let mut coded = Coded::default();
        let mut residuals = Vec::new();
        for first in (0..total).step_by(capacity) {
            self.resources.cancel.check()?;
            Cancel::check_watched()?;
            let count = capacity.min(total - first);
            put(queue, first..first + count, &rows.values)?;
            self.frame.prepare(queue, rows, count, self.model.metric == Metric::Cosine)?;
            self.frame.search(queue, rows, count, &self.centroids, found)?;
            if !self.frame.is_dot && (spaces > 0 || with_residuals) {
                self.frame.subtract(queue, rows, count, &self.centroids, found)?;
            }
            if spaces > 0 {
                encode(queue, &rows.values, count, spaces, &self.codebook, Words::Codes(codes))?;
            }
            let terms = queue.downloaded::<Terms>(&rows.terms, count)?;
            let labels = queue.downloaded::<u32>(&found.labels, count)?;
            let costs = queue.downloaded::<f64>(&found.costs, count)?;
            let codes = queue.downloaded::<u8>(codes, count * spaces)?;
            let kept = (0..count).filter(|&row| terms[row].is_valid != 0);
            for row in kept.clone() {
                coded.kept.push(first + row);
                coded.partitions.push(labels[row]);
                coded
                    .distances
                    .push(if self.frame.is_dot { -costs[row] } else { costs[row] } as f32);
                coded.codes.extend_from_slice(&codes[row * spaces..][..spaces]);
            }
            if with_residuals {
                residuals.push(
                    Vectors::dense(queue.downloaded(&rows.values, count * dim)?.into(), dim)
                        .pick(kept),
                );
            }
        }
        Ok(Coded { residuals: with_residuals.then(|| Vectors::joined(residuals, dim)), ..coded })
    }
}

impl Coder for CudaCoder {
    fn code(&self, rows: Vectors, with_residuals: bool) -> Result<Coded> {
        self.code_from(rows.len(), with_residuals, |queue, own, to| {
            queue.upload_pieces(own.map(|row| rows.row(row)), to)
        })
    }

    fn code_in_place(
        &self,
        origin: &dyn std::any::Any,
        row_ids: &[u64],
        with_residuals: bool,
    ) -> Result<Coded> {
        let matrix =
            origin.downcast_ref::<CardMatrix>().expect("the back end said that it reaches it");
        self.code_from(row_ids.len(), with_residuals, |queue, own, to| {
            matrix.gather(queue, &row_ids[own], to)
        })
    }
}
