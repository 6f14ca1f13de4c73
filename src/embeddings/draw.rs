//! Uniform samples: the rows that come first in a seeded permutation of the row ids.

use std::ops::Range;

use crate::dataset::{Columns, Dataset, Reading, Rows};
use crate::error::Result;
use crate::runtime::random::{Permutation, hash};
use crate::runtime::{Context, Ordered};

/// Where fewer rows than one in so many are wanted, they are fetched by id.
const SPARSE: u64 = 32;
const READ_BYTES: usize = 1 << 20;

#[derive(Clone, Copy)]
pub(crate) struct Draw {
    permutation: Permutation,
    /// The number of row ids.
    pub total: u64,
}

impl Draw {
    pub fn new(dataset: &Dataset, context: &Context) -> Result<Self> {
        dataset.keep_for_rereading(context)?;
        let total = dataset.row_id_count(context)?;
        Ok(Self { permutation: Permutation::new(total, hash(context.seed, 0)), total })
    }

    /// Gives `work` each batch, with those of its rows that stand at these places.
    pub fn read<T: Send + 'static>(
        self,
        dataset: &Dataset,
        reading: Reading,
        places: Range<u64>,
        context: &Context,
        work: impl Fn(Rows, Vec<usize>) -> Result<T> + Clone + Send + Sync + 'static,
    ) -> Result<Ordered<T>> {
        let count = places.end - places.start;
        let wanted = (count < self.total / SPARSE)
            .then(|| places.clone().map(|place| self.permutation.apply(place)).collect());
        let work = move |rows: Rows| {
            let is_chosen = |row: &usize| {
                count == self.total || places.contains(&self.permutation.invert(rows.row_id(*row)))
            };
            let chosen = (0..rows.batch.num_rows()).filter(is_chosen).collect();
            work(rows, chosen)
        };
        dataset.read_at_least(reading, wanted, context, move || work.clone())
    }

    /// The end of the places from `start` on that hold `wanted` rows which pass the filter and `usable`.
    pub fn end_for(
        self,
        dataset: &Dataset,
        columns: &Columns,
        (mut start, mut wanted): (u64, u64),
        context: &Context,
        usable: impl Fn(&Rows, Vec<usize>) -> Result<Vec<usize>> + Clone + Send + Sync + 'static,
    ) -> Result<u64> {
        let places_of = move |rows: Rows, chosen| {
            Ok(Vec::from_iter(
                usable(&rows, chosen)?
                    .into_iter()
                    .map(|row| self.permutation.invert(rows.row_id(row))),
            ))
        };
        let mut span = wanted.saturating_mul(2).max(1024);
        while start < self.total {
            let end = self.total.min(start.saturating_add(span));
            let mut found = Vec::new();
            for places in self.read(
                dataset,
                whole(dataset, columns, context)?,
                start..end,
                context,
                places_of.clone(),
            )? {
                found.extend(places?);
            }
            if found.len() as u64 >= wanted {
                return Ok(*found.select_nth_unstable(wanted as usize - 1).1 + 1);
            }
            start = end;
            wanted -= found.len() as u64;
            span = span.saturating_mul(8);
        }
        Ok(self.total)
    }
}

pub(crate) fn whole(dataset: &Dataset, columns: &Columns, context: &Context) -> Result<Reading> {
    Ok(Reading {
        blocks: dataset.blocks_of(None, context)?,
        columns: columns.clone(),
        batch_bytes: READ_BYTES,
        row_ids: true,
    })
}
