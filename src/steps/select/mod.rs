//! `select`: the dataset options `filter` and `columns`, later in a chain.

use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, RecordBatch, UInt64Array};
use arrow_schema::{DataType, Field, FieldRef, Schema, SchemaRef};
use arrow_select::filter::filter_record_batch;

use super::kind::{REJECTED, SCORES, StepKind};
use crate::dataset::step::{Applied, Demand, Manner, Step};
use crate::dataset::{Bound, Dataset, Query, Rows};
use crate::error::{At, Error, Result};
use crate::formats::RowIds;
use crate::options::{Kind, Settings, Spec, Table};
use crate::schema::{ROW_ID, with_added};
use crate::sql::Expr;

pub(super) static KIND: StepKind = StepKind {
    table: Table {
        name: "select",
        summary: "Keep the rows that meet a condition, and choose or compute columns",
        own: &[
            Spec::new("filter", Kind::Text, "Keep the rows for which this SQL condition is true"),
            Spec::new(
                "columns",
                Kind::List,
                "Names, nested fields, `expression AS name`, or `*` with any `EXCLUDE (…)` and `REPLACE (…)`. Default: all",
            ),
            Spec {
                help: "Drop no row, and add `passes`, which says whether the filter holds",
                ..SCORES
            },
            REJECTED,
        ],
        common: &[],
    },
    example: "stook dedup corpus/ then select --filter \"length(text) > 200\" --output long/",
    new: Select::new,
};

const PASSES: &str = "passes";

struct Select {
    bound: Bound,
    schema: SchemaRef,
    has_scores: bool,
    ids: Arc<RowIds>,
}

impl Select {
    #[expect(clippy::new_ret_no_self)]
    fn new(input: &Dataset, settings: Arc<Settings>) -> Result<Arc<dyn Step>> {
        let bound =
            Query::of_step(settings.text("filter"), settings.list("columns"), &input.schema()?)?;
        let has_scores = settings.flag(SCORES.name);
        if bound.filter.is_none() && (has_scores || settings.is_given(REJECTED.name)) {
            return Err(Error::argument("the options scores and rejected need a filter"));
        }
        let added = has_scores.then(|| Field::new(PASSES, DataType::Boolean, false));
        let schema = with_added(&bound.schema, added, SCORES.name)?;
        Ok(Arc::new(Self { bound, schema, has_scores, ids: input.row_ids() }))
    }

    fn expr_of(&self, column: &str) -> Option<&Expr> {
        let exprs = self.bound.projection.as_ref()?;
        let (place, _) = self.bound.schema.fields().find(column)?;
        Some(&exprs[place])
    }

    fn is_score(&self, column: &str) -> bool {
        self.has_scores && column == PASSES
    }

    fn filter_for(&self, demand: &Demand) -> Option<&Expr> {
        let is_needed =
            demand.verdicts || demand.columns.iter().any(|field| self.is_score(field.name()));
        self.bound.filter.as_ref().filter(|_| is_needed)
    }

    /// With `_rowid`, which expressions can always use.
    fn input_of(&self, rows: &Rows, demand: &Demand) -> Result<RecordBatch> {
        if !self.bound.makes_row_id || !self.needs(demand).iter().any(|name| name == ROW_ID) {
            return Ok(rows.batch.clone());
        }
        let ids = (0..rows.batch.num_rows()).map(|row| self.ids.id(rows.row_id(row)));
        let (schema, mut columns, _) = rows.batch.clone().into_parts();
        columns.push(Arc::new(UInt64Array::from_iter_values(ids)));
        let id = Arc::new(Field::new(ROW_ID, DataType::UInt64, false));
        Ok(RecordBatch::try_new(
            Arc::new(Schema::new([schema.fields(), &[id][..]].concat())),
            columns,
        )?)
    }
}

impl Step for Select {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn manner(&self) -> Manner {
        if self.bound.filter.is_some() && !self.has_scores { Manner::Filters } else { Manner::Maps }
    }

    fn makes(&self, column: &str) -> bool {
        let is_passed_on = |expr: &Expr| {
            expr.as_field().is_some()
                && expr.paths()[0] == [column]
                && !(self.bound.makes_row_id && column == ROW_ID)
        };
        self.is_score(column) || self.expr_of(column).is_some_and(|expr| !is_passed_on(expr))
    }

    fn needs(&self, demand: &Demand) -> Vec<String> {
        let exprs = demand.columns.iter().filter_map(|field| self.expr_of(field.name()));
        exprs
            .chain(self.filter_for(demand))
            .flat_map(Expr::paths)
            .map(|path| path[0].clone())
            .collect()
    }

    fn apply(&self, rows: &Rows, demand: &Demand, _: &[u8]) -> Result<Applied> {
        let mut batch = self.input_of(rows, demand)?;
        let passes = match self.filter_for(demand) {
            Some(filter) => {
                let mask = filter.passes(&batch).at("option filter")?;
                Some(BooleanArray::new(mask, None))
            }
            None => None,
        };
        let mut dropped = Vec::new();
        if let Some(passes) = passes.as_ref().filter(|_| demand.verdicts) {
            dropped.extend((!passes.values()).set_indices().map(|row| (row, "filter")));
            // The filter may guard an expression, such as a cast.
            batch = filter_record_batch(&batch, passes)?;
        }
        let column = |field: &FieldRef| match self.expr_of(field.name()) {
            Some(expr) => expr
                .clone()
                .for_column(field)?
                .evaluate(&batch)
                .at(format_args!("column {:?}", field.name())),
            None => Ok(Arc::new(passes.clone().expect("a demand for the score runs the filter"))
                as ArrayRef),
        };
        Ok(Applied { columns: demand.columns.iter().map(column).collect::<Result<_>>()?, dropped })
    }
}
