//! Asks the user's `observe` what runs, and brings the journal's fleet into line with the answer.

use std::collections::BTreeSet;
use std::path::Path;

use plan_models::{Actions, Procedure, Verb};

use super::Error;
use super::fleet::{Copy, Deployed, Fleet, State};
use super::perform::with_retries;
use super::snapshot::Places;
use crate::journal::Drift;
use crate::previous::{Map, RoleRecord};
use crate::shell::{Call, Names, Shell, Signals, Urgency, urgency};

/// Has an entry for each of `roles` that some `observe` answers for, and for whatever else is said to run.
pub(super) fn observe<'a>(
    actions: &Actions,
    directory: &Path,
    roles: impl Iterator<Item = &'a String>,
) -> Result<Places, Error> {
    let (shell, _signals) = (Shell::new(directory)?, Signals::catch());
    let ask = |procedure: &Procedure, role| {
        let call =
            Call { command: &procedure.run, timeout: procedure.timeout, names: Names { role, ..Names::default() } };
        let printed = with_retries(procedure, || shell.capture(call));
        if urgency() > Urgency::None {
            return Err(Error::Interrupted);
        }
        let printed = printed.map_err(Error::Observe)?;
        let text = encoding_rs::UTF_8.decode(&printed).0;
        let answer: Map<Option<_>> = serde_json::from_str(&text).map_err(Error::Observation)?;
        Ok(Places::from_iter(answer.into_iter().map(|(role, places)| (role, places.unwrap_or_default()))))
    };
    let shared = actions.shared.get(&Verb::Observe).map(|procedure| ask(procedure, None)).transpose()?;
    let (answers_for_all, mut places) = (shared.is_some(), shared.unwrap_or_default());
    for role in roles {
        if let Some(procedure) = actions.own(role, Verb::Observe) {
            places.insert(role.clone(), ask(procedure, Some(role))?.swap_remove(role).unwrap_or_default());
        } else if answers_for_all {
            places.entry(role.clone()).or_default();
        }
    }
    Ok(places)
}

impl Fleet {
    /// Takes `places` as the truth, and returns what no step of the journal accounts for. A role that is new to the
    /// journal is taken to run as `records` describe it. What is said of a machine that is `down` may be stale.
    pub(super) fn reconcile(
        &mut self,
        places: &Places,
        records: &Map<RoleRecord>,
        down: &BTreeSet<String>,
    ) -> Vec<Drift> {
        let mut drift = Vec::new();
        for (role, seen) in places {
            if let Some(record) = records.get(role).filter(|_| !self.roles.contains_key(role)) {
                self.roles.insert(role.clone(), Deployed::new(record.clone()));
            }
            let mut unknown = Deployed { versions: Vec::new(), replicas: Vec::new() };
            let deployed = self.roles.get_mut(role).unwrap_or(&mut unknown);
            let latest = deployed.versions.len().saturating_sub(1);
            for index in 0..seen.len().max(deployed.replicas.len()) {
                let (copies, observed) = (deployed.copies(index), seen.get(index).cloned().flatten());
                let intended = copies.iter().rfind(|copy| copy.state != State::Absent).map(|it| it.machine.clone());
                let is_expected = match &observed {
                    Some(machine) if down.contains(machine) => {
                        if copies.is_empty() {
                            see(copies, machine, latest);
                        }
                        true
                    }
                    Some(machine) => see(copies, machine, latest),
                    None => miss(copies),
                };
                if !is_expected {
                    self.prepared.extend(observed.clone().map(|machine| (machine, true)));
                    drift.push(Drift { role: role.clone(), replica: index as u32 + 1, intended, observed });
                }
            }
        }
        self.forget(down);
        drift
    }
}

/// An observation names one machine for each replica, so it says nothing of a second copy, except in a live move.
fn see(copies: &mut Vec<Copy>, machine: &str, version: usize) -> bool {
    let Some(at) = copies.iter().position(|copy| copy.machine == machine && copy.state != State::Absent) else {
        let (version, config) = copies.last().map_or((version, None), |copy| (copy.version, copy.config.clone()));
        copies.retain(|copy| copy.machine != machine && matches!(copy.state, State::Starting | State::Stopping));
        copies.push(Copy { machine: machine.into(), state: State::Serving, version, config });
        return false;
    };
    let is_moving = copies.iter().any(|copy| copy.state == State::Arriving);
    let mut seen = copies.remove(at);
    if is_moving {
        copies.clear();
        seen.state = State::Serving;
    }
    copies.push(seen);
    true
}

fn miss(copies: &mut Vec<Copy>) -> bool {
    let is_expected = copies.iter().all(|copy| matches!(copy.state, State::Starting | State::Stopping | State::Absent));
    *copies = Vec::from_iter(copies.pop().map(|copy| Copy { state: State::Absent, ..copy }));
    is_expected
}
