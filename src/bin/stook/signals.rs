//! Ctrl-C asks the job to stop, and ends the process if the job cannot.

use std::sync::OnceLock;

use stook::Cancel;

pub const INTERRUPTED: u8 = 130;
/// A job that waits on a pipe or a dead mount never sees the request.
const GRACE_MICROSECONDS: libc::suseconds_t = 700_000;

static CANCEL: OnceLock<Cancel> = OnceLock::new();

pub fn install() -> &'static Cancel {
    let cancel = CANCEL.get_or_init(Cancel::new);
    let handle = |signal, handler| {
        // SAFETY: both handlers below call only what is safe in a signal handler.
        unsafe { libc::signal(signal, handler) };
    };
    handle(libc::SIGALRM, give_up as *const () as libc::sighandler_t);
    handle(libc::SIGINT, ask_to_stop as *const () as libc::sighandler_t);
    handle(libc::SIGTERM, ask_to_stop as *const () as libc::sighandler_t);
    // A limit on file size then fails the write, as a full disk does.
    handle(libc::SIGXFSZ, libc::SIG_IGN);
    cancel
}

extern "C" fn ask_to_stop(_: libc::c_int) {
    if let Some(cancel) = CANCEL.get() {
        cancel.trigger();
    }
    let after = |tv_usec| libc::timeval { tv_sec: 0, tv_usec };
    let timer = libc::itimerval { it_interval: after(0), it_value: after(GRACE_MICROSECONDS) };
    // SAFETY: `timer` outlives the call, and the old value may be NULL.
    unsafe { libc::setitimer(libc::ITIMER_REAL, &timer, std::ptr::null_mut()) };
}

extern "C" fn give_up(_: libc::c_int) {
    // SAFETY: `_exit` is safe in a handler, and every output survives a sudden end.
    unsafe { libc::_exit(INTERRUPTED.into()) }
}
