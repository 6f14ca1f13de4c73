//! How many rows, and how much text, each step of a chain let through.

use std::collections::{BTreeMap, HashMap};
use std::sync::Mutex;

use arrow_array::RecordBatch;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::runtime::lock;
use crate::schema::TEXT_NAMES;
use crate::schema::Texts;

/// The rows that passed one point of a chain.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(in crate::dataset) struct Flow {
    pub rows: u64,
    /// Unknown where no reading had the text at that point.
    pub text_bytes: Option<u64>,
    /// What the step before it dropped, by reason.
    pub removed: BTreeMap<String, u64>,
}

impl Flow {
    /// The start of a sum.
    pub fn empty() -> Self {
        Self { text_bytes: Some(0), ..Self::default() }
    }

    pub fn of(batch: &RecordBatch, dropped: &[(usize, &str)]) -> Self {
        let mut reasons = BTreeMap::<&str, u64>::new();
        for (_, reason) in dropped {
            *reasons.entry(reason).or_default() += 1;
        }
        Self {
            rows: batch.num_rows() as u64,
            text_bytes: text_bytes(batch),
            removed: reasons.into_iter().map(|(reason, rows)| (reason.into(), rows)).collect(),
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.rows += other.rows;
        self.text_bytes = self.text_bytes.zip(other.text_bytes).map(|(ours, theirs)| ours + theirs);
        for (reason, rows) in &other.removed {
            *self.removed.entry(reason.clone()).or_default() += rows;
        }
    }

    /// Those that passed, and those that were dropped.
    fn rows_seen(&self) -> u64 {
        self.rows + self.removed.values().sum::<u64>()
    }

    fn completeness(&self) -> (u64, bool) {
        (self.rows_seen(), self.text_bytes.is_some())
    }
}

fn text_bytes(batch: &RecordBatch) -> Option<u64> {
    let column = TEXT_NAMES.iter().find_map(|name| batch.column_by_name(name))?;
    if !column.data_type().is_string() {
        return None;
    }
    let texts = Texts::new(column).ok()?;
    Some((0..batch.num_rows()).map(|row| texts.get(row).map_or(0, str::len) as u64).sum())
}

/// The flow of each block at one point. A job may read a block many times, and some of its rows
/// only, so the fullest reading counts.
#[derive(Default)]
pub(in crate::dataset) struct Ledger(Mutex<HashMap<usize, Flow>>);

impl Ledger {
    pub fn offer(&self, block: usize, flow: &Flow) {
        let mut blocks = lock(&self.0);
        let known = blocks.entry(block).or_default();
        if flow.completeness() > known.completeness() {
            *known = flow.clone();
        }
    }

    pub fn by_block(&self) -> BTreeMap<usize, Flow> {
        lock(&self.0).iter().map(|(&block, flow)| (block, flow.clone())).collect()
    }

    pub fn total(&self) -> Flow {
        let mut total = Flow::empty();
        for flow in lock(&self.0).values() {
            if flow.rows_seen() > 0 {
                total.add(flow);
            }
        }
        total
    }
}

/// One step's line of the report.
#[derive(Clone, Serialize, Deserialize)]
pub(in crate::dataset) struct Passage {
    pub step: String,
    pub rows_in: u64,
    pub rows_out: u64,
    pub text_bytes_in: Option<u64>,
    pub text_bytes_out: Option<u64>,
    pub removed: BTreeMap<String, u64>,
    /// What the step itself reports.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub findings: Map<String, Value>,
}
