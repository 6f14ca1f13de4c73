//! `dedup`: one pass finds each row's nearest earlier row, and a second gives the rows.

mod blocks;
mod matches;
mod options;
mod rows;
mod sections;
mod texts;
mod vectors;

use std::io::Write;

use matches::Matches;
pub(crate) use options::OPTIONS;

use crate::dataset::{Columns, Dataset, Reading, Rows, find_column};
use crate::error::{Error, Result};
use crate::options::{Options, Settings};
use crate::page::Page;
use crate::runtime::{Context, Report};
use crate::scan::{Batches, Producer, Sink};
use crate::vector::{Model, VectorColumn, open_device};

/// The rows that are no duplicates, in order; or with the option `scores`, every row with its score.
///
/// Without `model`, the option of that name opens one, or else one is trained. With the option `output`
/// the rows are written there instead, and the result holds only the report.
pub fn dedup(dataset: &Dataset, model: Option<&Model>, options: &Options) -> Result<Batches> {
    dataset.run(&OPTIONS, options, |dataset, options| {
        run(dataset, model, options, |rows| rows.deliver())
    })
}

/// As [`dedup`], encoded into `sink`.
pub fn dedup_into(
    dataset: &Dataset,
    model: Option<&Model>,
    options: &Options,
    sink: impl Write + Send,
) -> Result<Report> {
    let mut sink = Sink::new(sink);
    dataset.run(&OPTIONS, options, |dataset, options| {
        run(dataset, model, options, |rows| rows.write_into(&mut sink))
    })
}

enum Method<'a> {
    Vectors(vectors::Search<'a>),
    Texts(Columns),
}

impl<'a> Method<'a> {
    fn new(
        dataset: &'a Dataset,
        model: Option<&Model>,
        settings: &Settings,
        context: &'a Context,
    ) -> Result<Self> {
        let (name, schema) = (settings.text("column"), dataset.schema()?);
        let found = find_column(&schema, name.unwrap_or("vector"));
        let given = options::FOR_VECTORS.into_iter().find(|name| settings.is_given(name));
        let given = given.or(model.map(|_| "model"));
        let is_text = found.map_or(name.is_none() && given.is_none(), |place| {
            !schema.field(place).data_type().is_nested()
        });
        match (is_text, given) {
            (true, Some(option)) => Err(Error::argument(format!(
                "option {option} is for a vector column, and this one holds text"
            ))),
            (true, None) => dataset
                .text_column(name, dataset.blocks_of(None, context)?, context)
                .map(Self::Texts),
            (false, _) => {
                let model =
                    Model::given(model, "model", settings, |uri| Model::read(uri, context))?;
                let clusters = settings.positive("clusters")?;
                if model.is_some() && clusters.is_some() {
                    return Err(Error::argument("give a model or the option clusters, not both"));
                }
                let dim = model.as_ref().map(Model::dimension);
                let column = VectorColumn::find(dataset, name, dim, settings, context)?;
                let backend = open_device(settings, context)?;
                Ok(Self::Vectors(vectors::Search {
                    dataset,
                    column,
                    backend,
                    model,
                    clusters,
                    context,
                }))
            }
        }
    }
}

fn run<T>(
    dataset: &Dataset,
    model: Option<&Model>,
    options: &Options,
    deliver: impl FnOnce(Producer) -> Result<T>,
) -> Result<T> {
    let settings = &Settings::new(&OPTIONS, options)?;
    let context = &settings.context()?;
    let _watch = context.watch();
    dataset.keep_for_rereading(context)?;
    let (method, has_scores) =
        (Method::new(dataset, model, settings, context)?, settings.flag("scores"));
    let (input, page) = (dataset.schema()?, Page::claim(dataset, settings, context)?);
    let schema = if has_scores { rows::with_scores(&input, dataset.has_row_id())? } else { input };

    // The search waits until here, where the output has been checked.
    let read = |blocks: std::ops::Range<usize>, _| {
        let mut matches =
            Matches::new(settings.fraction("threshold").unwrap_or(1.0), has_scores, context);
        let (report, text) = match &method {
            Method::Vectors(search) => (search.find(&mut matches)?, None),
            Method::Texts(columns) => (
                texts::find(dataset, dataset.checking(columns.clone())?, &mut matches, context)?,
                Some(&**columns.schema.field(0).name()),
            ),
        };
        let (mut matches, tally) = matches.finish()?;
        let report = report
            .with("input_rows", tally.rows)
            .with("duplicates", tally.duplicates)
            .with("uncompared_rows", tally.invalid_rows);
        let page = page
            .clone()
            .map(|page| sections::sections(dataset, &tally, text, context).map(|own| (page, own)));
        let (page, for_page) = (page.transpose()?, report.clone());
        let last_step = std::iter::once_with(move || {
            page.map(|(page, sections)| page.write(&for_page, &sections))
        });

        let meter = context.monitor.meter("dedup", "bytes", dataset.bytes_of(blocks.clone()));
        let reading = Reading {
            blocks,
            columns: dataset.all_columns()?,
            batch_bytes: 2 << 20,
            row_ids: true,
        };
        let (ids, scored) = (dataset.row_ids(), has_scores.then(|| schema.clone()));
        let rows = dataset.read(reading, context, || Ok)?.map(move |rows: Result<Rows>| {
            let mut rows = rows?;
            rows.batch = match &scored {
                Some(schema) => rows::scored(&rows, &mut matches, &ids, schema),
                None => rows::staying(&rows, &mut matches),
            }?;
            Ok(rows)
        });
        let rows = rows.chain(last_step.filter_map(|written| written?.err().map(Err)));
        Ok(Batches::reading(dataset, schema.clone(), rows, meter, move || report.clone(), context))
    };
    deliver(Producer {
        dataset,
        schema: schema.clone(),
        fingerprint: String::new(),
        read: &read,
        settings,
        context,
    })
}
