//! A deployment as the journal has it: what it set out to do, and how far it got.

use std::fs;
use std::time::Duration;

use plan_models::Verb;

use super::Error;
use super::fleet::{Fleet, State};
use super::observe::observe;
use super::snapshot::Places;
use super::work::{BEACON, Mode, Task, WORK, Work};
use crate::journal::{self, Drift, Event, Journal, Run, Status, at};
use crate::shell::Straggler;

/// A deployment that has been read back from the journal.
pub struct Record {
    pub run: Run,
    pub(super) work: Work,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reached {
    Nothing,
    Begun,
    Failed,
    /// It has started a copy whose predecessor has yet to be stopped.
    Replacing,
    Done,
}

impl Record {
    pub fn new(run: Run) -> Result<Self, Error> {
        let work: Work = run.attachment(WORK)?;
        let is_ordered = work.tasks.iter().enumerate().all(|(at, task)| task.after.iter().all(|&before| before < at));
        if run.header.steps != Some(work.tasks.len()) || !is_ordered {
            return Err(journal::Error::Incomplete(run.number).into());
        }
        Ok(Self { run, work })
    }

    pub fn latest(journal: &Journal) -> Result<Option<Self>, Error> {
        journal.last_deployment()?.map(Self::new).transpose()
    }

    /// As the run left it.
    pub(super) fn fleet(&self) -> Fleet {
        let Work { before, tasks, target, .. } = &self.work;
        if self.run.has_arrived() {
            return target.into();
        }
        let mut fleet = before.clone();
        fleet.machines.extend(target.machines.clone());
        for event in &self.run.events {
            match *event {
                Event::Begin { step } if tasks[step].mode == Mode::Run => fleet.doubt(&tasks[step], target),
                Event::Failed { step, .. } => fleet.doubt(&tasks[step], target),
                Event::Done { step } => fleet.end(&tasks[step], target),
                _ => {}
            }
        }
        fleet
    }

    /// Where the run's own `observe` finds the fleet to differ from the journal now; none if it has no `observe`.
    pub fn drift(&self) -> Result<Option<Vec<Drift>>, Error> {
        let (mut fleet, Work { actions, inputs, target, down, .. }) = (self.fleet(), &self.work);
        let places = observe(actions, &inputs.directory, fleet.roles.keys())?;
        Ok((!places.is_empty()).then(|| fleet.reconcile(&places, &target.roles, down)))
    }

    /// Waits for the commands that the run left running when it was killed; `notice` is told of each.
    pub(super) fn await_stragglers(&self, notice: &dyn Fn(&str)) -> Result<(), Error> {
        let (folder, run) = (&self.run.folder, self.run.number);
        if self.run.status != Status::Killed {
            return Ok(());
        }
        for entry in fs::read_dir(folder).map_err(at(folder))? {
            let beacon = entry.map_err(at(folder))?.path();
            let is_beacon = beacon.file_name().is_some_and(|name| name.to_string_lossy().starts_with(BEACON));
            let mut told = false;
            while let Some(straggler) = is_beacon.then(|| Straggler::at(&beacon)).flatten() {
                let what = straggler.name(&beacon);
                if straggler.overdue {
                    return Err(Error::Straggler { run, what });
                }
                if !std::mem::replace(&mut told, true) {
                    notice(&format!("Run {run} was killed, and left a command at work. Waiting for {what}."));
                }
                std::thread::sleep(Duration::from_millis(10));
            }
        }
        Ok(())
    }

    /// The tasks that are left, given the `fleet` that the observation `seen` has been reconciled with. All that a
    /// finished task waited for is finished too, so leaving those out loses no precedence.
    pub(super) fn remaining(&self, fleet: &Fleet, seen: &Places) -> Vec<Task> {
        let mut reached = vec![Reached::Nothing; self.work.tasks.len()];
        for event in &self.run.events {
            match *event {
                Event::Begin { step } => reached[step] = Reached::Begun,
                Event::Failed { step, .. } => reached[step] = Reached::Failed,
                Event::Done { step } => reached[step] = Reached::Done,
                _ => {}
            }
        }
        self.recheck_replacements(&mut reached);
        let (mut tasks, mut positions) = (Vec::new(), Vec::new());
        for (task, reached) in self.work.tasks.iter().zip(reached) {
            let mode = mode_now(task, reached, fleet, seen);
            positions.push(mode.map(|_| tasks.len()));
            let after = task.after.iter().filter_map(|&before| positions[before]).collect();
            tasks.extend(mode.map(|mode| Task { mode, after, ..task.clone() }));
        }
        tasks
    }

    /// Any time may have passed, so an old copy is not stopped until its replacement is seen, or is ready again.
    fn recheck_replacements(&self, reached: &mut [Reached]) {
        let tasks = &self.work.tasks;
        for (position, stop) in tasks.iter().enumerate().filter(|(_, task)| task.action == Verb::Stop) {
            for &before in stop.after.iter().filter(|_| reached[position] != Reached::Done).collect::<Vec<_>>() {
                let start = &tasks[before];
                let replaces =
                    start.action == Verb::Start && start.replica == stop.replica && start.machine != stop.machine;
                if replaces && reached[before] == Reached::Done {
                    reached[before] = Reached::Replacing;
                }
            }
        }
    }
}

/// What is left to do of a task, if anything.
fn mode_now(task: &Task, reached: Reached, fleet: &Fleet, seen: &Places) -> Option<Mode> {
    let state = fleet.copy(task).map(|copy| copy.state);
    let place = task.replica.as_ref().and_then(|(role, number)| seen.get(role)?.get(number.checked_sub(1)? as usize));
    let is_seen = place.is_some_and(|place| place.as_ref() == Some(&task.machine));
    Some(match (reached, task.action, state) {
        (Reached::Done, ..) => return None,
        (Reached::Replacing, ..) if is_seen => return None,
        (Reached::Replacing, ..) | (Reached::Begun, Verb::Start, Some(State::Serving)) => Mode::Await,
        (Reached::Nothing | Reached::Begun, ..) if task.mode == Mode::Pass => Mode::Pass,
        (Reached::Nothing, _, None | Some(State::Absent)) if task.mode == Mode::Await => Mode::Run,
        (Reached::Nothing, ..) => task.mode,
        (Reached::Begun, Verb::Start, _) if is_seen => Mode::Await,
        (_, Verb::Move, Some(State::Serving)) => Mode::Await,
        (_, Verb::Stop, None | Some(State::Absent)) => Mode::Pass,
        _ => Mode::Run,
    })
}
