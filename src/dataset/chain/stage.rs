//! One step in its place in a chain: what is left to do for it, and its work on a batch.

use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, RecordBatch, RecordBatchOptions};
use arrow_buffer::BooleanBufferBuilder;
use arrow_schema::{Field, FieldRef, Schema};
use arrow_select::filter::filter_record_batch;

use crate::dataset::demand::{Demand, Manner};
use crate::dataset::handle::Stage;
use crate::dataset::rows::Rows;
use crate::dataset::state::{Description, Flow};
use crate::error::{At, Result};
use crate::schema::as_views;

impl Stage {
    pub fn name(&self) -> &str {
        &self.recipe.description.name
    }

    pub fn description(&self) -> Description {
        Description { checksum: self.step.checksum(), ..self.recipe.description.clone() }
    }

    pub fn drops_rows(&self) -> bool {
        matches!(self.step.manner(), Manner::Filters | Manner::Selects(_))
    }

    /// Whether it has a selection, or will have one once it is prepared.
    pub fn selects(&self) -> bool {
        self.found.selection.get().is_some() || matches!(self.step.manner(), Manner::Selects(_))
    }

    pub fn must_see_all_rows(&self) -> bool {
        let does = matches!(self.step.manner(), Manner::Annotates | Manner::Selects(_));
        does && self.found.prepared.get().is_none()
    }

    pub fn must_write_rejected(&self) -> bool {
        self.recipe.write_rejected.is_some() && self.found.has_written_rejected.get().is_none()
    }

    pub fn notes(&self) -> &[u8] {
        self.found.prepared.get().map_or(&[], |prepared| &prepared.notes)
    }

    /// Drops rows and adds the demanded columns, and gives the flow that leaves.
    pub fn apply(&self, rows: &mut Rows, demand: &Demand, carried: &[String]) -> Result<Flow> {
        let has_work = (demand.verdicts || !demand.columns.is_empty()) && rows.batch.num_rows() > 0;
        let applied = has_work.then(|| self.step.apply(rows, demand, self.notes())).transpose();
        let applied = applied.at(format_args!("step {}", self.name()))?;
        let dropped = applied.as_ref().map_or(&[][..], |applied| &applied.dropped);

        let fields = rows.batch.schema_ref().fields();
        let is_carried = |&place: &usize| carried.contains(fields[place].name());
        rows.batch = rows.batch.project(&Vec::from_iter((0..fields.len()).filter(is_carried)))?;
        if !dropped.is_empty() {
            let mut stays = BooleanBufferBuilder::new(rows.batch.num_rows());
            stays.append_n(rows.batch.num_rows(), true);
            dropped.iter().for_each(|&(row, _)| stays.set_bit(row, false));
            let stays = stays.finish();
            rows.keep_places(stays.set_indices());
            rows.batch = filter_record_batch(&rows.batch, &BooleanArray::new(stays, None))?;
        }
        let made = match &applied {
            Some(applied) => applied.columns.clone(),
            None => as_views(&demand.columns.clone().into())
                .iter()
                .map(|field| arrow_array::new_empty_array(field.data_type()))
                .collect(),
        };
        rows.batch = with_columns(&rows.batch, &demand.columns, made)?;
        Ok(Flow::of(&rows.batch, dropped))
    }
}

/// Each array keeps its own type, which may be a view of its field's.
fn with_columns(
    batch: &RecordBatch,
    fields: &[FieldRef],
    arrays: Vec<ArrayRef>,
) -> Result<RecordBatch> {
    let as_made = |(field, array): (&FieldRef, &ArrayRef)| {
        Arc::new(Field::clone(field).with_data_type(array.data_type().clone()))
    };
    let old_fields = batch.schema_ref().fields().iter().cloned();
    let fields: Vec<FieldRef> = old_fields.chain(fields.iter().zip(&arrays).map(as_made)).collect();
    let arrays = [batch.columns(), &arrays].concat();
    let rows = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    Ok(RecordBatch::try_new_with_options(Arc::new(Schema::new(fields)), arrays, &rows)?)
}
