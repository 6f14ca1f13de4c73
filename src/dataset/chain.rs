//! A dataset's chain of steps: adding one, preparing them, and telling what they did.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use arrow_schema::{Schema, SchemaRef};

use super::funnel::{Flow, Passage};
use super::handle::Dataset;
use super::read::Reading;
use super::rejected::Rejected;
use super::rows::Rows;
use super::selection::Selection;
use super::stage::{Found, Prepared, Recipe, Stage};
use super::step::{Description, Manner, Step};
use crate::error::{Error, Result};
use crate::runtime::{Context, Report, Skip, lock};
use crate::schema::TEXT_NAMES;

/// Notes every row that the readings of a dataset give, for a step that is being prepared.
#[derive(Default)]
pub(super) struct Witness {
    /// Whether those readings also check that all columns were guessed right.
    pub checks_columns: bool,
    rows: Mutex<Selection>,
    skipped: Mutex<Vec<(usize, u64, Skip)>>,
}

impl Witness {
    pub fn see(&self, rows: &Rows) -> Result<()> {
        let block = rows.start.block;
        lock(&self.skipped)
            .extend(rows.skipped.iter().map(|(row, skip)| (block, *row, skip.clone())));
        lock(&self.rows).add(block, (0..rows.batch.num_rows()).map(|row| rows.position(row).row))
    }

    fn testimony(&self) -> (Selection, Vec<Skip>) {
        let mut skipped = std::mem::take(&mut *lock(&self.skipped));
        skipped.sort_by_key(|&(block, row, _)| (block, row));
        skipped.dedup_by_key(|&mut (block, row, _)| (block, row));
        (std::mem::take(&mut *lock(&self.rows)), skipped.into_iter().map(|own| own.2).collect())
    }
}

impl Dataset {
    /// This dataset, and then a step.
    pub(crate) fn with_step(&self, recipe: &Recipe) -> Result<Self> {
        self.adapting(&self.opened.context, |input, _| {
            input.with_transforms_as_steps()?.with_stage(recipe, Arc::default())
        })
    }

    pub(super) fn with_stage(&self, recipe: &Recipe, found: Arc<Found>) -> Result<Self> {
        if let Some(folder) = recipe.description.files.get("rejected") {
            if self
                .stages
                .iter()
                .any(|stage| stage.recipe.description.files.get("rejected") == Some(folder))
            {
                return Err(Error::argument(format!(
                    "option rejected: an earlier step has {folder} (give each its own folder)"
                )));
            }
            Rejected::schema_for(&*self.schema()?)?;
        }
        let stage = Stage { recipe: recipe.clone(), step: (recipe.new_step)(self)?, found };
        let mut longer = self.first_stages(self.stages.len());
        longer.stages.push(Arc::new(stage));
        Ok(longer)
    }

    /// What the stage after these reads.
    pub(super) fn first_stages(&self, count: usize) -> Self {
        let mut shorter =
            Self { learned: Arc::default(), witness: None, ..self.without_transforms() };
        shorter.stages.truncate(count);
        shorter
    }

    /// What the last step of a chain reads.
    pub(crate) fn before_last_step(&self) -> Self {
        self.first_stages(self.stages.len().saturating_sub(1))
    }

    pub(crate) fn has_steps(&self) -> bool {
        !self.stages.is_empty()
    }

    /// The context that it was opened with, for a step that loads a model.
    pub(crate) fn opening_context(&self) -> &Context {
        &self.opened.context
    }

    /// The columns after its steps, and before any transforms.
    pub(super) fn schema_of_steps(&self) -> Result<SchemaRef> {
        match self.stages.last() {
            Some(stage) => Ok(stage.step.schema()),
            None => Ok(self.bound()?.schema.clone()),
        }
    }

    pub(super) fn descriptions(&self) -> Vec<Description> {
        self.stages.iter().map(|stage| stage.description().portable()).collect()
    }

    /// Each task would have to see all rows by itself.
    pub(super) fn need_prepared(&self) -> Result<()> {
        match self
            .stages
            .iter()
            .find(|stage| stage.must_see_all_rows() || stage.must_write_rejected())
        {
            Some(stage) => Err(Error::argument(format!(
                "option task: the step {} must first see all rows, and this chain is not prepared \
                 (end it once with info and output=plan.json, and run the tasks on that plan)",
                stage.name()
            ))),
            None => Ok(()),
        }
    }

    /// Runs the steps that must see all rows, once. With `checks_columns` their readings also find
    /// misjudged columns, which would otherwise waste that work.
    pub(crate) fn prepare(&self, checks_columns: bool, context: &Context) -> Result<()> {
        let context = &self.opened.for_reading(context);
        for (number, stage) in self.stages.iter().enumerate() {
            if stage.must_see_all_rows() || stage.must_write_rejected() {
                self.keep_for_rereading(context)?;
            }
            if stage.must_see_all_rows() {
                self.first_stages(number).prepare_next(stage, checks_columns, context)?;
            }
            if let Some(write) =
                stage.recipe.write_rejected.as_ref().filter(|_| stage.must_write_rejected())
            {
                write(&self.first_stages(number).rejected_by(stage)?, context)?;
                stage.found.has_written_rejected.get_or_init(|| ());
            }
        }
        Ok(())
    }

    fn prepare_next(&self, stage: &Stage, checks_columns: bool, context: &Context) -> Result<()> {
        let witness = Arc::new(Witness { checks_columns, ..Witness::default() });
        let input = Self { witness: Some((witness.clone(), stage.found.clone())), ..self.clone() };
        let findings = stage.step.prepare(&input, context)?;
        let (mut selection, skipped) = witness.testimony();
        if stage.selects() {
            if !findings.dropped.is_empty() {
                selection.remove(&findings.dropped, &self.first_row_ids(selection.end(), context)?);
            }
            stage.found.selection.get_or_init(|| Arc::new(selection));
        }
        stage.found.prepared.get_or_init(|| Prepared {
            notes: findings.notes,
            report: findings.report,
            skipped,
        });
        Ok(())
    }

    fn rejected_by(&self, stage: &Arc<Stage>) -> Result<Self> {
        let rejecting = stage.clone();
        let new_step = move |input: &Self| -> Result<Arc<dyn Step>> {
            Ok(Arc::new(Rejected::new(rejecting.clone(), &*input.schema()?)?))
        };
        let description =
            Description { name: format!("rejected by {}", stage.name()), ..stage.description() };
        let recipe = Recipe { description, new_step: Arc::new(new_step), write_rejected: None };
        self.with_stage(&recipe, Arc::default())
    }

    /// The rows that leave the last step, if any step drops rows. It reads the chain if need be.
    pub(super) fn settle(&self, context: &Context) -> Result<Option<Arc<Selection>>> {
        self.prepare(false, context)?;
        let Some(last) = self.stages.iter().rposition(|stage| stage.drops_rows()) else {
            return Ok(None);
        };
        let found = &self.stages[last].found;
        if found.selection.get().is_none() {
            self.keep_for_rereading(context)?;
            let selection =
                self.first_stages(last + 1).read_through(Arc::new(Schema::empty()), context)?;
            found.selection.get_or_init(|| Arc::new(selection));
        }
        Ok(found.selection.get().cloned())
    }

    /// Once it is settled.
    pub(crate) fn selection(&self) -> Option<&Arc<Selection>> {
        self.stages.iter().rfind(|stage| stage.drops_rows())?.found.selection.get()
    }

    /// Reads the text at the chain's end, so that the funnel is complete.
    pub(crate) fn measure_steps(&self, context: &Context) -> Result<()> {
        let Some(last) = self.stages.last().filter(|last| last.found.passage.get().is_none())
        else {
            return Ok(());
        };
        let schema = last.step.schema();
        let text = TEXT_NAMES.iter().find_map(|name| schema.fields().find(name));
        let wanted = Arc::new(Schema::new(Vec::from_iter(text.map(|(_, field)| field.clone()))));
        let selection = self.without_transforms().read_through(wanted, context)?;
        if let Some(stage) = self.stages.iter().rfind(|stage| stage.drops_rows()) {
            stage.found.selection.get_or_init(|| Arc::new(selection));
        }
        Ok(())
    }

    pub(super) fn read_through(&self, wanted: SchemaRef, context: &Context) -> Result<Selection> {
        let blocks = 0..self.opened.blocks.len();
        let columns = self.columns(wanted)?.with_views();
        let reading =
            Reading { blocks: blocks.clone(), columns, batch_bytes: 1 << 20, row_ids: false };
        self.prepare(false, context)?;
        let meter = context.monitor.meter("count", "bytes", self.bytes_of(blocks));
        let mut selection = Selection::default();
        for rows in self.read(reading, context, || Ok)? {
            let rows: Rows = rows?;
            selection.add(
                rows.start.block,
                (0..rows.batch.num_rows()).map(|row| rows.position(row).row),
            )?;
            meter.advance(rows.stored);
        }
        meter.finish();
        Ok(selection)
    }

    /// What the last step reported when it was prepared.
    pub(crate) fn report_of_last_step(&self) -> Report {
        let prepared = self.stages.last().and_then(|stage| stage.found.prepared.get());
        prepared.map(|prepared| prepared.report.clone()).unwrap_or_default()
    }

    pub(super) fn funnel(&self) -> Vec<Passage> {
        let mut before =
            self.stages.first().map(|first| first.found.flow_in.total()).unwrap_or_default();
        let mut funnel = Vec::new();
        for stage in &self.stages {
            let passage =
                stage.found.passage.get().cloned().unwrap_or_else(|| passage(stage, &before));
            before = Flow {
                rows: passage.rows_out,
                text_bytes: passage.text_bytes_out,
                ..Flow::default()
            };
            funnel.push(passage);
        }
        funnel
    }

    /// `skipped`, and what only the preparing of steps met.
    pub(super) fn with_skips_of_steps(&self, mut skipped: Vec<Skip>) -> Vec<Skip> {
        let key = |skip: &Skip| (skip.file.clone(), skip.error.clone());
        for prepared in self.stages.iter().filter_map(|stage| stage.found.prepared.get()) {
            let known: HashSet<_> = skipped.iter().map(key).collect();
            skipped.extend(
                prepared.skipped.iter().filter(|skip| !known.contains(&key(skip))).cloned(),
            );
        }
        skipped
    }
}

fn passage(stage: &Stage, before: &Flow) -> Passage {
    let mut after = stage.found.flow_out.total();
    if let Some(rows) = stage.found.selection.get().map(|selection| selection.len()) {
        // A resumed job has not read all of them.
        after.text_bytes = after.text_bytes.filter(|_| after.rows == rows);
        after.rows = rows;
    }
    if let Manner::Selects(reason) = stage.step.manner() {
        after.removed = [(reason.to_owned(), before.rows.saturating_sub(after.rows))].into();
    }
    Passage {
        step: stage.name().into(),
        rows_in: before.rows,
        rows_out: after.rows,
        text_bytes_in: before.text_bytes,
        text_bytes_out: after.text_bytes,
        removed: after.removed,
    }
}
