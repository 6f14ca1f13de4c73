//! What a loader saves.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::hints::Hint;
use super::options::MOST;
use super::order::{Cursor, Kind, Order};
use super::sharing::ShardBy;
use crate::error::{Error, Result};
use crate::storage::Stored;

#[derive(Serialize, Deserialize)]
pub(super) struct State {
    pub order: Order,
    /// With `fragment` and `batch`: the world size and the batch size, which must then stay.
    pub started_with: Option<[u64; 2]>,
    pub cursor: Cursor,
    /// What tells each dataset from others.
    pub data: Vec<Value>,
    /// The only part that differs between ranks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hints: Vec<Hint>,
}

impl Stored for State {
    const FORMAT: &str = "stook-loader";
    const VERSION: u64 = 2;

    fn version(&self) -> u64 {
        let Order { kinds, schedule, numbers, .. } = &self.order;
        if kinds.contains(&Kind::Text) || !schedule.is_empty() || !numbers.is_empty() {
            2
        } else {
            1
        }
    }
}

impl State {
    /// One state, or those of several ranks: one after another, or as a JSON list.
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{FEFF}');
        let values = serde_json::Deserializer::from_str(text).into_iter::<Value>();
        let values = values.collect::<Result<Vec<_>, _>>().unwrap_or_default();
        let mut states = values
            .iter()
            .flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice))
            .map(|value| match value {
                Value::String(text) => Self::from_bytes(text.as_bytes()),
                object => Self::from_bytes(object.to_string().as_bytes()),
            });
        // Reading it as one state tells what is wrong with it.
        let mut all = states.next().unwrap_or_else(|| Self::from_bytes(text.as_bytes()))?;
        for other in states {
            let other = other?;
            if (&other.order, &other.cursor, &other.data) != (&all.order, &all.cursor, &all.data) {
                return Err(Error::argument(format!(
                    "the states are not of one step of one run: one is at row {} of epoch {}, and another at row {} of epoch {}",
                    all.cursor.position,
                    all.cursor.epoch,
                    other.cursor.position,
                    other.cursor.epoch
                )));
            }
            all.hints.extend(other.hints);
        }
        all.check_shape()?;
        Ok(all)
    }

    fn check_shape(&self) -> Result<()> {
        let Self { order, cursor, data, hints, .. } = self;
        let phases = order.phases();
        let sources = &cursor.mixture.sources;
        let is_sane = (1..=MOST).contains(&order.lanes)
            && (1..=MOST).contains(&order.window)
            && order.kinds.len() == data.len()
            && [0, data.len()].contains(&order.numbers.len())
            && order.numbers.iter().all(|number| *number < MOST)
            && phases.iter().all(|phase| phase.weights.len() == data.len())
            && cursor.mixture.phase < phases.len().max(1)
            && match order.weights {
                Some(_) => sources.len() == data.len(),
                None => sources.is_empty() && data.len() == 1,
            }
            && sources.iter().all(|place| place.taken.max(place.position) <= 1 << 56)
            && hints.iter().all(|hint| hint.dataset < data.len() && hint.lane < order.lanes);
        if is_sane { Ok(()) } else { Err(Error::data("the state is damaged")) }
    }

    /// A place past the end would give an empty epoch.
    pub fn check_positions(&self) -> Result<()> {
        let check = |position: u64, rows: u64| match position <= rows {
            true => Ok(()),
            false => Err(Error::data(format!(
                "the state is damaged: its position {position} is past the end, since there are only {rows} rows"
            ))),
        };
        let rows_of = |facts: &Value| facts["rows"].as_u64().unwrap_or(u64::MAX);
        for (place, facts) in self.cursor.mixture.sources.iter().zip(&self.data) {
            check(place.position, rows_of(facts))?;
            // Text has no end, but no dataset has given more rows than the whole run.
            if self.cursor.epoch == 0 {
                check(place.position, self.cursor.position)?;
            }
        }
        // Only the sampler knows how many ids it gives.
        if self.order.kinds.contains(&Kind::Sampler) {
            return Ok(());
        }
        let all_rows = self.data.iter().map(rows_of).fold(0, u64::saturating_add);
        let rows = match self.order.samples {
            Some(samples) if self.order.is_endless() => samples,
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
