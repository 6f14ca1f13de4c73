//! `sample`: the rows of one subset, in input order.
//!
//! A subset is the longest start of an order of the rows that is within a limit. The job of this
//! name shares the orders, the limits and the measures, and writes several subsets in that order.

pub(crate) mod balance;
pub(crate) mod limit;
pub(crate) mod measure;

use std::sync::{Arc, OnceLock};

use arrow_array::BooleanArray;
use arrow_schema::{DataType, Field, FieldRef, Schema, SchemaRef};
use limit::Limit;
use measure::{Measure, group_hashes};
use roaring::RoaringTreemap;

use super::kind::{REJECTED, SCORES, SEED, StepKind, seeded};
use crate::dataset::step::{Applied, Demand, Findings, Manner, Step};
use crate::dataset::{Columns, Dataset, Reading, Rows};
use crate::error::{At, Error, Result};
use crate::options::{COLUMN, Kind, Settings, Spec, TOKENIZER, Table};
use crate::runtime::Context;
use crate::runtime::random::hash;
use crate::schema::{ROW_ID, with_added};
use crate::storage::Sorter;
use crate::tokenize::SPECIAL_TOKENS;

pub(crate) const RATIOS: Spec =
    Spec::new("ratios", Kind::Numbers, "The subset's share of the whole, above 0 and up to 1");
pub(crate) const SIZES: Spec = Spec::new(
    "sizes",
    Kind::List,
    "Or its size outright, such as `10GB` of bytes or `1B` of tokens",
);
pub(crate) const BY: Spec = Spec::new(
    "by",
    Kind::Choice(&["bytes", "rows", "tokens"]),
    "What a size counts: the text's UTF-8 bytes, rows, or tokens as `pack` counts them",
)
.default("bytes");
pub(crate) const BOS: Spec =
    Spec::new("bos", Kind::Token, "Count this token before each document. Default: `false`");
pub(crate) const EOS: Spec =
    Spec::new("eos", Kind::Token, "Count this token after each document. Default: `true`");
pub(crate) const SHUFFLE: Spec = Spec::new(
    "shuffle",
    Kind::Bool,
    "Draw the rows uniformly, rather than take the first. They stay in input order",
)
.default("false");
pub(crate) const BALANCE_BY: Spec = Spec::new(
    "balance_by",
    Kind::Text,
    "Draw evenly from the groups of this column, and take small ones whole",
);

pub(super) static KIND: StepKind = StepKind {
    table: Table {
        name: "sample",
        summary: "Keep one subset of the rows",
        own: &[
            RATIOS,
            SIZES,
            COLUMN,
            BY,
            TOKENIZER,
            BOS,
            EOS,
            SPECIAL_TOKENS,
            SHUFFLE,
            BALANCE_BY,
            SEED,
            Spec {
                help: "Drop no row, and add `in_sample`, which says whether it is in the subset",
                ..SCORES
            },
            REJECTED,
        ],
        common: &[],
    },
    example: "stook sample corpus/ --ratios 0.1 --shuffle then pack --tokenizer bytes --output shards/",
    new: Sample::new,
};

const IN_SAMPLE: &str = "in_sample";

struct Sample {
    settings: Arc<Settings>,
    schema: SchemaRef,
    limit: Limit,
    measure: Measure,
    group: Option<FieldRef>,
    has_scores: bool,
    /// The ids of the rows outside the subset, read from the notes.
    left_out: OnceLock<RoaringTreemap>,
}

impl Sample {
    #[expect(clippy::new_ret_no_self)]
    fn new(input: &Dataset, settings: Arc<Settings>) -> Result<Arc<dyn Step>> {
        let [(_, limit)] = limit::parse(&settings)?[..] else {
            return Err(Error::argument(
                "the step sample takes one ratio or size (several subsets need the job, at a chain's end)",
            ));
        };
        let measure = Measure::new(None, &settings, input.opening_context())?;
        if !matches!(measure, Measure::Rows) {
            input.check_text_column(settings.text("column"))?;
        }
        let has_scores = settings.flag(SCORES.name);
        let added = has_scores.then(|| Field::new(IN_SAMPLE, DataType::Boolean, false));
        Ok(Arc::new(Self {
            schema: with_added(&*input.schema()?, added, SCORES.name)?,
            limit,
            measure,
            group: settings
                .text("balance_by")
                .map(|name| input.field(name))
                .transpose()
                .at("option balance_by")?,
            has_scores,
            left_out: OnceLock::new(),
            settings,
        }))
    }

    /// The text first, if it is measured, and the group last.
    fn columns(&self, input: &Dataset, context: &Context) -> Result<Columns> {
        let measured = match self.measure {
            Measure::Rows => input.rows_alone()?,
            _ => input.text_column(
                self.settings.text("column"),
                input.blocks_of(None, context)?,
                context,
            )?,
        };
        match &self.group {
            Some(group) if measured.schema.fields().find(group.name()).is_none() => input.columns(
                Arc::new(Schema::new([measured.schema.fields(), &[group.clone()][..]].concat())),
            ),
            _ => Ok(measured),
        }
    }

    /// Each row's size under its place in the order, with its id and group; all ids; and the total size.
    fn draw(&self, input: &Dataset, context: &Context) -> Result<(Sorter, RoaringTreemap, u64)> {
        let blocks = input.blocks_of(None, context)?;
        let meter = context.monitor.meter("sample", "bytes", input.bytes_of(blocks.clone()));
        let reading = Reading {
            blocks,
            columns: self.columns(input, context)?,
            batch_bytes: 1 << 20,
            row_ids: true,
        };
        let measure = self.measure.clone();
        let has_groups = self.group.is_some();
        let for_workers = context.clone();
        let new_worker = move || {
            let mut sizer = measure.sizer(&for_workers);
            move |rows: Rows| {
                let sizes = sizer.sizes(&rows.batch, 0)?;
                let groups = group_hashes(&rows.batch, has_groups)?;
                let ids = Vec::from_iter((0..sizes.len()).map(|row| rows.row_id(row)));
                Ok((ids, sizes, groups, rows.stored))
            }
        };
        let shuffles = self.settings.flag(SHUFFLE.name);
        let mut drawn = Sorter::new(context);
        let mut all = RoaringTreemap::new();
        let mut total = 0;
        for next in input.read(reading, context, new_worker)? {
            let (ids, sizes, groups, stored) = next?;
            for ((&id, size), group) in ids.iter().zip(sizes).zip(groups) {
                let key = if shuffles { hash(context.seed, id) } else { 0 };
                drawn.push(key, size, bytemuck::bytes_of(&[id, group]))?;
                total += size;
            }
            all.extend(ids);
            meter.advance(stored);
        }
        meter.finish();
        Ok((drawn, all, total))
    }
}

impl Step for Sample {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn manner(&self) -> Manner {
        if self.has_scores { Manner::Annotates } else { Manner::Selects("not sampled") }
    }

    fn makes(&self, column: &str) -> bool {
        self.has_scores && column == IN_SAMPLE
    }

    fn needs(&self, _: &Demand) -> Vec<String> {
        Vec::from_iter(self.has_scores.then(|| ROW_ID.into()))
    }

    fn checksum(&self) -> String {
        self.measure.checksum()
    }

    fn prepare(&self, input: &Dataset, context: &Context) -> Result<Findings> {
        let context = &seeded(context, &self.settings);
        let (drawn, mut left_out, total) = self.draw(input, context)?;
        let order = if self.group.is_some() { balance::level(drawn, context)?.0 } else { drawn };
        let mut order = order.sorted()?;
        let mut room = self.limit.of(total);
        if matches!(self.limit, Limit::Size(size) if size > total) {
            let by = self.settings.required(BY.name)?;
            context.monitor.warn(&format!("sample: the whole input has only {total} {by}"));
        }
        while let Some(row) = order.next()? {
            if row.value > room {
                break;
            }
            room -= row.value;
            left_out.remove(bytemuck::pod_read_unaligned(&row.bytes[..size_of::<u64>()]));
        }
        if !self.has_scores {
            return Ok(Findings { dropped: left_out, ..Findings::default() });
        }
        let mut notes = Vec::new();
        left_out.serialize_into(&mut notes)?;
        Ok(Findings { notes: notes.into(), ..Findings::default() })
    }

    fn apply(&self, rows: &Rows, _: &Demand, notes: &[u8]) -> Result<Applied> {
        if self.left_out.get().is_none() {
            let left_out = RoaringTreemap::deserialize_from(notes)?;
            self.left_out.get_or_init(|| left_out);
        }
        let is_in = |row| self.left_out.get().map(|left_out| !left_out.contains(rows.row_id(row)));
        let in_sample: BooleanArray = (0..rows.batch.num_rows()).map(is_in).collect();
        Ok(Applied { columns: vec![Arc::new(in_sample)], dropped: Vec::new() })
    }
}
