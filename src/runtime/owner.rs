//! Whom a thread works for.
//!
//! A callback that used the loader or stream which called it would wait for itself. To see that,
//! each thread knows the owners that it works for, and passes them on to the threads that it starts.

use std::cell::RefCell;
use std::sync::atomic::{AtomicU64, Ordering};

thread_local!(static SERVED: RefCell<Vec<Owner>> = const { RefCell::new(Vec::new()) });

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Owner(u64);

/// Ends a thread's work for its last owner, also on a panic.
struct Leaving;

impl Drop for Leaving {
    fn drop(&mut self) {
        // The list is gone if a host's thread-local calls us as its thread ends.
        let _ = SERVED.try_with(|served| served.borrow_mut().pop());
    }
}

impl Owner {
    pub fn new() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }

    /// `work`, and each thread that it starts, works for this owner.
    pub fn run<T>(self, work: impl FnOnce() -> T) -> T {
        let _ = SERVED.try_with(|served| served.borrow_mut().push(self));
        let _leaving = Leaving;
        work()
    }

    pub fn is_served_here(self) -> bool {
        SERVED.try_with(|served| served.borrow().contains(&self)).unwrap_or(false)
    }

    pub(super) fn of_this_thread() -> Vec<Self> {
        SERVED.try_with(|served| served.borrow().clone()).unwrap_or_default()
    }

    /// For a thread that has just begun.
    pub(super) fn inherit(owners: Vec<Self>) {
        SERVED.set(owners);
    }
}
