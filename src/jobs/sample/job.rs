//! What the passes of a run of `sample` share.

use std::sync::Arc;

use arrow_schema::{FieldRef, Schema};

use super::options::{self, Wanted};
use super::records::{Coding, Recording};
use crate::dataset::{Columns, Dataset};
use crate::error::{At, Result};
use crate::options::Settings;
use crate::output::write::{Encoder, Format, Style};
use crate::runtime::Context;
use crate::runtime::random::Holdout;
use crate::schema::find_column;
use crate::steps::sample::measure::Measure;
use crate::tokenize::Tokenizer;

pub(super) struct Job<'a> {
    pub(super) dataset: &'a Dataset,
    pub(super) context: Context,
    pub(super) wanted: Vec<Wanted>,
    pub(super) measure: Measure,
    /// The column that is measured.
    pub(super) text: Option<Columns>,
    /// The column of `balance_by`.
    pub(super) group: Option<FieldRef>,
    pub(super) shuffles: bool,
    pub(super) holdout: Holdout,
    pub(super) encoder: Arc<Encoder>,
    pub(super) coding: Arc<Coding>,
}

impl<'a> Job<'a> {
    pub(super) fn new(
        dataset: &'a Dataset,
        tokenizer: Option<&Tokenizer>,
        settings: &Settings,
    ) -> Result<Self> {
        let wanted = options::subsets(settings)?;
        let context = settings.context()?;
        let _watch = context.watch();
        let style = Style::new(settings, "", Format::JsonLines)?;
        let holdout = Holdout { seed: context.seed, share: settings.holdout()? };
        let measure = Measure::new(tokenizer, settings, &context)?;
        let find_text = || {
            dataset.text_column(
                settings.text("column"),
                dataset.blocks_of(None, &context)?,
                &context,
            )
        };
        let text = (!matches!(measure, Measure::Rows)).then(find_text).transpose()?;
        let group = settings
            .text("balance_by")
            .map(|name| dataset.field(name))
            .transpose()
            .at("option balance_by")?;
        let (coding, schema) = match style.format {
            // Copying needs no columns, and so works on lines that have no common schema.
            Format::JsonLines if dataset.has_lines() => (Coding::Copied, Arc::new(Schema::empty())),
            format if format.is_text() => (Coding::Line, dataset.schema()?),
            _ => (Coding::by_row(dataset.schema()?)?, dataset.schema()?),
        };
        let encoder = Encoder::new(style, &schema)?;
        let coding = Arc::new(coding);
        Ok(Self {
            dataset,
            wanted,
            measure,
            text,
            group,
            shuffles: settings.flag("shuffle"),
            holdout,
            encoder,
            coding,
            context,
        })
    }

    /// The measured text, if it is no column of the dataset and lines are not copied.
    pub(super) fn computed_text(&self) -> Result<Option<FieldRef>> {
        let Some(text) = self.text.as_ref().filter(|_| !matches!(*self.coding, Coding::Copied))
        else {
            return Ok(None);
        };
        let field = &text.schema.fields()[0];
        Ok(self.dataset.schema()?.fields().find(field.name()).is_none().then(|| field.clone()))
    }

    /// What a pass reads, and the place of the text among that.
    pub(super) fn columns(&self, is_measuring: bool) -> Result<(Columns, usize)> {
        let measured = || self.text.clone().map_or_else(|| self.dataset.rows_alone(), Ok);
        let all = match *self.coding {
            _ if is_measuring => {
                let Some(group) = &self.group else { return Ok((measured()?, 0)) };
                let text = self.text.iter().map(|text| text.schema.fields()[0].clone());
                let mut fields = Vec::from_iter(text);
                if fields.iter().all(|own| own.name() != group.name()) {
                    fields.push(group.clone());
                }
                return Ok((self.dataset.columns(Arc::new(Schema::new(fields)))?, 0));
            }
            Coding::Copied => return Ok((measured()?.with_lines(), 0)),
            Coding::Line => {
                self.dataset.all_columns_and(self.computed_text()?.as_slice())?.with_views()
            }
            Coding::Row(..) => self.dataset.all_columns_and(self.computed_text()?.as_slice())?,
        };
        let place = self
            .text
            .as_ref()
            .map_or(Ok(0), |text| find_column(&all.schema, text.schema.field(0).name()))?;
        Ok((all, place))
    }

    /// One that keeps no rows.
    pub(super) fn recording(&self) -> Recording {
        Recording {
            measure: self.measure.clone(),
            text_column: 0,
            has_computed_text: false,
            has_groups: false,
            shuffle_seed: self.shuffles.then_some(self.context.seed),
            holdout: self.holdout,
            buckets: 0..0,
            keeps_held_out: false,
            coding: self.coding.clone(),
            encoder: self.encoder.clone(),
            context: self.context.clone(),
            spare: Default::default(),
        }
    }
}
