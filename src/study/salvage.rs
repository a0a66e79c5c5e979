//! What is left after a failure that cannot be fully mended.
//!
//! Survivors keep running even where the failure has broken one of their rules. While such a rule cannot be made to
//! hold again, no replica of its roles is restarted.

use plan_models::{
    MachineId, Measure, Model, MoveMethod, Number, Origin, Placement, Replicas, RoleId, RoleSet, Violation, verify,
};

use super::crew::Crew;
use super::site::Site;
use super::threat::floor;
use super::variant::goal;
use super::{Answer, Result, Threat};

/// Against the spec's own soft rules.
const HEAVY: i64 = 1 << 16;

/// How well the fleet comes through a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    Restored,
    /// Some replicas stay lost, or a rule stays broken.
    Degraded,
    /// A role is left with none, or under a `min_available` that the spec gives.
    Outage,
}

/// What is known of the best recovery from a failure.
#[derive(Clone, Debug)]
pub struct Aftermath {
    /// Proven: it is no better than this.
    pub best: Fate,
    /// Verified: it is no worse.
    pub worst: Fate,
    /// Survivors that made room.
    pub moved: usize,
    /// In the best recovery that was found; roles with an outage first.
    pub shortfalls: Vec<Shortfall>,
    /// The hard rules and constraints that the failure leaves broken.
    pub broken: Vec<Origin>,
    pub(super) breaks_constraint: bool,
}

/// A role that a failure leaves with too few replicas.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shortfall {
    pub role: RoleId,
    pub left: u32,
    pub wanted: u32,
    pub is_outage: bool,
}

impl Aftermath {
    pub(super) fn restored(moved: usize) -> Self {
        Self { worst: Fate::Restored, moved, ..Self::unknown() }
    }

    pub(super) fn unknown() -> Self {
        let (best, worst) = (Fate::Restored, Fate::Outage);
        Self { best, worst, moved: 0, shortfalls: Vec::new(), broken: Vec::new(), breaks_constraint: false }
    }

    /// None if it is unknown.
    pub fn fate(&self) -> Option<Fate> {
        (self.best == self.worst).then_some(self.best)
    }

    pub fn verdict(&self) -> &'static str {
        match self.fate() {
            Some(Fate::Restored) => "restored",
            Some(Fate::Degraded) => "degraded",
            Some(Fate::Outage) => "outage",
            None => "unknown",
        }
    }

    pub fn is_survived(&self, threat: &Threat) -> Answer {
        match if threat.allow_degraded { Fate::Degraded } else { Fate::Restored } {
            tolerated if self.worst <= tolerated => Answer::Yes(()),
            tolerated if self.best > tolerated => Answer::No,
            _ => Answer::Unknown,
        }
    }

    pub fn missing(&self) -> usize {
        self.shortfalls.iter().map(|it| (it.wanted - it.left) as usize).sum()
    }
}

/// `attempt` has the survivors, and perhaps some of the others on new machines. `best` is what is proven so far.
pub(super) fn salvage(
    site: &Site,
    lost: &[MachineId],
    attempt: &Placement,
    best: Fate,
    effort: f64,
    crew: &Crew,
) -> Result<Aftermath> {
    let mut wreck = Wreck::new(site, lost, attempt);
    if !wreck.excuse_broken_rules(effort, crew)? {
        return Ok(Aftermath { best, ..Aftermath::unknown() });
    }
    let solution = crew.best(&wreck.model, Some(&wreck.start), effort / 4.0)?.yes();
    let total = wreck.model.roles.ids().map(|role| i128::from(wreck.wanted(role))).sum::<i128>();
    let cannot_all_fit = solution.as_ref().is_some_and(|it| it.bounds[0].is_some_and(|most| most < total.into()));
    let mut best = if cannot_all_fit && wreck.broken.is_empty() { Fate::Degraded } else { best };
    let mut saved = solution.map_or_else(|| wreck.survivors.clone(), |it| it.placement);
    if !wreck.serves(&saved) {
        match wreck.reach_floors(&saved, effort, crew)? {
            Answer::Yes(serving) => saved = serving,
            Answer::No => best = Fate::Outage,
            Answer::Unknown => {}
        }
    }
    Ok(wreck.aftermath(&saved, best))
}

/// Every placement of this model avoids an outage of a single role. None if there is plainly no such placement.
pub(super) fn least_recovery(site: &Site, lost: &[MachineId], effort: f64, crew: &Crew) -> Result<Option<Model>> {
    let mut wreck = Wreck::new(site, lost, site.placement);
    Ok(wreck.excuse_broken_rules(effort, crew)?.then(|| wreck.at_floors()).flatten())
}

struct Wreck<'a> {
    site: &'a Site<'a>,
    /// Survivors have the lowest numbers, and the other replicas are optional.
    model: Model,
    survivors: Placement,
    start: Placement,
    broken: Vec<Origin>,
    breaks_constraint: bool,
}

impl<'a> Wreck<'a> {
    fn new(site: &'a Site, lost: &[MachineId], attempt: &Placement) -> Self {
        let mut model = site.after(lost);
        let (mut survivors, mut start) = (Placement::default(), Placement::default());
        let is_lost = |machine: &MachineId| lost.binary_search(machine).is_ok();
        for (id, before) in site.placement.machines.entries() {
            let kept: Vec<_> = before.iter().copied().filter(|machine| !is_lost(machine)).collect();
            let arrived = before.iter().zip(&attempt.machines[id]).filter(|(old, new)| is_lost(old) && !is_lost(new));
            let restarts = site.model.roles[id].move_method != MoveMethod::Never;
            let role = &mut model.roles[id];
            role.current = kept.iter().copied().map(Some).collect();
            role.replicas =
                Replicas { min: kept.len() as u32, max: if restarts { before.len() } else { kept.len() } as u32 };
            start.machines.push(kept.iter().chain(arrived.map(|(_, new)| new)).copied().collect());
            survivors.machines.push(kept);
        }
        model.goals = vec![goal(Measure::Replicas(RoleSet(model.roles.ids().collect())), true)];
        Self { site, model, survivors, start, broken: Vec::new(), breaks_constraint: false }
    }

    fn wanted(&self, role: RoleId) -> u32 {
        self.site.placement.machines[role].len() as u32
    }

    /// Mends as many as it can of the rules that the survivors alone break, and excuses the rest. False if the effort
    /// ran out.
    fn excuse_broken_rules(&mut self, effort: f64, crew: &Crew) -> Result<bool> {
        let rule_of =
            |violation: &Violation| if let Violation::Rule { rule, .. } = violation { Some(*rule) } else { None };
        let at_odds = verify(&self.model, &self.survivors).err().unwrap_or_default();
        if at_odds.is_empty() {
            return Ok(true);
        }
        let mut lenient = Model { goals: vec![goal(Measure::Penalty, false)], ..self.model.clone() };
        at_odds.iter().filter_map(rule_of).for_each(|rule| lenient.rules[rule].weight = Some(HEAVY));
        lenient.constraints.iter_mut().for_each(|constraint| _ = constraint.weight.get_or_insert(HEAVY));
        let Some(mended) = crew.best(&lenient, Some(&self.start), effort / 4.0)?.yes() else { return Ok(false) };
        // The verifier turns to the constraints only once the rules hold.
        for _ in 0..2 {
            for violation in verify(&self.model, &mended.placement).err().unwrap_or_default() {
                self.excuse(&violation);
            }
        }
        self.start = mended.placement;
        Ok(true)
    }

    fn excuse(&mut self, violation: &Violation) {
        let (weight, origin) = match *violation {
            Violation::Rule { rule, .. } => {
                let rule = &mut self.model.rules[rule];
                rule.roles
                    .iter()
                    .for_each(|role| self.model.roles[role].replicas.max = self.model.roles[role].replicas.min);
                (&mut rule.weight, &rule.origin)
            }
            Violation::Constraint { constraint, .. } => {
                self.breaks_constraint = true;
                let constraint = &mut self.model.constraints[constraint];
                (&mut constraint.weight, &constraint.origin)
            }
            _ => return,
        };
        if weight.replace(1).is_none() {
            self.broken.push(origin.clone());
        }
    }

    fn role_floor(&self, role: RoleId) -> u32 {
        floor(&self.model.roles[role], self.wanted(role))
    }

    /// The `min_available`s of several roles together that `placement` does not keep, and how many each asks for.
    fn unmet_groups(&self, placement: &Placement) -> Vec<(&RoleSet, u32)> {
        let floors = self.model.availability.iter().map(|group| {
            let wanted = group.roles.iter().map(|role| self.wanted(role)).sum();
            (&group.roles, group.floor.of(wanted).min(wanted))
        });
        floors
            .filter(|(roles, least)| roles.iter().map(|it| placement.machines[it].len() as u32).sum::<u32>() < *least)
            .collect()
    }

    fn serves(&self, placement: &Placement) -> bool {
        placement.machines.entries().all(|(role, on)| on.len() as u32 >= self.role_floor(role))
            && self.unmet_groups(placement).is_empty()
    }

    fn at_floors(&self) -> Option<Model> {
        let mut model = self.model.clone();
        for (id, role) in model.roles.ids().zip(model.roles.iter_mut()) {
            role.replicas.min = role.replicas.min.max(self.role_floor(id));
        }
        model.roles.iter().all(|role| role.replicas.min <= role.replicas.max).then_some(model)
    }

    /// A recovery without an outage.
    fn reach_floors(&self, start: &Placement, effort: f64, crew: &Crew) -> Result<Answer<Placement>> {
        let Some(mut model) = self.at_floors() else { return Ok(Answer::No) };
        let groups = self.unmet_groups(&self.survivors);
        model.goals.splice(..0, groups.iter().map(|(roles, _)| goal(Measure::Replicas((*roles).clone()), true)));
        let falls_short = |most: Option<_>| {
            groups.first().zip(most).is_some_and(|(group, most)| most < Number::from(i128::from(group.1)))
        };
        Ok(match crew.best(&model, Some(start), effort / 2.0)? {
            Answer::Yes(found) if self.serves(&found.placement) => Answer::Yes(found.placement),
            Answer::Yes(found) if falls_short(found.bounds[0]) => Answer::No,
            Answer::No => Answer::No,
            _ => Answer::Unknown,
        })
    }

    fn aftermath(self, saved: &Placement, best: Fate) -> Aftermath {
        let unmet = self.unmet_groups(saved);
        let shortfall = |(role, on): (RoleId, &Vec<MachineId>)| {
            let (left, wanted) = (on.len() as u32, self.wanted(role));
            let is_outage = left < self.role_floor(role) || unmet.iter().any(|(roles, _)| roles.contains(role));
            (left < wanted).then_some(Shortfall { role, left, wanted, is_outage })
        };
        let mut shortfalls: Vec<_> = saved.machines.entries().filter_map(shortfall).collect();
        shortfalls.sort_by_key(|it| (!it.is_outage, std::cmp::Reverse(it.wanted - it.left)));
        // Replicas were renumbered, which an expression can tell.
        let is_whole = shortfalls.is_empty() && self.broken.is_empty() && !self.model.has_expressions();
        let worst = match self.serves(saved) {
            true if is_whole => Fate::Restored,
            true => Fate::Degraded,
            false => Fate::Outage,
        };
        let pairs =
            self.survivors.machines.iter().zip(saved.machines.iter()).flat_map(|(old, new)| old.iter().zip(new));
        let moved = pairs.filter(|(old, new)| old != new).count();
        Aftermath { best, worst, moved, shortfalls, broken: self.broken, breaks_constraint: self.breaks_constraint }
    }
}
