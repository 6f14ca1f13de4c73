//! What the first pass finds: each row's nearest earlier row, and a tally of the scores.

use serde_json::{Value, json};

use crate::error::Result;
use crate::runtime::Context;
use crate::storage::{Sorted, Sorter};

/// The thresholds of the tally are the hundredths from here up to 1.
const LOWEST: usize = 50;

/// Rows go by their positions.
#[derive(Clone, Copy)]
pub(super) struct Match {
    pub row: u64,
    pub nearest: u64,
    pub score: f32,
}

pub(super) struct Matches {
    /// Those that the second pass needs.
    sorter: Sorter,
    keeps_all: bool,
    pub tally: Tally,
}

#[derive(Clone)]
pub(super) struct Tally {
    pub threshold: f64,
    pub rows: u64,
    pub invalid_rows: u64,
    pub duplicates: u64,
    /// For each threshold, the scores above it and not above the next, with the first row that has one.
    bands: [(u64, Option<Match>); 101 - LOWEST],
}

impl Matches {
    pub fn new(threshold: f64, keeps_all: bool, context: &Context) -> Self {
        let tally =
            Tally { threshold, rows: 0, invalid_rows: 0, duplicates: 0, bands: [(0, None); _] };
        Self { sorter: Sorter::within(context.memory / 8, context), keeps_all, tally }
    }

    pub fn add(&mut self, found: Match) -> Result<()> {
        let (tally, score) = (&mut self.tally, f64::from(found.score));
        // The product of an f32 and 100 is exact in f64.
        if let Some(band) = ((score * 100.0).ceil() as usize).checked_sub(LOWEST + 1) {
            let (count, first) = &mut tally.bands[band];
            (*count, *first) =
                (*count + 1, first.filter(|first| first.row < found.row).or(Some(found)));
        }
        tally.duplicates += u64::from(score > tally.threshold);
        match self.keeps_all || score > tally.threshold {
            true => self.sorter.push(found.row, found.nearest, &found.score.to_le_bytes()),
            false => Ok(()),
        }
    }

    pub fn finish(self) -> Result<(InOrder, Tally)> {
        Ok((InOrder(self.sorter.sorted()?), self.tally))
    }
}

pub(super) struct InOrder(Sorted);

impl InOrder {
    /// Every row must be asked for, in order.
    pub fn of(&mut self, row: u64) -> Result<Option<Match>> {
        let entry = if self.0.next_key() == Some(row) { self.0.next()? } else { None };
        Ok(entry.map(|own| Match {
            row,
            nearest: own.value,
            score: bytemuck::pod_read_unaligned(own.bytes),
        }))
    }
}

impl Tally {
    /// Each threshold, and the rows that would stay.
    pub fn kept(&self) -> impl Iterator<Item = (f64, u64)> {
        (0..self.bands.len()).map(|band| {
            let removed: u64 = self.bands[band..].iter().map(|(count, _)| count).sum();
            ((LOWEST + band) as f64 / 100.0, self.rows - removed)
        })
    }

    pub fn kept_for_report(&self) -> Value {
        self.kept()
            .map(|(threshold, rows)| json!({ "threshold": threshold, "rows": rows }))
            .collect()
    }

    /// One for each of the highest bands, the highest first.
    pub fn examples(&self) -> Vec<Match> {
        self.bands.iter().rev().filter_map(|(_, first)| *first).take(20).collect()
    }
}
