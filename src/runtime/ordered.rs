//! Parallel work with results in input order, within a memory budget.
//!
//! The input is a sequence of lanes. A lane (a row group, a compressed file) yields items one
//! after the other. Several lanes are read at once, and items are mapped on any thread.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::context::Context;
use super::monitor::Cancel;
use super::pool::Pool;
use crate::error::{Error, ErrorKind, Result, catch};

/// Items, each with the bytes that it holds until its result is taken.
pub(crate) type Lane<I> = Box<dyn Iterator<Item = (I, usize)> + Send>;

/// The results, as an iterator. Dropping it stops the workers.
pub(crate) struct Ordered<T> {
    results: Arc<dyn Results<T>>,
    cancel: Cancel,
    /// Empty once the work has ended.
    pools: Vec<Pool>,
    /// The threads that may yet be started, should all the others be busy.
    unstarted: usize,
    /// What each thread runs. `None` once all have started.
    work: Option<Arc<dyn Fn() + Send + Sync>>,
    process: u32,
}

impl<T: Send + 'static> Ordered<T> {
    /// Starts the work. Each thread calls `new_worker` once for its mapping function.
    pub fn start<I: 'static, W: FnMut(I) -> Result<T>>(
        context: &Context,
        budget: usize,
        lanes: impl Iterator<Item = Lane<I>> + Send + 'static,
        new_worker: impl Fn() -> W + Send + Sync + 'static,
    ) -> Result<Self> {
        let state = State {
            unopened: Some(Box::new(lanes)),
            open: VecDeque::new(),
            lanes_taken: 0,
            held: 0,
            busy: 0,
            waiting: 0,
            stopped: false,
            weigh: |_| 0,
        };
        let shared = Arc::new(Shared {
            state: Mutex::new(state),
            can_work: Condvar::new(),
            can_take: Condvar::new(),
            threads: context.threads,
            budget,
        });
        let results = shared.clone();
        let cancel = context.monitor.cancel.child();
        let for_workers = cancel.clone();
        let work = Arc::new(move || {
            let _watch = for_workers.watch();
            shared.work(&new_worker);
        });
        let mut ordered = Self {
            results,
            cancel,
            pools: Vec::new(),
            unstarted: context.threads,
            work: Some(work),
            process: std::process::id(),
        };
        ordered.add_workers()?;
        Ok(ordered)
    }
}

impl<T> Ordered<T> {
    /// For results that are much larger than their items: counts those bytes against the budget too.
    pub fn weighing(self, weigh: fn(&T) -> usize) -> Self {
        self.results.set_weigh(weigh);
        self
    }

    /// Its threads do not exist in a forked child.
    pub fn check_process(&self) -> Result<()> {
        if self.process != std::process::id() {
            return Err(Error::argument("this reading began before fork; start it again"));
        }
        Ok(())
    }

    fn add_workers(&mut self) -> Result<()> {
        let Some(work) = self.work.clone() else { return Ok(()) };
        let pool = Pool::new(self.unstarted)?;
        pool.rayon().spawn_broadcast(move |_| work());
        self.unstarted = self.unstarted.saturating_sub(pool.thread_count());
        self.pools.push(pool);
        if self.unstarted == 0 {
            self.work = None;
        }
        Ok(())
    }

    fn take(&mut self) -> Result<Option<T>> {
        self.check_process()?;
        let started = || self.pools.iter().map(Pool::thread_count).sum::<usize>();
        if self.unstarted > 0 && self.results.busy_workers() == started() {
            self.add_workers()?;
        }
        self.results.take(&self.cancel).transpose()
    }

    fn stop(&mut self) {
        let pools = std::mem::take(&mut self.pools);
        let work = self.work.take();
        if self.process != std::process::id() {
            // The threads stayed in the parent, and may hold the lock for ever.
            std::mem::forget((pools, work, self.results.clone()));
        } else if !pools.is_empty() {
            self.cancel.trigger();
            self.results.stop();
            drop(pools);
        }
    }
}

impl<T> Iterator for Ordered<T> {
    type Item = Result<T>;

    fn next(&mut self) -> Option<Result<T>> {
        if self.pools.is_empty() {
            return None;
        }
        let next = self.take().transpose();
        if !matches!(next, Some(Ok(_))) {
            self.stop();
        }
        next
    }
}

impl<T> Drop for Ordered<T> {
    fn drop(&mut self) {
        self.stop();
    }
}

/// The consumer's side, which hides the type of the items.
trait Results<T>: Send + Sync {
    fn take(&self, cancel: &Cancel) -> Option<Result<T>>;
    fn busy_workers(&self) -> usize;
    fn set_weigh(&self, weigh: fn(&T) -> usize);
    fn stop(&self);
}

struct Shared<I, T> {
    state: Mutex<State<I, T>>,
    can_work: Condvar,
    can_take: Condvar,
    threads: usize,
    budget: usize,
}

struct State<I, T> {
    unopened: Option<Box<dyn Iterator<Item = Lane<I>> + Send>>,
    open: VecDeque<OpenLane<I, T>>,
    lanes_taken: usize,
    /// Bytes held by items whose results are not yet taken.
    held: usize,
    /// The workers that are reading or mapping an item.
    busy: usize,
    /// The workers that wait for a lane. Waking none would still cost a system call.
    waiting: usize,
    stopped: bool,
    /// The bytes that a result holds beyond its item's.
    weigh: fn(&T) -> usize,
}

struct OpenLane<I, T> {
    /// `None` while a worker reads from it, and once it has ended.
    items: Option<Lane<I>>,
    ended: bool,
    results: VecDeque<(Option<Result<T>>, usize)>,
    results_taken: usize,
}

impl<I, T> State<I, T> {
    fn lane(&mut self, number: usize) -> &mut OpenLane<I, T> {
        &mut self.open[number - self.lanes_taken]
    }
}

impl<I, T> Shared<I, T> {
    /// Keeps lanes without items from piling up behind a slow one.
    const MOST_OPEN_LANES: usize = 4096;

    /// No forked child takes this lock, so `fork` need not wait for it.
    fn lock(&self) -> MutexGuard<'_, State<I, T>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn work<W: FnMut(I) -> Result<T>>(&self, new_worker: &impl Fn() -> W) {
        let mut worker = None;
        while let Some((number, mut items)) = self.wait_for_lane() {
            let (item, bytes) = match catch(ErrorKind::Internal, || Ok(items.next())) {
                Ok(Some((item, bytes))) => (Ok(item), bytes),
                Err(error) => (Err(error), 0),
                Ok(None) => {
                    drop(items);
                    let mut state = self.lock();
                    state.lane(number).ended = true;
                    state.busy -= 1;
                    drop(state);
                    self.can_take.notify_one();
                    self.can_work.notify_all();
                    continue;
                }
            };
            let mut state = self.lock();
            state.held += bytes;
            let lane = state.lane(number);
            let position = lane.results_taken + lane.results.len();
            lane.results.push_back((None, bytes));
            lane.items = item.is_ok().then_some(items);
            let is_awaited = state.waiting > 0;
            drop(state);
            if is_awaited {
                self.can_work.notify_one();
            }

            let result =
                catch(ErrorKind::Internal, || worker.get_or_insert_with(new_worker)(item?));
            let mut state = self.lock();
            let more_bytes = result.as_ref().map_or(0, state.weigh);
            state.held += more_bytes;
            let lane = state.lane(number);
            let place = position - lane.results_taken;
            lane.results[place] = (Some(result), bytes + more_bytes);
            state.busy -= 1;
            // For any other result, the consumer would only wake to wait again.
            let is_next = number == state.lanes_taken && place == 0;
            drop(state);
            if is_next {
                self.can_take.notify_one();
            }
        }
    }

    /// Claims the earliest lane that may be read, or `None` when the work is over.
    fn wait_for_lane(&self) -> Option<(usize, Lane<I>)> {
        let mut state = self.lock();
        loop {
            let reading = state.open.iter().filter(|lane| !lane.ended).count();
            if state.stopped || (state.unopened.is_none() && reading == 0) {
                return None;
            }
            let has_room = state.held < self.budget;
            // The first lane goes on even without room, or the consumer would wait for ever.
            let ready = state.open.iter().enumerate().position(|(i, lane)| {
                lane.items.is_some() && (has_room || (i == 0 && lane.results.len() < 2))
            });
            if let Some(i) = ready {
                state.busy += 1;
                return Some((state.lanes_taken + i, state.open[i].items.take()?));
            }
            let may_open = has_room || state.open.is_empty();
            if may_open
                && reading < self.threads
                && state.open.len() < Self::MOST_OPEN_LANES
                && let Some(unopened) = &mut state.unopened
            {
                match unopened.next() {
                    items @ Some(_) => {
                        let results = VecDeque::new();
                        state.open.push_back(OpenLane {
                            items,
                            ended: false,
                            results,
                            results_taken: 0,
                        });
                    }
                    None => {
                        state.unopened = None;
                        self.can_take.notify_one();
                        self.can_work.notify_all();
                    }
                }
                continue;
            }
            state.waiting += 1;
            state = self.can_work.wait(state).unwrap_or_else(PoisonError::into_inner);
            state.waiting -= 1;
        }
    }

    fn wait_for_result<'a>(
        &self,
        state: MutexGuard<'a, State<I, T>>,
    ) -> MutexGuard<'a, State<I, T>> {
        // Cancel is a bare flag, so that a signal handler may set it. Hence the polling.
        let woken = self.can_take.wait_timeout(state, Duration::from_millis(50));
        woken.unwrap_or_else(PoisonError::into_inner).0
    }
}

impl<I, T: Send> Results<T> for Shared<I, T> {
    fn take(&self, cancel: &Cancel) -> Option<Result<T>> {
        let mut state = self.lock();
        loop {
            // A consumer that is itself a worker must also end with its own job.
            if let Err(error) = cancel.check().and_then(|()| Cancel::check_watched()) {
                return Some(Err(error));
            }
            let all_opened = state.unopened.is_none();
            match state.open.front_mut() {
                None if all_opened => return None,
                Some(lane) if matches!(lane.results.front(), Some((Some(_), _))) => {
                    let (result, bytes) = lane.results.pop_front()?;
                    lane.results_taken += 1;
                    state.held -= bytes;
                    if state.waiting > 0 {
                        self.can_work.notify_all();
                    }
                    return result;
                }
                Some(lane) if lane.ended && lane.results.is_empty() => {
                    state.open.pop_front();
                    state.lanes_taken += 1;
                    self.can_work.notify_all();
                }
                _ => state = self.wait_for_result(state),
            }
        }
    }

    fn set_weigh(&self, weigh: fn(&T) -> usize) {
        self.lock().weigh = weigh;
    }

    fn busy_workers(&self) -> usize {
        self.lock().busy
    }

    fn stop(&self) {
        self.lock().stopped = true;
        self.can_work.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::random::Random;

    fn lanes(sizes: Vec<u64>) -> impl Iterator<Item = Lane<u64>> + Send {
        sizes.into_iter().scan(0, |next, size| {
            *next += size;
            Some(Box::new((*next - size..*next).map(|n| (n, 10usize))) as Lane<u64>)
        })
    }

    #[test]
    fn results_keep_their_order_under_any_budget() {
        let mut random = Random::new(1);
        for _ in 0..200 {
            let sizes: Vec<u64> = (0..random.below(20)).map(|_| random.below(9)).collect();
            let expected: Vec<u64> = (0..sizes.iter().sum()).collect();
            let context = Context::for_test(1 + random.below(5) as usize);
            let budget = random.below(100) as usize;
            let results = Ordered::start(&context, budget, lanes(sizes), || Ok).unwrap();
            assert_eq!(results.collect::<Result<Vec<_>>>().unwrap(), expected);
        }
    }

    #[test]
    fn a_panic_is_an_error_and_not_the_end() {
        let worker = || |n: u64| if n == 7 { panic!("seven") } else { Ok(n) };
        let results = Ordered::start(&Context::for_test(3), 50, lanes(vec![5, 5, 5]), worker);
        let results: Vec<_> = results.unwrap().collect();
        assert_eq!(results.len(), 8);
        assert!(results[7].as_ref().unwrap_err().to_string().contains("seven"));
    }
}
