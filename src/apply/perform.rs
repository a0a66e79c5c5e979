//! Carries one task out: its command, its retries, and the wait until its replica is ready.

use std::path::Path;
use std::time::{Duration, Instant};

use plan_models::{Actions, Procedure, Verb};

use super::work::{Mode, Task};
use crate::shell::{Call, Cause, Failure, Names, Shell, Urgency, pause};

/// Pauses between polls double from here up to the action's `interval`.
const FIRST_PAUSE: Duration = Duration::from_millis(10);

/// The action that failed, and how.
pub(super) type Outcome = Result<(), (Verb, Failure)>;

pub(super) fn with_retries<T, E>(procedure: &Procedure, mut attempt: impl FnMut() -> Result<T, E>) -> Result<T, E> {
    let mut outcome = attempt();
    for _ in 0..procedure.retries {
        if outcome.is_ok() || !pause(procedure.interval, Urgency::Finish) {
            break;
        }
        outcome = attempt();
    }
    outcome
}

/// An `each` role runs only the actions that are its own: it starts after `prepare`, and stops before `release`.
pub(super) fn perform(shell: &Shell, actions: &Actions, task: &Task, profile: &Path) -> Outcome {
    let (role, replica) = task.replica.as_ref().map(|(role, number)| (role.as_str(), *number)).unzip();
    let names =
        Names { role, replica, machine: Some(&task.machine), from: task.from.as_deref(), profile: Some(profile) };
    let overhead = |verb| {
        task.overhead
            .iter()
            .try_for_each(|role| act(shell, verb, |verb| actions.own(role, verb), Names { role: Some(role), ..names }))
    };
    let wanted = |verb| actions.of(role, verb).filter(|_| task.mode == Mode::Run || verb == Verb::Ready);
    if task.action == Verb::Release {
        overhead(Verb::Stop)?;
    }
    act(shell, task.action, wanted, names)?;
    if task.action == Verb::Prepare { overhead(Verb::Start) } else { Ok(()) }
}

fn act<'a>(shell: &Shell, verb: Verb, find: impl Fn(Verb) -> Option<&'a Procedure>, names: Names) -> Outcome {
    let ready = find(Verb::Ready).filter(|_| matches!(verb, Verb::Start | Verb::Move | Verb::Update));
    let await_ready = || ready.map_or(Ok(()), |ready| poll(shell, ready, names)).map_err(|it| (Verb::Ready, it));
    let Some(procedure) = find(verb) else { return await_ready() };
    with_retries(procedure, || {
        shell.run(Call { command: &procedure.run, timeout: procedure.timeout, names }).map_err(|it| (verb, it))?;
        await_ready()
    })
}

fn poll(shell: &Shell, ready: &Procedure, names: Names) -> Result<(), Failure> {
    let (deadline, mut length) = (Instant::now() + ready.timeout, FIRST_PAUSE.min(ready.interval));
    let left = || deadline.saturating_duration_since(Instant::now());
    loop {
        let Err(failure) = shell.run(Call { command: &ready.run, timeout: left(), names }) else { return Ok(()) };
        if matches!(failure.cause, Cause::Io(_)) {
            return Err(failure);
        } else if !pause(length.min(left()), Urgency::Abort) {
            return Err(Failure { cause: Cause::Interrupted, ..failure });
        } else if left().is_zero() {
            return Err(Failure { cause: Cause::Timeout(ready.timeout), ..failure });
        }
        length = ready.interval.min(2 * length);
    }
}
