//! Keeps `fork` from copying a lock while it is held.
//!
//! A child has only the thread that forked, so a lock that another thread held stays locked there
//! for ever. Hence `fork` first waits until no thread has a [`ForkDelay`], and none is given out
//! until it is done.

use std::cell::Cell;
use std::io;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// A holder may be in a callback that waits for the forking thread, as for Python's GIL.
const LONGEST_WAIT: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_micros(50);

/// The threads that have a delay.
static DELAYING: AtomicUsize = AtomicUsize::new(0);
/// The threads that are inside `fork`.
static FORKING: AtomicUsize = AtomicUsize::new(0);
thread_local!(static OWN_DELAYS: Cell<usize> = const { Cell::new(0) });

/// While it lives, `fork` on any other thread waits.
#[must_use]
pub(crate) struct ForkDelay(PhantomData<*const ()>);

impl ForkDelay {
    pub fn new() -> Self {
        if OWN_DELAYS.get() == 0 {
            register_handlers();
            join_the_delaying();
        }
        OWN_DELAYS.set(OWN_DELAYS.get() + 1);
        Self(PhantomData)
    }
}

impl Drop for ForkDelay {
    fn drop(&mut self) {
        OWN_DELAYS.set(OWN_DELAYS.get() - 1);
        if OWN_DELAYS.get() == 0 {
            DELAYING.fetch_sub(1, SeqCst);
        }
    }
}

/// A mutex's guard that no child inherits.
pub(crate) struct Locked<'a, T> {
    guard: MutexGuard<'a, T>,
    /// Dropped after the guard.
    _delay: ForkDelay,
}

/// Locks a mutex even if a holder panicked: that panic already fails the job.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> Locked<'_, T> {
    let delay = ForkDelay::new();
    Locked { guard: mutex.lock().unwrap_or_else(PoisonError::into_inner), _delay: delay }
}

impl<T> Deref for Locked<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.guard
    }
}

impl<T> DerefMut for Locked<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.guard
    }
}

/// Starts a thread. The standard library takes a lock of the whole process before `work`, and after.
pub(crate) fn spawn<T: Send + 'static>(
    name: &str,
    work: impl FnOnce() -> T + Send + 'static,
) -> io::Result<JoinHandle<T>> {
    let starting = Starting::new();
    thread::Builder::new().name(name.into()).spawn(move || {
        drop(starting);
        let result = work();
        delay_fork_until_thread_ends();
        result
    })
}

/// The last thing for a thread to do.
pub(crate) fn delay_fork_until_thread_ends() {
    thread_local!(static LAST_DELAY: ForkDelay = ForkDelay::new());
    LAST_DELAY.with(|_| ());
}

/// A delay on behalf of a thread that does not run yet.
struct Starting;

impl Starting {
    fn new() -> Self {
        let _delay = ForkDelay::new();
        DELAYING.fetch_add(1, SeqCst);
        Self
    }
}

impl Drop for Starting {
    fn drop(&mut self) {
        DELAYING.fetch_sub(1, SeqCst);
    }
}

fn join_the_delaying() {
    loop {
        DELAYING.fetch_add(1, SeqCst);
        if FORKING.load(SeqCst) == 0 {
            return;
        }
        DELAYING.fetch_sub(1, SeqCst);
        while FORKING.load(SeqCst) > 0 {
            thread::sleep(POLL);
        }
    }
}

fn register_handlers() {
    // No `Once`, which is itself a lock.
    static IS_REGISTERED: AtomicBool = AtomicBool::new(false);
    if IS_REGISTERED.load(SeqCst) {
        return;
    }
    let was_registered = IS_REGISTERED.swap(true, SeqCst);
    if !was_registered {
        // SAFETY: the handlers take no arguments, and the one for the child only stores numbers.
        unsafe { libc::pthread_atfork(Some(before_fork), Some(in_parent), Some(in_child)) };
    }
}

/// 1 if this thread is among the delaying, as when a callback forks.
fn own_share() -> usize {
    usize::from(OWN_DELAYS.get() > 0)
}

extern "C" fn before_fork() {
    FORKING.fetch_add(1, SeqCst);
    let started = Instant::now();
    while DELAYING.load(SeqCst) > own_share() && started.elapsed() < LONGEST_WAIT {
        thread::sleep(POLL);
    }
}

extern "C" fn in_parent() {
    FORKING.fetch_sub(1, SeqCst);
}

extern "C" fn in_child() {
    DELAYING.store(own_share(), SeqCst);
    FORKING.store(0, SeqCst);
}
