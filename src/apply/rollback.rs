//! Returns to the state after an earlier run by going forward: the journal says where to, never how.

use std::collections::BTreeSet;
use std::time::Instant;

use plan_models::Actions;

use super::route::{Planned, placement_of, set_current, way_to};
use super::site::down_machines;
use super::tidy::tidy;
use super::{Error, Progress, Proposal, Record, Report, Setback, Site};
use crate::journal::{Ending, Header, Journal, Lock, Purpose, Run, Status};
use crate::operators::Reversals;
use crate::shell::{Signals, Urgency, urgency};
use crate::words::plain;

/// The steps, and the reversals of operators, that lead to the state after an earlier run.
pub struct Rollback {
    pub to: u32,
    /// None if nothing has ever been deployed.
    pub proposal: Option<Proposal>,
    pub reversals: Reversals,
    /// Machines that the steps use, and that were down in the last deployment.
    pub doubtful: BTreeSet<String>,
    _locks: Vec<Lock>,
}

impl Rollback {
    /// The caller must hold the journal's lock on the fleet. `notice` is told of any wait.
    pub fn propose(journal: &Journal, to: Option<u32>, notice: &dyn Fn(&str)) -> Result<Self, Error> {
        let runs = journal.runs()?.collect::<Result<Vec<_>, _>>()?;
        let to = to.or_else(|| default_target(&runs)).ok_or(Error::NothingEarlier)?;
        if to != 0 && runs.iter().all(|run| run.number != to) {
            return Err(Error::UnknownRun(to));
        }
        let converged = runs.iter().filter(|run| run.number > to).filter_map(|run| match &run.header.purpose {
            Purpose::Converge { machine } => Some(machine),
            _ => None,
        });
        let locks = BTreeSet::from_iter(converged).into_iter().map(|machine| journal.lock_machine(machine));
        let (_locks, mut doubtful) = (locks.collect::<Result<_, _>>()?, BTreeSet::new());
        let deployment = |last| runs.iter().rfind(|run| run.is_deployment() && run.number <= last).cloned();
        let proposal = match (deployment(to), deployment(u32::MAX)) {
            (_, None) => None,
            (None, Some(_)) => return Err(Error::NoWayBack(to, "the journal has no placement that early".into())),
            (Some(wanted), Some(last)) => Some(way_back(to, Record::new(wanted)?, Record::new(last)?, notice)?),
        };
        if let Some((proposal, down)) = &proposal {
            doubtful.extend(proposal.tasks().iter().map(|task| task.machine.clone()).filter(|it| down.contains(it)));
        }
        let (proposal, reversals) = (proposal.map(|(proposal, _)| proposal), Reversals::since(&runs, to)?);
        Ok(Self { to, proposal, reversals, doubtful, _locks })
    }

    pub fn is_idle(&self) -> bool {
        self.proposal.as_ref().is_none_or(Proposal::is_idle) && self.reversals.possible.is_empty()
    }

    pub fn steps(&self) -> usize {
        self.proposal.as_ref().map_or(0, |proposal| proposal.tasks().len()) + self.reversals.possible.len()
    }

    /// Replicas go first, since the newer ones may depend on what the operators did.
    pub fn run(&self, journal: &Journal, keep_going: bool, watch: &mut dyn FnMut(Progress)) -> Result<Report, Error> {
        let (_signals, began, purpose) = (Signals::catch(), Instant::now(), Purpose::Rollback { to: self.to });
        let mut writer = match &self.proposal {
            Some(proposal) => proposal.begin(journal, purpose)?,
            None => journal.draft()?.begin(&Header::new(purpose))?,
        };
        let report = self.proposal.as_ref().map(|proposal| proposal.take_steps(&mut writer, keep_going, watch));
        let mut report = report.transpose()?.unwrap_or_else(|| Report::new(&writer));
        let has_arrived = report.done == report.steps;
        report.steps = self.steps();
        for reversal in self.reversals.possible.iter().filter(|_| has_arrived) {
            if urgency() > Urgency::None || !(keep_going || report.setbacks.is_empty()) {
                break;
            }
            let command = reversal.way.name();
            let step = format!("{command} {} on {}", plain(&reversal.operator().name), plain(reversal.machine()));
            let since = Instant::now();
            match reversal.perform(&mut writer)? {
                Ok(()) => {
                    report.done += 1;
                    watch(Progress::Done(&step, since.elapsed()));
                }
                Err(failure) => {
                    let setback = Setback { step, command, failure };
                    watch(Progress::Failed(&setback));
                    report.setbacks.push(setback);
                }
            }
        }
        report.close(writer, began)
    }
}

/// A rollback that did not finish is taken up again. Otherwise it is how things were before the last deployment,
/// with its failed attempts; or, if that is the only one, before the last run that followed it.
fn default_target(runs: &[Run]) -> Option<u32> {
    let last = runs.last()?;
    let latest_command = runs.iter().rfind(|run| !matches!(run.header.purpose, Purpose::Converge { .. }));
    if let Some(Run { header: Header { purpose: Purpose::Rollback { to }, .. }, status, .. }) = latest_command
        && *status != Status::Ended(Ending::Done)
    {
        return Some(*to);
    }
    let Some(deployed) = runs.iter().rposition(Run::is_deployment) else {
        return Some(runs.iter().nth_back(1).map_or(0, |run| run.number));
    };
    match runs[..deployed].iter().rposition(Run::has_arrived) {
        Some(settled) => {
            let since = runs[settled + 1..].iter().take_while(|run| !run.is_deployment());
            Some(since.last().unwrap_or(&runs[settled]).number)
        }
        None if last.is_deployment() => None,
        None => runs.iter().nth_back(1).map(|run| run.number),
    }
}

/// Plans with the spec that `wanted` had. Also returns the machines that were down in the `last` run.
fn way_back(
    to: u32,
    wanted: Record,
    last: Record,
    notice: &dyn Fn(&str),
) -> Result<(Proposal, BTreeSet<String>), Error> {
    let (work, down) = (wanted.work, last.work.down.clone());
    let (_, model) = work.inputs.load(&work.target)?;
    let later_actions = last.work.actions.clone();
    let mut site = Site::after(Some(last), &model, &work.target);
    fill_gaps(&mut site.actions, later_actions);
    site.down = down.clone();
    site.survey_with(&work.inputs, &model, &work.target, notice)?;
    if let Some(rest) = site.resumption(|last| last.run.header.purpose == Purpose::Rollback { to })? {
        return Ok((rest, down));
    }
    let tidying = tidy(&site.fleet);
    let (spec, mut model) = work.inputs.load(&tidying.homes)?;
    set_current(&mut model, &tidying.running);
    site.down = down_machines(&model);
    let placement = placement_of(&work.target, &work.inputs, &tidying.homes, &model);
    let placement = placement.ok_or_else(|| Error::NoWayBack(to, "its machines are not all on offer".into()))?;
    let plan = way_to(&model, &placement)?.map_err(|reason| Error::NoWayBack(to, reason))?;
    Ok((site.around(Planned { spec, model, plan }, tidying.tasks, work.inputs, work.fingerprint)?, down))
}

/// The way back may take kinds of step that the old spec had no need of.
fn fill_gaps(actions: &mut Actions, later: Actions) {
    for (role, mut own) in later.roles {
        own.retain(|&verb, _| actions.of(Some(&role), verb).is_none());
        actions.roles.entry(role).or_default().extend(own);
    }
    for (verb, procedure) in later.shared {
        actions.shared.entry(verb).or_insert(procedure);
    }
}
