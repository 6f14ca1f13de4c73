//! What one process has learnt by reading its share of a chain, for another to take over unread.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::handle::Dataset;
use super::state::{Flow, Ledger, PlacesByReason, Selection, Witness};
use crate::error::{Error, Result};
use crate::runtime::Skip;
use crate::storage::Stored;

#[derive(Serialize, Deserialize)]
pub(crate) struct Seen {
    /// Those that left the last step.
    rows: Selection,
    /// Each with its block, and its row there.
    skipped: Vec<(usize, u64, Skip)>,
    /// By block: before the first step, and after each.
    flows: Vec<BTreeMap<usize, Flow>>,
    /// For each step.
    examples: Vec<PlacesByReason>,
}

impl Stored for Seen {
    const FORMAT: &str = "stook-seen";
    const VERSION: u64 = 1;
}

impl Dataset {
    /// This chain, noting what its readings meet.
    pub(crate) fn witnessed(&self) -> Self {
        let witness = (Arc::new(Witness::new(false)), Arc::default());
        Self { witness: Some(witness), ..self.clone() }
    }

    /// `None` without steps, and if one of them counts things of its own, which only reading gives.
    pub(crate) fn take_seen(&self) -> Option<Seen> {
        let (witness, _) = self.witness.as_ref().filter(|_| self.has_steps())?;
        let mut unplanned = self.stages.iter().filter(|stage| stage.found.passage.get().is_none());
        if unplanned.any(|stage| !stage.step.report().lasting().is_empty()) {
            return None;
        }
        Some(Seen {
            rows: witness.take_rows(),
            skipped: witness.take_placed_skips(),
            flows: self.ledgers().map(Ledger::by_block).collect(),
            examples: self.stages.iter().map(|stage| stage.found.examples.places()).collect(),
        })
    }

    /// For the input of a step that is being prepared: as if it had read those rows itself.
    pub(crate) fn recall(&self, seen: Seen) -> Result<()> {
        let Seen { rows, skipped, flows, examples } = seen;
        let blocks = self.opened.blocks.len();
        let mut places = examples.iter().flat_map(BTreeMap::values).flatten();
        if rows.end() > blocks
            || places.any(|place| place.block >= blocks)
            || examples.len() != self.stages.len()
        {
            return Err(Error::data("it is of another chain (sign again with overwrite)"));
        }
        for (ledger, flows) in self.ledgers().zip(&flows) {
            flows.iter().for_each(|(&block, flow)| ledger.offer(block, flow));
        }
        for (stage, examples) in self.stages.iter().zip(&examples) {
            for (reason, places) in examples {
                stage.found.examples.offer(places.iter().map(|&place| (place, reason.as_str())));
            }
        }
        if let Some((witness, _)) = &self.witness {
            witness.take_over(rows, skipped);
        }
        Ok(())
    }

    fn ledgers(&self) -> impl Iterator<Item = &Ledger> {
        let first = self.stages.first().map(|first| &first.found.flow_in);
        first.into_iter().chain(self.stages.iter().map(|stage| &stage.found.flow_out))
    }
}
