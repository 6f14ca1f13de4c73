//! A step turned around: it keeps the rows that another drops, each with its reason.

use std::sync::Arc;

use arrow_array::{ArrayRef, StringArray};
use arrow_schema::{DataType, Field, Schema, SchemaRef};

use crate::dataset::demand::{Applied, Demand, Manner};
use crate::dataset::handle::{Dataset, Recipe, Stage, Step};
use crate::dataset::rows::Rows;
use crate::dataset::state::Description;
use crate::error::Result;
use crate::schema;

const REASON: &str = "reason";

pub(super) struct Rejected {
    stage: Arc<Stage>,
    schema: SchemaRef,
}

const VERDICTS: Demand = Demand { columns: Vec::new(), verdicts: true };

impl Dataset {
    /// The rows of this dataset that the stage drops.
    pub(in crate::dataset) fn rejected_by(&self, stage: &Arc<Stage>) -> Result<Self> {
        let rejecting = stage.clone();
        let new_step = move |input: &Self| -> Result<Arc<dyn Step>> {
            Ok(Arc::new(Rejected::new(rejecting.clone(), &*input.schema()?)?))
        };
        let description =
            Description { name: format!("rejected by {}", stage.name()), ..stage.description() };
        let recipe = Recipe { description, new_step: Arc::new(new_step), write_rejected: None };
        self.with_stage(&recipe, Arc::default())
    }
}

impl Rejected {
    pub fn schema_for(input: &Schema) -> Result<SchemaRef> {
        schema::with_added(input, [Field::new(REASON, DataType::Utf8, false)], "rejected")
    }

    pub fn new(stage: Arc<Stage>, input: &Schema) -> Result<Self> {
        Ok(Self { stage, schema: Self::schema_for(input)? })
    }

    fn dropped_by_stage(&self, rows: &Rows) -> Result<Vec<(usize, &'static str)>> {
        let (Manner::Selects(reason), Some(selection)) =
            (self.stage.step.manner(), self.stage.found.selection.get())
        else {
            return Ok(self.stage.step.apply(rows, &VERDICTS, self.stage.notes())?.dropped);
        };
        let kept = selection.of(rows.start.block);
        let is_kept = |row| kept.is_some_and(|kept| kept.contains(rows.position(row).row as u32));
        Ok((0..rows.batch.num_rows())
            .filter(|&row| !is_kept(row))
            .map(|row| (row, reason))
            .collect())
    }
}

impl Step for Rejected {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn manner(&self) -> Manner {
        Manner::Filters
    }

    fn makes(&self, column: &str) -> bool {
        column == REASON
    }

    fn needs(&self, _: &Demand) -> Vec<String> {
        self.stage.step.needs(&VERDICTS)
    }

    fn apply(&self, rows: &Rows, demand: &Demand, _: &[u8]) -> Result<Applied> {
        let rejected = self.dropped_by_stage(rows)?;
        let is_rejected = |row: &usize| rejected.binary_search_by_key(row, |&(row, _)| row).is_ok();
        let others = (0..rows.batch.num_rows()).filter(|row| !is_rejected(row));
        let reasons: ArrayRef =
            Arc::new(StringArray::from_iter_values(rejected.iter().map(|(_, reason)| reason)));
        Ok(Applied {
            columns: vec![reasons; demand.columns.len()],
            dropped: others.map(|row| (row, "kept")).collect(),
        })
    }
}
