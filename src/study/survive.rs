//! Whether the fleet, as it runs or as it is planned, survives every failure.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::sync::Arc;

use plan_models::{MachineId, Model, Placement, Spec};
use plan_solvers::Options;

use super::crew::Crew;
use super::site::Site;
use super::survey::Survey;
use super::variant::{baseline, confine, owned, recorded};
use super::{Aftermath, Answer, Fate, Loss, Progress, Result, Threat, Usage, spares};
use crate::Verdict;
use crate::explain::Conflict;

/// How many of the worst failures are given a reason.
const MOST_EXPLAINED: usize = 3;

/// How one placement fares under every failure of a [`Threat`].
#[derive(Clone, Debug)]
pub struct Survival {
    pub threat: Threat,
    pub placement: Placement,
    /// The placement is the one that runs now, and not a plan.
    pub is_running: bool,
    /// All that exist, spares included.
    pub machines: Vec<MachineId>,
    /// The worst first.
    pub failures: Vec<Failure>,
    /// How many of them were solved; the others are like one of those.
    pub distinct: usize,
}

/// One loss of machines, and what comes of it.
#[derive(Clone, Debug)]
pub struct Failure {
    pub loss: Loss,
    /// How many replicas ran on the lost machines.
    pub displaced: usize,
    pub aftermath: Arc<Aftermath>,
    /// The resources of which the other machines have too little in all.
    pub short: Vec<Usage>,
    /// Why it cannot be restored even if survivors move; only for the worst few.
    pub conflict: Option<Conflict>,
}

impl Survival {
    pub fn survives(&self) -> Answer {
        Answer::all(self.failures.iter().map(|failure| failure.aftermath.is_survived(&self.threat)))
    }

    /// Machines without the scope's label, which no failure takes.
    pub fn exempt(&self, model: &Model) -> usize {
        self.machines.iter().filter(|&&machine| model.domain(self.threat.scope, machine).is_none()).count()
    }
}

/// The fleet and its verdict instead, if nothing runs that meets the spec and there is no plan either.
pub fn survive(
    spec: &Spec,
    model: &Model,
    threat: Threat,
    options: &Options,
    say: Progress,
) -> Result<std::result::Result<Survival, (Model, Verdict)>> {
    Crew::run(options, say, |crew| {
        let recorded = recorded(spec, model);
        let model = &*recorded.as_ref().map_or(Cow::Borrowed(model), |members| spares::counting(model, members));
        let confined = recorded.as_ref().map(|members| {
            let mut confined = model.clone();
            confine(&mut confined, members);
            confined
        });
        let placement = match baseline(confined.as_ref().unwrap_or(model), crew)? {
            Ok(placement) => placement,
            Err(verdict) => return Ok(Err((confined.unwrap_or_else(|| model.clone()), verdict))),
        };
        let members = recorded.unwrap_or_else(|| owned(model, &placement));
        let site = Site::new(model, Some(&members), &placement, threat);
        let (failures, distinct) = failures(&site, crew)?;
        let machines = site.model.machines.ids().filter(|&id| !site.model.machines[id].down).collect();
        let is_running = model.roles.iter().zip(site.model.roles.iter()).all(|(now, then)| now.current == then.current);
        Ok(Ok(Survival { threat, placement, is_running, machines, failures, distinct }))
    })
}

fn failures(site: &Site, crew: &Crew) -> Result<(Vec<Failure>, usize)> {
    let (model, survey) = (&site.model, Survey::new(site, crew)?);
    let aftermaths = survey.aftermaths(crew)?;
    let whole = Usage::all(model, |role| site.placement.machines[role].len(), model.machines.ids());
    let (mut failures, distinct) = (Vec::new(), aftermaths.len());
    for ((group, displaced), aftermath) in survey.groups.into_iter().zip(survey.displaced).zip(aftermaths) {
        let mut short = Vec::new();
        if aftermath.worst > Fate::Restored {
            let gone = Usage::all(model, |_| 0, group[0].machines.iter().copied());
            let left =
                whole.iter().zip(gone).map(|(all, gone)| Usage { available: all.available - gone.available, ..*all });
            short.extend(left.filter(|usage| usage.needed > usage.available));
        }
        let aftermath = Arc::new(aftermath);
        let failure =
            |loss| Failure { loss, displaced, aftermath: aftermath.clone(), short: short.clone(), conflict: None };
        failures.extend(group.into_iter().map(failure));
    }
    failures.sort_by_cached_key(|Failure { aftermath, displaced, loss, .. }| {
        (Reverse((aftermath.best, aftermath.worst, aftermath.missing(), *displaced)), loss.domains.clone())
    });
    for failure in failures.iter_mut().take(MOST_EXPLAINED).filter(|it| it.aftermath.best > Fate::Restored) {
        let free = Site { threat: Threat { repack: true, ..site.threat }, model: model.clone(), ..*site };
        let after = free.after(&failure.loss.machines);
        if crew.fit(&after, None, 0.05)?.bare() == Answer::No {
            failure.conflict = crew.conflict(&after);
        }
    }
    Ok((failures, distinct))
}
