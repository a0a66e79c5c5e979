//! Requests to stop, while commands run. These are in process groups of their own, so a terminal's Ctrl-C reaches
//! only us.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use libc::{SIG_DFL, SIG_IGN, SIGHUP, SIGINT, SIGTERM, c_int, sighandler_t};

pub(super) const TICK: Duration = Duration::from_millis(20);

static RECEIVED: AtomicU32 = AtomicU32::new(0);

/// How firmly the user has asked to stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    None,
    /// Let what runs finish, and begin nothing new.
    Finish,
    /// End what runs.
    Abort,
}

pub fn urgency() -> Urgency {
    match RECEIVED.load(Ordering::Relaxed) {
        0 => Urgency::None,
        1 => Urgency::Finish,
        _ => Urgency::Abort,
    }
}

/// Sleeps, and returns whether it could do so to the end before the urgency reached `limit`.
pub fn pause(length: Duration, limit: Urgency) -> bool {
    let end = Instant::now() + length;
    while urgency() < limit {
        match end.checked_duration_since(Instant::now()) {
            Some(left) => std::thread::sleep(left.min(TICK)),
            None => return true,
        }
    }
    false
}

/// While this lives, SIGINT, SIGTERM and SIGHUP raise the [`urgency`]. Afterwards they end the process.
pub struct Signals(());

extern "C" fn count(_: c_int) {
    RECEIVED.fetch_add(1, Ordering::Relaxed);
}

impl Signals {
    pub fn catch() -> Self {
        handle(count as extern "C" fn(c_int) as sighandler_t);
        Self(())
    }

    /// Takes away whatever handlers there are.
    pub fn release() {
        handle(SIG_DFL);
    }
}

impl Drop for Signals {
    fn drop(&mut self) {
        Self::release();
    }
}

/// A hang-up that is ignored, as under `nohup`, stays so.
fn handle(handler: sighandler_t) {
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        // SAFETY: the only handler of ours touches nothing but an atomic.
        unsafe {
            if libc::signal(signal, handler) == SIG_IGN && signal == SIGHUP {
                libc::signal(signal, SIG_IGN);
            }
        }
    }
}
