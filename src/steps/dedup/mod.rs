//! `dedup`: drops the rows whose vector is near an earlier one, or whose text came before.

mod blocks;
mod matches;
mod preference;
mod texts;
mod vectors;

use std::sync::{Arc, OnceLock};

use arrow_array::{ArrayRef, Float32Array, UInt64Array};
use arrow_schema::{DataType, Field, FieldRef, SchemaRef};
pub(crate) use matches::Tally;
use matches::{Match, Matches};
use preference::Preference;

use super::kind::{REJECTED, SCORES, SEED, StepKind, seeded};
use crate::dataset::step::{Applied, Demand, Findings, Manner, Step};
use crate::dataset::{Dataset, Rows};
use crate::embeddings::{
    DEVICE, INVALID, MODEL_FOLDER, PRECISION, VectorColumn, open as open_device,
};
use crate::error::{Error, ErrorKind, Result};
use crate::formats::RowIds;
use crate::options::{COLUMN, Kind, Settings, Spec, Table};
use crate::runtime::Context;
use crate::schema::Texts;
use crate::schema::{ROW_ID, with_added};
use crate::vector::Model;

/// The job takes them too.
pub(crate) const OPTIONS: [Spec; 11] = [
    Spec {
        help: "A vector or text column. Default: `vector`, else `text`, else `content`",
        ..COLUMN
    },
    Spec::new(
        "method",
        Kind::Choice(&["exact", "vectors"]),
        "Equal texts, or near vectors. Default: as the column's type says",
    ),
    Spec {
        help: "A folder that `cluster` wrote. Default: clusters are trained on the spot",
        ..MODEL_FOLDER
    },
    Spec::new(
        "clusters",
        Kind::Count,
        "The most clusters to train. Default: the square root of the rows; 1 up to 10,000 rows",
    ),
    Spec::new("threshold", Kind::Fraction, "Remove a row whose score, a cosine, is above this")
        .default("0.95"),
    Spec::new(
        "prefer",
        Kind::Text,
        "An expression that gives a number or a time. Of duplicates, the row with the highest stays. Default: the first",
    ),
    Spec { help: "Give every row, with `_rowid`, `score` and `nearest_id`", ..SCORES },
    REJECTED,
    Spec {
        help: "Rows that are null, zero or not finite stay without being compared, or are an error",
        ..INVALID
    },
    DEVICE,
    PRECISION,
];

pub(crate) static KIND: StepKind = StepKind {
    table: Table {
        name: "dedup",
        summary: "Remove rows whose vector is near an earlier one, or whose text came before",
        own: &Spec::joined::<12>(&OPTIONS, &[SEED]),
        common: &[],
    },
    example: "stook dedup corpus/ then pack --tokenizer bytes --output shards/",
    new: |input, settings| {
        Ok(Arc::new(Dedup::new(input, settings, None, input.opening_context())?))
    },
};

const FOR_VECTORS: [&str; 6] = ["model", "clusters", "threshold", "invalid", "device", "precision"];
const SCORE: &str = "score";
const NEAREST_ID: &str = "nearest_id";
/// Not a null, which a filter on the score would drop.
const NO_SCORE: f32 = -1.0;

pub(crate) struct Dedup {
    settings: Arc<Settings>,
    method: Method,
    preference: Preference,
    schema: SchemaRef,
    /// The columns that `scores` adds.
    added: Vec<&'static str>,
    ids: Arc<RowIds>,
    /// Set once it is prepared.
    pub tally: Arc<OnceLock<Tally>>,
}

enum Method {
    Exact,
    Vectors(Option<Model>),
}

impl Method {
    fn new(
        input: &Dataset,
        settings: &Settings,
        model: Option<&Model>,
        context: &Context,
    ) -> Result<Self> {
        let name = settings.text("column");
        let for_vectors =
            FOR_VECTORS.into_iter().find(|name| settings.is_given(name)).or(model.map(|_| "model"));
        let schema = input.schema()?;
        let field = match name {
            Some(name) => Some(input.field(name)?),
            None => crate::schema::find_column(&schema, "vector")
                .ok()
                .map(|place| schema.fields()[place].clone()),
        };
        let fits_neither = !settings.is_given("method")
            && field.as_ref().is_some_and(|field| !Texts::accepts(field.data_type()));
        let is_exact = match (settings.text("method"), field) {
            (Some(method), _) => method == "exact",
            (None, Some(field)) => !field.data_type().is_nested(),
            (None, None) => for_vectors.is_none(),
        };
        match (is_exact, for_vectors) {
            (true, Some(option)) => Err(Error::argument(format!(
                "option {option} is for a vector column, and this one holds text"
            ))),
            (true, None) if fits_neither => match input.check_text_column(name) {
                Ok(()) => Ok(Self::Exact),
                Err(error) => {
                    let error = error.at("not a list of numbers, so taken for text");
                    Err(error.with_kind(ErrorKind::InvalidArgument))
                }
            },
            (true, None) => input.check_text_column(name).map(|()| Self::Exact),
            (false, _) => {
                let model =
                    Model::given(model, "model", settings, |uri| Model::read(uri, context))?;
                if model.is_some() && settings.positive("clusters")?.is_some() {
                    return Err(Error::argument("give a model or the option clusters, not both"));
                }
                VectorColumn::field_of(input, name).map(|_| Self::Vectors(model))
            }
        }
    }
}

impl Dedup {
    /// Without `model`, the option of that name opens one, or else one is trained.
    pub fn new(
        input: &Dataset,
        settings: Arc<Settings>,
        model: Option<&Model>,
        context: &Context,
    ) -> Result<Self> {
        let schema = input.schema()?;
        let has_row_id = input.has_row_id() && schema.fields().find(ROW_ID).is_some();
        let scores = [
            (ROW_ID, DataType::UInt64, false),
            (SCORE, DataType::Float32, false),
            (NEAREST_ID, DataType::UInt64, true),
        ];
        let added =
            if settings.flag(SCORES.name) { &scores[usize::from(has_row_id)..] } else { &[] };
        let fields = added.iter().map(|(name, data_type, is_nullable)| {
            Field::new(*name, data_type.clone(), *is_nullable)
        });
        Ok(Self {
            method: Method::new(input, &settings, model, context)?,
            preference: Preference::new(input, settings.text("prefer"))?,
            schema: with_added(&schema, fields, SCORES.name)?,
            added: added.iter().map(|&(name, ..)| name).collect(),
            ids: input.row_ids(),
            tally: Arc::default(),
            settings,
        })
    }
}

impl Step for Dedup {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn manner(&self) -> Manner {
        if self.added.is_empty() { Manner::Selects("duplicate") } else { Manner::Annotates }
    }

    fn makes(&self, column: &str) -> bool {
        self.added.contains(&column)
    }

    fn needs(&self, _: &Demand) -> Vec<String> {
        Vec::from_iter((!self.added.is_empty()).then(|| ROW_ID.into()))
    }

    fn checksum(&self) -> String {
        match &self.method {
            Method::Vectors(Some(model)) => model.centroids_checksum(),
            _ => String::new(),
        }
    }

    fn prepare(&self, input: &Dataset, context: &Context) -> Result<Findings> {
        let settings = &self.settings;
        let context = &seeded(context, settings);
        let name = settings.text("column");
        let threshold = settings.fraction("threshold").unwrap_or(1.0);
        let mut matches = Matches::new(threshold, !self.added.is_empty(), context);
        let report = match &self.method {
            Method::Exact => {
                let columns = input.text_column(name, input.blocks_of(None, context)?, context)?;
                matches.tally.text_column = Some(columns.schema.field(0).name().clone());
                texts::find(input, columns, &self.preference, &mut matches, context)?
            }
            Method::Vectors(model) => {
                let search = vectors::Search {
                    dataset: input,
                    column: VectorColumn::find(
                        input,
                        name,
                        model.as_ref().map(Model::dimension),
                        settings,
                        context,
                    )?,
                    backend: open_device(settings, context)?,
                    model: model.clone(),
                    clusters: settings.positive("clusters")?,
                    preference: &self.preference,
                    context,
                };
                search.find(&mut matches)?
            }
        };
        let (findings, tally) = matches.finish(report, context)?;
        self.tally.get_or_init(|| tally);
        Ok(findings)
    }

    fn apply(&self, rows: &Rows, demand: &Demand, notes: &[u8]) -> Result<Applied> {
        let positions = (0..rows.batch.num_rows()).map(|row| rows.row_id(row));
        let matches: Vec<Option<Match>> =
            positions.clone().map(|row| Match::noted(notes, row)).collect();
        let column = |field: &FieldRef| -> ArrayRef {
            let matches = matches.iter();
            match field.name().as_str() {
                SCORE => Arc::new(Float32Array::from_iter_values(
                    matches.map(|found| found.map_or(NO_SCORE, |found| found.score)),
                )),
                NEAREST_ID => Arc::new(UInt64Array::from_iter(
                    matches.map(|found| found.map(|found| self.ids.id(found.nearest))),
                )),
                _ => Arc::new(UInt64Array::from_iter_values(
                    positions.clone().map(|row| self.ids.id(row)),
                )),
            }
        };
        Ok(Applied { columns: demand.columns.iter().map(column).collect(), dropped: Vec::new() })
    }
}
