//! Ends commands that overrun, or that the user aborts, with all that they have started.

use std::collections::BTreeMap;
use std::io;
use std::mem::MaybeUninit;
use std::process::{Child, ExitStatus};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::time::{Duration, Instant};

use super::Cause;
use super::signals::{TICK, Urgency, urgency};

/// Between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(5);

struct Watch {
    deadline: Instant,
    told_to_end: bool,
}

/// By process id. A child is reaped only once it has left this map, so no id in it can belong to a stranger.
static WATCHED: Mutex<BTreeMap<u32, Watch>> = Mutex::new(BTreeMap::new());

fn watched() -> MutexGuard<'static, BTreeMap<u32, Watch>> {
    WATCHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// `child` must lead its process group.
pub(super) fn wait(mut child: Child, timeout: Duration) -> Result<ExitStatus, Cause> {
    static PATROL: Once = Once::new();
    PATROL.call_once(|| drop(std::thread::spawn(patrol)));
    watched().insert(child.id(), Watch { deadline: Instant::now() + timeout, told_to_end: false });
    await_exit(child.id());
    let ended = watched().remove(&child.id()).is_some_and(|watch| watch.told_to_end);
    if ended {
        signal_group(child.id(), libc::SIGKILL);
    }
    let status = child.wait()?;
    match (ended, urgency()) {
        (false, _) => Ok(status),
        (true, Urgency::Abort) => Err(Cause::Interrupted),
        (true, _) => Err(Cause::Timeout(timeout)),
    }
}

/// Leaves the child unreaped.
fn await_exit(child: u32) {
    let mut details = MaybeUninit::zeroed();
    // SAFETY: `details` is valid for writing.
    while unsafe { libc::waitid(libc::P_PID, child, details.as_mut_ptr(), libc::WEXITED | libc::WNOWAIT) } != 0
        && io::Error::last_os_error().kind() == io::ErrorKind::Interrupted
    {}
}

fn patrol() {
    loop {
        std::thread::sleep(TICK);
        let now = Instant::now();
        for (&child, watch) in watched().iter_mut() {
            if !watch.told_to_end && (now >= watch.deadline || urgency() == Urgency::Abort) {
                *watch = Watch { deadline: now + GRACE, told_to_end: true };
                signal_group(child, libc::SIGTERM);
            } else if now >= watch.deadline {
                signal_group(child, libc::SIGKILL);
            }
        }
    }
}

fn signal_group(leader: u32, signal: libc::c_int) {
    // SAFETY: `killpg` has no preconditions.
    unsafe { libc::killpg(leader as libc::pid_t, signal) };
}
