//! One step in its place in a chain: what is left to do for it, and its work on a batch.

use std::collections::HashSet;
use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, RecordBatch, RecordBatchOptions};
use arrow_buffer::BooleanBufferBuilder;
use arrow_schema::{Field, FieldRef, Schema};
use arrow_select::filter::filter_record_batch;

use crate::dataset::demand::{Applied, Demand, Manner};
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
        let sees_all_first = matches!(self.step.manner(), Manner::Annotates | Manner::Selects(_));
        sees_all_first && self.found.prepared.get().is_none()
    }

    pub fn must_write_rejected(&self) -> bool {
        self.recipe.write_rejected.is_some() && self.found.has_written_rejected.get().is_none()
    }

    /// Whether it needs a reading of its own before a job's.
    pub fn is_unprepared(&self) -> bool {
        self.must_see_all_rows() || self.must_write_rejected()
    }

    pub fn notes(&self) -> &[u8] {
        self.found.prepared.get().map_or(&[], |prepared| &prepared.notes)
    }

    /// Drops rows and adds the demanded columns, and gives the flow that leaves.
    pub fn apply(&self, rows: &mut Rows, demand: &Demand, carried: &[String]) -> Result<Flow> {
        let has_work = (demand.verdicts || !demand.columns.is_empty()) && rows.batch.num_rows() > 0;
        let applied = if has_work {
            self.step.apply(rows, demand, self.notes()).at(format_args!("step {}", self.name()))?
        } else {
            Applied { columns: empty_columns(&demand.columns), dropped: Vec::new() }
        };

        let fields = rows.batch.schema_ref().fields();
        let carried: HashSet<&String> = carried.iter().collect();
        let is_carried = |&place: &usize| carried.contains(fields[place].name());
        let places: Vec<usize> = (0..fields.len()).filter(is_carried).collect();
        rows.batch = rows.batch.project(&places)?;
        if !applied.dropped.is_empty() {
            let places = applied.dropped.iter().map(|&(row, reason)| (rows.position(row), reason));
            self.found.examples.offer(places);
            drop_rows(rows, &applied.dropped)?;
        }
        rows.batch = with_columns(&rows.batch, &demand.columns, applied.columns)?;
        Ok(Flow::of(&rows.batch, &applied.dropped))
    }
}

fn empty_columns(fields: &[FieldRef]) -> Vec<ArrayRef> {
    let views = as_views(&fields.to_vec().into());
    views.iter().map(|field| arrow_array::new_empty_array(field.data_type())).collect()
}

fn drop_rows(rows: &mut Rows, dropped: &[(usize, &str)]) -> Result<()> {
    let mut stays = BooleanBufferBuilder::new(rows.batch.num_rows());
    stays.append_n(rows.batch.num_rows(), true);
    for &(row, _) in dropped {
        stays.set_bit(row, false);
    }
    let stays = stays.finish();
    rows.keep_places(stays.set_indices());
    rows.batch = filter_record_batch(&rows.batch, &BooleanArray::new(stays, None))?;
    Ok(())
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
