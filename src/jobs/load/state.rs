//! All that fixes the sequence of rows, and how far it has been handed out.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::options::{MOST, ShardBy};
use crate::error::{Error, Result};
use crate::options::Settings;
use crate::storage::Stored;

#[derive(Serialize, Deserialize)]
pub(super) struct State {
    pub order: Order,
    /// With `fragment` and `batch`: the world size and the batch size, which must then stay.
    pub started_with: Option<[u64; 2]>,
    pub cursor: Cursor,
    /// What tells each dataset from others.
    pub data: Vec<Value>,
}

impl Stored for State {
    const FORMAT: &str = "stook-loader";
    const VERSION: u64 = 1;
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Order {
    pub shuffle: bool,
    pub seed: u64,
    pub lanes: u64,
    pub window: u64,
    pub shard_by: ShardBy,
    pub samples: Option<u64>,
    pub weights: Option<Vec<u64>>,
    /// For each dataset.
    pub kinds: Vec<Kind>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Kind {
    /// One permutation of all rows.
    Rows,
    /// Blocks are permuted, cut into lanes, and shuffled in windows.
    Blocks,
    /// The caller gives the row ids.
    Sampler,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Cursor {
    pub epoch: u64,
    /// The rows of this epoch that all ranks together have been given.
    pub position: u64,
    /// In a mixture: each dataset's own place.
    pub sources: Vec<SourceCursor>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct SourceCursor {
    pub epoch: u64,
    pub position: u64,
    /// The rows that it has given under the current weights.
    pub taken: u64,
}

impl Cursor {
    pub fn at_start_of(epoch: u64, order: &Order) -> Self {
        let datasets = order.weights.as_ref().map_or(0, Vec::len);
        let source = SourceCursor { epoch, position: 0, taken: 0 };
        Self { epoch, position: 0, sources: vec![source; datasets] }
    }

    /// A mixture's datasets stay where they are.
    pub fn next_epoch(&self) -> Self {
        Self { epoch: self.epoch.wrapping_add(1), position: 0, sources: self.sources.clone() }
    }
}

fn refused(what: String) -> Error {
    Error::argument(format!("the state does not fit this loader: {what}"))
}

impl State {
    /// The order and the place to go on with, given the state in which a new loader would start.
    pub fn resumed_by(mut self, fresh: Self, settings: &Settings) -> Result<(Order, Cursor)> {
        let saved = &self.order;
        let ours = &fresh.order;
        if self.data.len() != fresh.data.len() || saved.weights.is_some() != ours.weights.is_some()
        {
            return Err(refused(format!(
                "it is of {} datasets {} weights",
                self.data.len(),
                if saved.weights.is_some() { "with" } else { "without" }
            )));
        }
        let differences = self.differences(&fresh, settings);
        if !differences.is_empty() {
            return Err(refused(differences.join("; ")));
        }
        let is_sane = (1..=MOST).contains(&saved.lanes)
            && (1..=MOST).contains(&saved.window)
            && saved.kinds.len() == ours.kinds.len();
        if !is_sane
            || self.cursor.sources.len() != fresh.cursor.sources.len()
            || self.cursor.sources.iter().any(|own| own.taken > 1 << 56)
        {
            return Err(Error::data("the state is damaged"));
        }
        self.check_positions()?;
        if saved.weights != ours.weights {
            for source in &mut self.cursor.sources {
                source.taken = 0;
            }
        }
        let samples = if settings.is_given("samples") { ours.samples } else { saved.samples };
        Ok((Order { samples, weights: fresh.order.weights, ..self.order }, self.cursor))
    }

    /// Each thing that would make the two states' sequences differ, in words.
    fn differences(&self, fresh: &Self, settings: &Settings) -> Vec<String> {
        let saved = &self.order;
        let ours = &fresh.order;
        let mut differences = Vec::new();
        let mut compare = |name: &str, then: Value, now: Value| {
            if then != now {
                differences.push(format!("{name} was {then} and is {now}"));
            }
        };
        for (number, (then, now)) in self.data.iter().zip(&fresh.data).enumerate() {
            let which = if self.data.len() > 1 {
                format!("dataset {number}'s")
            } else {
                "the data's".into()
            };
            for (key, value) in now.as_object().into_iter().flatten() {
                compare(&format!("{which} {key}"), then[key].clone(), value.clone());
            }
        }
        // What the caller has not set is taken from the state.
        let [then, now] =
            [saved, ours].map(|order| serde_json::to_value(order).unwrap_or_default());
        for name in ["shuffle", "seed", "lanes", "window", "shard_by", "samples"] {
            // A mixture's epoch may change its length.
            let may_change = name == "samples" && ours.weights.is_some();
            if name == "shard_by" || (settings.is_given(name) && !may_change) {
                compare(name, then[name].clone(), now[name].clone());
            }
        }
        if saved.shard_by == ours.shard_by {
            compare(
                "[world_size, batch_size], which this shard_by needs to stay,",
                serde_json::json!(self.started_with),
                serde_json::json!(fresh.started_with),
            );
        }
        compare(
            "the use of a sampler",
            saved.kinds.contains(&Kind::Sampler).into(),
            ours.kinds.contains(&Kind::Sampler).into(),
        );
        differences
    }

    /// A place past the end would give an empty epoch.
    fn check_positions(&self) -> Result<()> {
        let check = |position: u64, rows: u64| match position <= rows {
            true => Ok(()),
            false => Err(Error::data(format!(
                "the state is damaged: its position {position} is past the end, since there are only {rows} rows"
            ))),
        };
        let rows_of = |facts: &Value| facts["rows"].as_u64().unwrap_or(u64::MAX);
        for (source, facts) in self.cursor.sources.iter().zip(&self.data) {
            check(source.position, rows_of(facts))?;
        }
        // Only the sampler knows how many ids it gives.
        if self.order.kinds.contains(&Kind::Sampler) {
            return Ok(());
        }
        let all_rows = self.data.iter().map(rows_of).fold(0, u64::saturating_add);
        let rows = match self.order.samples {
            Some(samples) if self.order.weights.is_some() => samples,
            Some(samples) => samples.min(all_rows),
            None => all_rows,
        };
        // With `fragment`, a short last batch counts as a whole one.
        let spare = match self.started_with {
            Some([_, batch_size]) if self.order.shard_by == ShardBy::Fragment => {
                batch_size.saturating_sub(1)
            }
            _ => 0,
        };
        check(self.cursor.position.saturating_sub(spare), rows)
    }
}
