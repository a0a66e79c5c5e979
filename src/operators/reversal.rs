//! Takes back what operators did after some run, as far as that can be done.
//!
//! As Burgess and Couch show, an absolute change has no inverse: it can only be overwritten again, with a state that
//! was saved. A relative one has an inverse, which is exact only if nothing else has touched that state since.

use std::fs::{self, File};
use std::path::PathBuf;
use std::rc::Rc;

use indexmap::IndexMap;
use plan_models::{GivenProfile, Inverse, MemoryFiles, Operator};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::agent::{DIRECTORY, PROFILE, saved_state};
use super::{Error, Host};
use crate::journal::{self, Effect, Event, Purpose, Run, Writer, at};
use crate::shell::{Failure, Signals, Urgency, urgency};

/// The changes since some run: those that can be taken back, and those that cannot.
#[derive(Default)]
pub struct Reversals {
    /// The latest change first.
    pub possible: Vec<Reversal>,
    pub losses: Vec<Loss>,
}

/// One operator's change, and how to take it back.
pub struct Reversal {
    /// As it was in the first run that made the change.
    host: Rc<Host>,
    operator: usize,
    runs: Vec<u32>,
    pub way: Way,
}

/// The command that takes a change back.
pub enum Way {
    Restore(PathBuf),
    Undo { times: u32 },
}

impl Way {
    /// The operator's key that holds the command.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Restore(_) => "restore",
            Self::Undo { .. } => "undo",
        }
    }
}

/// A change that cannot come back.
#[derive(Clone, Debug, Serialize)]
pub struct Loss {
    pub machine: String,
    pub operator: String,
    pub run: u32,
    pub reason: Obstacle,
}

/// Why a change cannot be taken back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Obstacle {
    NothingSaved,
    /// Its check fails now, or it has had to be fixed again.
    Drift,
    /// A fix or an undo was cut short, or fixes did not get there, so nobody knows how many took effect.
    Uncounted,
    /// It was in force at the run to go back to, and a later rollback took it back.
    TakenBack,
}

/// What one operator did in one run.
#[derive(Default)]
struct Change {
    applied: u32,
    /// Fixes that have begun and that have no known effect.
    uncertain: u32,
    times_reached: u32,
    /// Those applied since it last came to hold.
    streak: u32,
}

/// By run and operator: the rollback that set out to revert it, and whether it did.
type Reverts<'a> = FxHashMap<(u32, &'a str), (u32, bool)>;

impl Reversals {
    /// For the changes that came after the run `target`. This runs the checks of relative ones.
    pub fn since(runs: &[Run], target: u32) -> Result<Self, Error> {
        let (reverts, mut reversals) = (reverts(runs), Self::default());
        let mut histories: IndexMap<_, Vec<_>> = IndexMap::new();
        for run in runs {
            let Purpose::Converge { machine } = &run.header.purpose else { continue };
            let mut host = None;
            for (name, mut change) in changes(run) {
                let revert = reverts.get(&(run.number, name));
                match (run.number > target, revert) {
                    (false, Some(&(by, _))) if by > target => {
                        let (machine, operator) = (machine.clone(), name.into());
                        reversals.losses.push(Loss { machine, operator, run: run.number, reason: Obstacle::TakenBack });
                    }
                    (false, _) | (true, Some((_, true))) => {}
                    (true, _) => {
                        change.uncertain += u32::from(revert.is_some());
                        let host = Rc::clone(host.insert(host.clone().map_or_else(|| host_of(run), Ok)?));
                        histories.entry((machine, name)).or_default().push((run, host, change));
                    }
                }
            }
        }
        let _signals = Signals::catch();
        histories.iter().rev().try_for_each(|((_, name), history)| reversals.add(name, history))?;
        if urgency() == Urgency::None { Ok(reversals) } else { Err(Error::Interrupted) }
    }

    fn add(&mut self, name: &str, history: &[(&Run, Rc<Host>, Change)]) -> Result<(), Error> {
        let (run, host, change) = &history[0];
        let operators = &host.profile.operators.0;
        let position = operators.iter().position(|it| it.name == name).ok_or(journal::Error::Incomplete(run.number))?;
        let way = match operators[position].inverse {
            Inverse::None => Err(Obstacle::NothingSaved),
            Inverse::Saved { .. } => Ok(Way::Restore(run.folder.join(saved_state(position)))),
            Inverse::Relative { .. } if change.uncertain > 0 || change.streak > 0 => Err(Obstacle::Uncounted),
            Inverse::Relative { .. } if change.applied > operators[position].steps => Err(Obstacle::Uncounted),
            Inverse::Relative { .. } if history.len() > 1 || change.times_reached > 1 => Err(Obstacle::Drift),
            Inverse::Relative { .. } => {
                host.check(&operators[position]).map(|()| Way::Undo { times: change.applied }).or(Err(Obstacle::Drift))
            }
        };
        let (machine, runs) = (host.profile.machine.clone(), history.iter().map(|(run, ..)| run.number).collect());
        match way {
            Ok(way) => self.possible.push(Reversal { host: host.clone(), operator: position, runs, way }),
            Err(reason) => self.losses.push(Loss { machine, operator: name.into(), run: run.number, reason }),
        }
        Ok(())
    }
}

impl Reversal {
    pub fn machine(&self) -> &str {
        &self.host.profile.machine
    }

    pub fn operator(&self) -> &Operator {
        &self.host.profile.operators.0[self.operator]
    }

    /// The inner result is the commands'.
    pub fn perform(&self, writer: &mut Writer) -> Result<Result<(), Failure>, Error> {
        let (operator, shell) = (self.operator(), &self.host.shell);
        writer.record(&Event::Revert { runs: self.runs.clone(), operator: operator.name.clone() })?;
        let outcome = match (&self.way, &operator.inverse) {
            (Way::Restore(state), Inverse::Saved { restore, .. }) => {
                shell.feed(self.host.call(operator, restore), File::open(state).map_err(at(state))?)
            }
            (&Way::Undo { times }, Inverse::Relative { undo }) => {
                (0..times).try_for_each(|_| shell.run(self.host.call(operator, undo)))
            }
            _ => unreachable!("the way follows from the inverse"),
        };
        if outcome.is_ok() {
            writer.record(&Event::Reverted)?;
        }
        Ok(outcome)
    }
}

fn host_of(run: &Run) -> Result<Rc<Host>, Error> {
    let path = run.folder.join(PROFILE);
    let files = MemoryFiles::from([(&path, fs::read(&path).map_err(at(&path))?)]);
    Ok(Host::new(GivenProfile::load(&path, &files)?, run.attachment(DIRECTORY)?)?.into())
}

fn reverts(runs: &[Run]) -> Reverts<'_> {
    let mut reverts = Reverts::default();
    for run in runs {
        for (position, event) in run.events.iter().enumerate() {
            if let Event::Revert { runs, operator } = event {
                let done = run.events.get(position + 1) == Some(&Event::Reverted);
                reverts.extend(runs.iter().map(|&changed| ((changed, operator.as_str()), (run.number, done))));
            }
        }
    }
    reverts
}

/// In the order in which they came to hold. An operator whose every fix was refused has changed nothing.
fn changes(run: &Run) -> IndexMap<&str, Change> {
    let mut changes: IndexMap<&str, Change> = IndexMap::new();
    for event in &run.events {
        let (Event::Fix { operator } | Event::Fixed { operator, .. } | Event::Holds { operator }) = event else {
            continue;
        };
        let change = changes.entry(operator).or_default();
        match event {
            Event::Fix { .. } => change.uncertain += 1,
            Event::Fixed { effect: Effect::Unknown, .. } => {}
            Event::Fixed { effect, .. } => {
                let applied = u32::from(*effect == Effect::Applied);
                change.uncertain = change.uncertain.saturating_sub(1);
                (change.applied, change.streak) = (change.applied + applied, change.streak + applied);
            }
            _ => {
                // A fix that says it failed, and yet gets there, has had some effect.
                change.uncertain += u32::from(std::mem::take(&mut change.streak) == 0);
                change.times_reached += 1;
                changes.move_index(changes.get_index_of(operator.as_str()).unwrap_or(0), changes.len() - 1);
            }
        }
    }
    changes.retain(|_, change| change.applied + change.uncertain > 0);
    changes
}
