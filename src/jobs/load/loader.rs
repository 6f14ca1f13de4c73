//! The loader: it keeps the place in the sequence, and hands out one batch after another.

use std::sync::Arc;

use arrow_schema::SchemaRef;

use super::batch::{Batch, Form};
use super::data::Data;
use super::feed;
use super::open::open_data;
use super::options::{self, OPTIONS, ShardBy, Sharing};
use super::schedule::Schedule;
use super::source::Source;
use super::state::{Cursor, Kind, Order, State};
use crate::dataset::Dataset;
use crate::error::{Error, Result};
use crate::options::{Options, Settings};
use crate::runtime::{Buffers, Cancel, Context, Isa, Ordered, Report};
use crate::storage::Stored;

type Sampler = Box<dyn Fn(u64) -> Result<Vec<u64>> + Send>;

/// Gives one epoch after another. It is for one thread at a time; dropping it stops its work.
pub struct Loader {
    settings: Settings,
    context: Context,
    sharing: Sharing,
    data: Vec<Arc<dyn Data>>,
    form: Arc<Form>,
    sampler: Option<Sampler>,
    order: Order,
    /// What has been handed out.
    cursor: Cursor,
    /// Worked out from the order when first needed.
    sources: Vec<Arc<Source>>,
    /// The sampler's ids, and the epoch that they are for.
    sampled: Option<(u64, Arc<Vec<u64>>)>,
    feed: Option<Feed>,
    rows: u64,
    batches: u64,
}

struct Feed {
    groups: Ordered<Vec<Result<feed::Step>>>,
    group: std::vec::IntoIter<Result<feed::Step>>,
    step_len: u64,
}

impl Loader {
    /// Counts the rows, and reads nothing else yet. Several datasets need the option `weights`.
    pub fn open(datasets: &[Dataset], options: &Options) -> Result<Self> {
        let settings = Settings::new(&OPTIONS, options)?;
        let mut context = settings.context()?;
        // A switch of its own, so that closing it stops no other call.
        context.monitor.cancel = context.monitor.cancel.child();
        let sharing = Sharing::new(&settings)?;
        let weights = options::weights(&settings, datasets.len())?;
        let _watch = context.watch();
        let lanes = options::bounded(&settings, "lanes")?;
        if sharing.shard_by != ShardBy::Balanced && (weights.is_some() || lanes > Some(1)) {
            return Err(Error::argument("the options weights and lanes need shard_by=balanced"));
        }
        let data = open_data(datasets, &settings, &context)?;
        let order = first_order(&settings, sharing, lanes, weights, &data, &context)?;
        let buffers = Buffers::new(context.pipeline_bytes());
        let form = Arc::new(Form {
            schema: data[0].schema(),
            keeps_uint64: settings.flag("keep_uint64"),
            isa: Isa::choose()?,
            buffers,
        });
        let cursor = Cursor::at_start_of(settings.number("epoch").unwrap_or(0), &order);
        Ok(Self {
            settings,
            context,
            sharing,
            data,
            form,
            sampler: None,
            order,
            cursor,
            sources: Vec::new(),
            sampled: None,
            feed: None,
            rows: 0,
            batches: 0,
        })
    }

    /// Stops this loader for good, from any thread.
    pub(crate) fn stop_switch(&self) -> Cancel {
        self.context.monitor.cancel.clone()
    }

    /// The columns of every batch.
    pub fn schema(&self) -> SchemaRef {
        self.form.schema.clone()
    }

    /// Has `sampler` give each epoch's row ids, for all ranks together. It must give the same on each.
    pub fn set_sampler(
        &mut self,
        sampler: impl Fn(u64) -> Result<Vec<u64>> + Send + 'static,
    ) -> Result<()> {
        let order = &mut self.order;
        if order.shuffle
            || order.samples.is_some()
            || order.weights.is_some()
            || order.shard_by == ShardBy::Fragment
        {
            return Err(Error::argument(
                "a sampler makes the order itself, and goes without shuffle, samples, weights and shard_by=fragment",
            ));
        }
        order.kinds = vec![Kind::Sampler];
        self.sampler = Some(Box::new(sampler) as Sampler);
        self.sampled = None;
        self.feed = None;
        self.sources = Vec::new();
        Ok(())
    }

    /// Goes to the start of another epoch. In the current one it stays where it is, so that a restored place is kept.
    pub fn set_epoch(&mut self, epoch: u64) {
        if epoch != self.cursor.epoch {
            // A mixture's datasets go on where they are, if this is the next epoch.
            let is_next = Some(epoch) == self.cursor.epoch.checked_add(1);
            self.cursor = if is_next {
                self.cursor.next_epoch()
            } else {
                Cursor::at_start_of(epoch, &self.order)
            };
            self.feed = None;
        }
    }

    /// The batches that this rank has left in the epoch.
    pub fn steps(&mut self) -> Result<u64> {
        Ok(self.schedule()?.steps(self.cursor.position))
    }

    /// The next batch. `None` ends an epoch, and the call after that begins the next.
    pub fn next_batch(&mut self) -> Result<Option<Batch>> {
        if self.feed.is_none() {
            self.feed = Some(self.start_feed()?);
        }
        let feed = self.feed.as_mut().expect("it was just started");
        let step = self.cursor.position.div_ceil(feed.step_len);
        match feed.next() {
            Ok(Some((rows, after))) => {
                self.cursor = after;
                self.rows += rows.len() as u64;
                self.batches += 1;
                Ok(Some(Batch { rows, form: self.form.clone(), step }))
            }
            Ok(None) => {
                self.cursor = self.after_epoch()?;
                self.feed = None;
                Ok(None)
            }
            // The place stays, and the next call tries again from there.
            Err(error) => {
                self.feed = None;
                Err(error)
            }
        }
    }

    /// Small JSON, the same on every rank after the same number of steps. It counts only batches handed out.
    pub fn state(&mut self) -> Result<String> {
        let has_ended = self.cursor.position > 0
            && self.sharing.shard_by != ShardBy::Fragment
            && self.schedule()?.has_ended(self.cursor.position);
        let cursor = if has_ended || self.has_every_fragment_ended() {
            self.cursor.next_epoch()
        } else {
            self.cursor.clone()
        };
        let mut state = self.state_at(cursor);
        // A rank whose last batch was short has taken as many steps as the others.
        if self.sharing.shard_by == ShardBy::Fragment {
            state.cursor.position = state.cursor.position.next_multiple_of(self.sharing.batch_size);
        }
        Ok(String::from_utf8_lossy(&state.to_bytes()).into_owned())
    }

    /// Goes on from a state, which may be of another world size and batch size.
    pub fn restore(&mut self, state: &str) -> Result<()> {
        let saved = State::from_bytes(state.as_bytes())?;
        let fresh = self.state_at(self.cursor.clone());
        let (order, cursor) = saved.resumed_by(fresh, &self.settings)?;
        self.order = order;
        self.cursor = cursor;
        self.feed = None;
        self.sources = Vec::new();
        Ok(())
    }

    /// What has been handed out so far, and how.
    pub fn report(&self) -> Report {
        let report = Report::new("load")
            .with("rows", self.rows)
            .with("batches", self.batches)
            .with("epoch", self.cursor.epoch)
            .with("rank", self.sharing.rank)
            .with("world_size", self.sharing.world_size)
            .with("lanes", self.order.lanes)
            .with("code_path", serde_json::to_value(self.order.kinds[0]).unwrap_or_default());
        let report = match &self.data[..] {
            [only] => only.report(report),
            all => {
                let sources = all.iter().map(|data| data.report(Report::default()).into_value());
                report.with("sources", Vec::from_iter(sources))
            }
        };
        report.timed(&self.context)
    }

    fn start_feed(&mut self) -> Result<Feed> {
        let schedule = self.schedule()?;
        let step_len = schedule.step_len();
        let epoch = feed::Epoch {
            sources: self.sources.clone(),
            schedule,
            cursor: self.cursor.clone(),
            row_ids: self.sampled.as_ref().map(|(_, ids)| ids.clone()),
        };
        let readahead = self.settings.number("readahead").unwrap_or(0);
        let groups = feed::start(epoch, readahead, &self.form.buffers, &self.context)?;
        Ok(Feed { groups, group: Vec::new().into_iter(), step_len })
    }

    fn state_at(&self, cursor: Cursor) -> State {
        let started_with = (self.sharing.shard_by != ShardBy::Balanced)
            .then_some([self.sharing.world_size, self.sharing.batch_size]);
        State {
            order: self.order.clone(),
            started_with,
            cursor,
            data: self.data.iter().map(|data| data.facts()).collect(),
        }
    }

    fn has_every_fragment_ended(&self) -> bool {
        let has_ended = |rank| {
            let sharing = Sharing { rank, ..self.sharing };
            let len = Source::new(self.data[0].clone(), 0, &self.order, sharing).len();
            Schedule { sharing, len, lanes: 1, mixture: Vec::new() }
                .has_ended(self.cursor.position.next_multiple_of(sharing.batch_size))
        };
        let mut ranks = std::iter::once(self.sharing.rank).chain(0..self.sharing.world_size);
        self.sharing.shard_by == ShardBy::Fragment
            && self.cursor.position > 0
            && ranks.all(has_ended)
    }

    /// A mixture's datasets also move on by a last step in which this rank has no rows.
    fn after_epoch(&mut self) -> Result<Cursor> {
        let schedule = self.schedule()?;
        let mut cursor = self.cursor.clone();
        while schedule.advance(&mut cursor).is_some() {}
        Ok(cursor.next_epoch())
    }

    fn schedule(&mut self) -> Result<Schedule> {
        let order = &self.order;
        let epoch = self.cursor.epoch;
        if self.sources.is_empty() {
            for (number, data) in self.data.iter().enumerate() {
                self.sources.push(Arc::new(Source::new(data.clone(), number, order, self.sharing)));
            }
        }
        let is_sampled = self.sampled.as_ref().is_some_and(|(known, _)| *known == epoch);
        if let Some(sampler) = &self.sampler
            && !is_sampled
        {
            self.sampled = Some((epoch, Arc::new(sampler(epoch)?)));
        }
        let mixture: Vec<(u64, u64)> = order
            .weights
            .iter()
            .flatten()
            .zip(&self.sources)
            .map(|(weight, source)| (*weight, source.len()))
            .collect();
        let len = match &self.sampled {
            Some((_, row_ids)) => row_ids.len() as u64,
            None if mixture.is_empty() => self.sources[0].len(),
            None => order.samples.unwrap_or(
                mixture.iter().filter(|(weight, _)| *weight > 0).map(|(_, rows)| rows).sum(),
            ),
        };
        let lanes = match order.kinds.contains(&Kind::Blocks) {
            true => order.lanes,
            // Grouping then only gives each rank its share of each dataset.
            false if mixture.len() > 1 => self.sharing.world_size,
            false => 1,
        };
        Ok(Schedule { sharing: self.sharing, len, lanes, mixture })
    }
}

impl Feed {
    fn next(&mut self) -> Result<Option<feed::Step>> {
        self.groups.check_process()?;
        if self.group.len() == 0 {
            self.group = self.groups.next().transpose()?.unwrap_or_default().into_iter();
        }
        self.group.next().transpose()
    }
}

/// The order that the options ask for. A restored state replaces it.
fn first_order(
    settings: &Settings,
    sharing: Sharing,
    lanes: Option<u64>,
    weights: Option<Vec<u64>>,
    data: &[Arc<dyn Data>],
    context: &Context,
) -> Result<Order> {
    let samples = settings.positive("samples")?;
    for (number, weight) in weights.iter().flatten().enumerate() {
        if *weight > 0 && data[number].rows() == 0 {
            return Err(Error::argument(format!("dataset {number} has a weight, but no rows")));
        }
    }
    let rows = data[0].rows();
    if weights.is_none() && samples > Some(rows) {
        context.monitor.warn(&format!("samples is more than the {rows} rows, so all are used"));
    }
    // A sample cannot be dealt out by file without counting each block's share of it.
    let by_rows = !(sharing.shard_by == ShardBy::Fragment && samples.is_some());
    let kind_of = |data: &Arc<dyn Data>| {
        if data.is_addressable() && by_rows { Kind::Rows } else { Kind::Blocks }
    };
    let usual_lanes = if sharing.shard_by == ShardBy::Balanced { sharing.world_size } else { 1 };
    Ok(Order {
        shuffle: settings.flag("shuffle"),
        seed: context.seed,
        lanes: lanes.unwrap_or(usual_lanes),
        window: options::bounded(settings, "window")?.unwrap_or(1),
        shard_by: sharing.shard_by,
        kinds: data.iter().map(kind_of).collect(),
        samples,
        weights,
    })
}
