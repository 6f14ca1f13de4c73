//! Makes an epoch's batches ahead: one thread at a time plans a step, and any gathers its rows.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use foldhash::HashMap;

use super::lane::{Decoders, Lane};
use super::piece::{Picked, Piece};
use super::schedule::{Pick, Schedule};
use super::source::{Layout, Source};
use super::state::{Cursor, Kind};
use crate::error::{Error, Result};
use crate::runtime::{self, Buffers, Context, Ordered, Pool};

/// So many small batches are handed over at once, since waking a thread costs as much as making one.
const MOST_STEPS_AT_ONCE: u64 = 16;
const GROUP_BYTES: u64 = 4 << 20;

/// A batch's rows, and where the sequence stands after them.
pub(super) type Step = (Piece, Cursor);

pub(super) struct Epoch {
    pub sources: Vec<Arc<Source>>,
    pub schedule: Schedule,
    pub cursor: Cursor,
    /// A sampler's row ids.
    pub row_ids: Option<Arc<Vec<u64>>>,
}

/// What one dataset gives to a batch.
enum Wanted {
    Picked(Picked),
    Places(Vec<(usize, u64)>),
    RowIds(Vec<u64>),
}

struct Planned {
    /// By dataset.
    wanted: Vec<Option<Wanted>>,
    picks: Vec<Pick>,
    after: Cursor,
}

struct Planner {
    epoch: Epoch,
    /// By dataset and its epoch.
    layouts: HashMap<(usize, u64), (Layout, HashMap<u64, Lane>)>,
    decoders: Option<Decoders>,
}

pub(super) fn start(
    epoch: Epoch,
    readahead: u64,
    buffers: &Buffers,
    context: &Context,
) -> Result<Ordered<Vec<Result<Step>>>> {
    let sources = epoch.sources.clone();
    let buffers = buffers.clone();
    let in_blocks = sources.iter().filter(|source| source.kind == Kind::Blocks).count();
    let new_decoders = || {
        // Remote streams mostly wait.
        let threads = if sources.iter().any(|source| source.data.is_remote()) {
            context.threads.max(8)
        } else {
            context.threads
        };
        let windows = 2 * in_blocks * epoch.schedule.lanes_in_use() as usize;
        Ok::<_, Error>(Decoders {
            pool: Pool::new(threads)?,
            cancel: context.monitor.cancel.child(),
            memory: context.memory,
            windows,
        })
    };
    let decoders = (in_blocks > 0).then(new_decoders).transpose()?;

    let row_bytes = |source: &Arc<Source>| {
        let (bytes, rows) = source
            .data
            .units()
            .iter()
            .fold((0, 0), |all, unit| (all.0 + unit.bytes, all.1 + unit.rows));
        bytes / rows.max(1)
    };
    let batch_bytes = sources
        .iter()
        .map(row_bytes)
        .max()
        .unwrap_or(0)
        .max(1)
        .saturating_mul(epoch.schedule.sharing.batch_size);
    // Compressed rows may be several times as large in memory.
    let ahead = readahead.min(context.memory as u64 / 8 / batch_bytes).max(1);
    let at_once = (GROUP_BYTES / batch_bytes).min(ahead / 4).clamp(1, MOST_STEPS_AT_ONCE) as usize;
    let mut planner = Planner { epoch, layouts: HashMap::default(), decoders };
    let mut steps = std::iter::from_fn(move || planner.plan().transpose())
        .scan(false, |failed, step| (!std::mem::replace(failed, step.is_err())).then_some(step));
    let groups = std::iter::from_fn(move || {
        Some((steps.by_ref().take(at_once).collect::<Vec<_>>(), at_once))
            .filter(|(group, _)| !group.is_empty())
    });
    Ordered::start(
        context,
        ahead as usize,
        std::iter::once(Box::new(groups) as runtime::Lane<_>),
        move || {
            let sources = sources.clone();
            let buffers = buffers.clone();
            move |group: Vec<Result<Planned>>| {
                Ok(group.into_iter().map(|step| gather(step?, &sources, &buffers)).collect())
            }
        },
    )
}

impl Planner {
    fn plan(&mut self) -> Result<Option<Planned>> {
        let Some(picks) =
            self.epoch.schedule.advance(&mut self.epoch.cursor).filter(|picks| !picks.is_empty())
        else {
            return Ok(None);
        };
        let mut wanted: Vec<Option<Wanted>> = self.epoch.sources.iter().map(|_| None).collect();
        for pick in &picks {
            let source = self.epoch.sources[pick.source].clone();
            let own = wanted[pick.source].get_or_insert_with(|| match source.kind {
                Kind::Blocks => Wanted::Picked(Picked::default()),
                Kind::Rows => Wanted::Places(Vec::new()),
                Kind::Sampler => Wanted::RowIds(Vec::new()),
            });
            match own {
                Wanted::Picked(picked) => self.pick(source, pick, picked)?,
                Wanted::Places(places) => places.push(source.row_at(pick.epoch, pick.position)),
                Wanted::RowIds(ids) => {
                    ids.extend(self.epoch.row_ids.as_ref().map(|all| all[pick.position as usize]))
                }
            }
        }
        // A dataset of a mixture that has begun its next epoch is done with the last.
        let places = &self.epoch.cursor.sources;
        self.layouts
            .retain(|(source, epoch), _| places.get(*source).is_none_or(|own| own.epoch == *epoch));
        Ok(Some(Planned { wanted, picks, after: self.epoch.cursor.clone() }))
    }

    fn pick(&mut self, source: Arc<Source>, pick: &Pick, picked: &mut Picked) -> Result<()> {
        let (layout, lanes) = self
            .layouts
            .entry((pick.source, pick.epoch))
            .or_insert_with(|| (source.layout(pick.epoch), HashMap::default()));
        let number = pick.position % source.lanes();
        let row = pick.position / source.lanes();
        let lane = match lanes.entry(number) {
            Entry::Occupied(lane) => lane.into_mut(),
            Entry::Vacant(place) => {
                place.insert(Lane::new(source.clone(), source.lane(layout, number)))
            }
        };
        lane.pick(row, picked, self.decoders.as_ref().expect("block data has decoders"))
    }
}

fn gather(
    Planned { wanted, picks, after }: Planned,
    sources: &[Arc<Source>],
    buffers: &Buffers,
) -> Result<Step> {
    let rows_of = |(wanted, source): (Option<Wanted>, &Arc<Source>)| {
        let rows = match wanted? {
            Wanted::Picked(picked) => picked.gather(buffers),
            Wanted::Places(places) => source.data.fetch(&places, buffers),
            Wanted::RowIds(ids) => source.data.take(&ids, buffers),
        };
        Some(rows.and_then(|rows| source.data.finish(rows)))
    };
    let mut pieces = wanted
        .into_iter()
        .zip(sources)
        .map(|own| rows_of(own).transpose())
        .collect::<Result<Vec<Option<Piece>>>>()?;
    if sources.len() == 1
        && let [only] = &mut pieces[..]
    {
        return Ok((only.take().expect("a step has rows"), after));
    }
    let pieces: Vec<_> = pieces.into_iter().map(|piece| piece.map(Arc::new)).collect();
    let mut mixed = Picked::default();
    let mut used = vec![0; sources.len()];
    for Pick { source, .. } in picks {
        mixed.push(pieces[source].as_ref().expect("each pick was gathered"), used[source]);
        used[source] += 1;
    }
    Ok((mixed.gather(buffers)?, after))
}
