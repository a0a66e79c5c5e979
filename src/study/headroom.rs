//! How far a role, or a mix of roles, can grow on the machines that there are.
//!
//! A step may fit where a lower one does not. So a step that fails only steers the search, and the bound comes down
//! only by a proof about all steps above it.

use std::collections::BTreeMap;

use plan_models::{Model, MoveMethod, Number, Placement, Spec};
use plan_solvers::{Options, Standing, is_refuted};
use rayon::prelude::*;

use super::crew::Crew;
use super::ladder::Ladder;
use super::resilient::Trial;
use super::usage::most_needed;
use super::variant::{Members, baseline, confine, has_catalogue, owned, recorded, replica_count, take_down};
use super::{Answer, Progress, Result, Threat, Usage, refusal};
use crate::explain::Conflict;
use crate::render::words::count;

/// Steps are tried one by one for as long as they add up to fewer replicas than this.
const THOROUGHNESS: usize = 60_000;
/// The same for the climb, in which a step that stays unknown counts several times.
const CLIMB: f64 = 80_000.0;
const FIRST_TRY: f64 = 0.92;
const FEW_STEPS: usize = 200;
/// Above this many replicas, each step gets little effort and proofs are left to counting.
const MANY_REPLICAS: usize = 5_000;

#[derive(Clone, Debug)]
pub enum Growth {
    /// One role, by its name. Its factor is its number of replicas.
    Role(String),
    /// The roles that fit these patterns, each multiplied by one factor and rounded up.
    Mix(Vec<String>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rung {
    /// Rounded down to a short decimal, which as a `scale` still gives these replicas.
    pub factor: Number,
    /// Of the roles that grow.
    pub replicas: usize,
}

#[derive(Clone, Debug)]
pub struct Headroom {
    pub growth: Growth,
    pub threat: Option<Threat>,
    /// What the spec asks for, and whether that fits.
    pub asked: (Rung, Answer),
    /// The most that fits, with the model and the placement that show it.
    pub most: Option<(Rung, Model, Placement)>,
    /// Proven: nothing more fits. None if no limit was found.
    pub bound: Option<Rung>,
    /// Proven: not even none of these replicas fit.
    pub is_hopeless: bool,
    /// Less than the most, and proven not to fit.
    pub gaps: Vec<Rung>,
    /// How many lower steps are neither known to fit nor gaps.
    pub undecided: usize,
    pub limit: Option<Limit>,
    /// The scarcest resource at some steps, up to the first that does not fit.
    pub curve: Vec<(Rung, Option<Usage>)>,
}

/// What stands in the way of one step more.
#[derive(Clone, Debug)]
pub struct Limit {
    pub at: Rung,
    /// The domains whose failure it would not survive; none if it does not fit at all.
    pub lost: Vec<u32>,
    pub conflict: Option<(Model, Conflict)>,
}

pub fn headroom(
    spec: &Spec,
    model: &Model,
    growth: Growth,
    threat: Option<Threat>,
    options: &Options,
    say: Progress,
) -> Result<Headroom> {
    Crew::run(options, say, |crew| {
        let (mut fleet, mut start) = (model.clone(), None);
        if let Some(members) = recorded(spec, model) {
            confine(&mut fleet, &members);
        } else if has_catalogue(model) {
            let placement = baseline(model, crew)?.map_err(|verdict| {
                let message = format!("the spec's own plan is {}, so it is open what is bought", verdict.status());
                refusal(message, "give the fleet with --from, or each `count: any` a number")
            })?;
            confine(&mut fleet, &owned(model, &placement));
            start = Some(placement);
        }
        let ladder = Ladder::new(&fleet, &growth)?;
        let is_monotone = ladder.is_monotone(&fleet) && !threat.is_some_and(|it| it.allow_degraded);
        let members = fleet.machines.iter().map(|machine| !machine.down).collect();
        let (known, end) = (BTreeMap::new(), ladder.top() + 1);
        let mut climb = Climb { model: &fleet, members, ladder, threat, is_monotone, known, start, best: None, end };
        climb.count_down();
        for crew in crew.rounds() {
            climb.known.retain(|_, answer| *answer != Answer::Unknown);
            climb.ascend(&crew)?;
            climb.descend(&crew)?;
            if climb.floor() == climb.end {
                break;
            }
        }
        let undecided = climb.find_gaps(crew)?;
        climb.finish(growth, undecided, crew)
    })
}

struct Climb<'a> {
    model: &'a Model,
    members: Members,
    ladder: Ladder,
    threat: Option<Threat>,
    is_monotone: bool,
    known: BTreeMap<usize, Answer>,
    start: Option<Placement>,
    best: Option<(usize, Placement)>,
    /// No step of the ladder from this one on fits.
    end: usize,
}

impl Climb<'_> {
    /// The lowest step above the best.
    fn floor(&self) -> usize {
        self.best.as_ref().map_or(0, |(step, _)| step + 1)
    }

    fn rung(&self, step: usize) -> Rung {
        Rung {
            factor: self.ladder.decimal(step),
            replicas: self.ladder.counts(step).map(|(_, it)| it.min as usize).sum(),
        }
    }

    /// The whole model's replicas at the best step.
    fn size(&self) -> usize {
        self.best
            .as_ref()
            .map_or(replica_count(self.model), |(_, best)| best.machines.iter().map(Vec::len).sum())
            .max(1)
    }

    /// Lowers the end as far as counting can.
    fn count_down(&mut self) {
        let mut whole = self.ladder.model(self.model, 0, 0);
        let (mut low, mut high) = (0, self.end);
        let mut refutes = |low: usize, end: usize| {
            self.ladder.apply(&mut whole, low, end - 1);
            let after_worst =
                |threat: Threat| threat.worst_cases(&threat.relaxed(&whole, true)).any(|it| is_refuted(&it.1));
            is_refuted(&whole) || self.threat.is_some_and(after_worst)
        };
        // Often the resources alone have set the end.
        let mut next = high - 1;
        while low < high {
            if refutes(next, high) {
                high = next
            } else {
                low = next + 1
            }
            next = low.midpoint(high);
        }
        self.end = high;
    }

    fn solve(&self, step: usize, crew: &Crew) -> Result<Answer<Placement>> {
        (crew.say)(format!("trying {} replicas", count(self.rung(step).replicas)));
        let model = self.ladder.model(self.model, step, step);
        let start = self.best.as_ref().map(|(_, placement)| placement).or(self.start.as_ref());
        let (crew, effort) = if self.size() > MANY_REPLICAS { (&crew.searching(), 0.01) } else { (crew, 0.2) };
        let Some(threat) = self.threat else { return crew.fit(&model, start, effort) };
        Ok(Trial { model: &model, members: &self.members, threat, leading: &[], effort }.run(start, crew)?.answer)
    }

    fn probe(&mut self, step: usize, crew: &Crew) -> Result<Answer> {
        if let Some(&known) = self.known.get(&step) {
            return Ok(known);
        }
        let answer = self.solve(step, crew)?;
        self.known.insert(step, answer.bare());
        match answer {
            Answer::Yes(placement) if step >= self.floor() => self.best = Some((step, placement)),
            Answer::No if self.is_monotone => self.end = self.end.min(step),
            _ => {}
        }
        Ok(self.known[&step])
    }

    /// A step that fits is found much sooner than one that does not, so the first try goes nearly all the way up.
    /// From there it bisects. On a large fleet it stops, near enough, when the effort is spent or a step stays unknown.
    fn ascend(&mut self, crew: &Crew) -> Result<()> {
        if self.ladder.own < self.end {
            self.probe(self.ladder.own, crew)?;
        }
        let (mut high, mut share, mut allowance) = (self.end, FIRST_TRY, crew.scaled(CLIMB));
        while self.floor() < high.min(self.end) && !crew.has_ended() {
            let (floor, length) = (self.floor(), high.min(self.end) - self.floor());
            // Where so few are left, it is mostly a rule that has set the end, and the last step fits.
            let step = floor
                + if high >= self.end && length <= FEW_STEPS { length - 1 } else { (length as f64 * share) as usize };
            let answer = self.probe(step, crew)?;
            (high, share) = (if answer == Answer::Yes(()) { high } else { step }, 0.5);
            allowance -= self.size() as f64 * if answer == Answer::Unknown { 8.0 } else { 1.0 };
            if (allowance < 0.0 || crew.is_hasty()) && self.floor() + self.floor() / 20 >= high {
                break;
            }
        }
        Ok(())
    }

    /// Goes down from the end through the steps that were passed over, while each is settled.
    fn descend(&mut self, crew: &Crew) -> Result<()> {
        let tries = THOROUGHNESS / self.size();
        if self.end - self.floor() > tries && self.size() <= MANY_REPLICAS {
            let above = self.ladder.model(self.model, self.floor(), self.end - 1);
            if crew.fit(&above, None, 0.2)?.bare() == Answer::No {
                self.end = self.floor();
            }
        }
        let is_far = self.size() > MANY_REPLICAS && self.end - self.floor() > tries;
        for _ in 0..if is_far { 0 } else { tries } {
            let last = self.end.saturating_sub(1);
            if self.floor() == self.end || self.probe(last, crew)? != Answer::No {
                break;
            }
            self.end = last;
        }
        Ok(())
    }

    /// The lowest step that a gap is looked for at.
    fn lowest_of_interest(&self) -> usize {
        if self.ladder.roles.len() > 1 { self.ladder.own.max(1) } else { 1 }
    }

    /// Settles the steps below the best, and says how many stay open.
    fn find_gaps(&mut self, crew: &Crew) -> Result<usize> {
        if self.is_monotone {
            return Ok(0);
        }
        let below = self.lowest_of_interest()..self.floor().saturating_sub(1);
        let fitting = self.fitting_with_fewer();
        let mut open: Vec<_> =
            below.clone().filter(|step| !self.known.contains_key(step) && !fitting.contains(step)).collect();
        open.sort_by_key(|&step| (step < self.ladder.own, step));
        let untried = open.split_off(open.len().min(THOROUGHNESS / self.size()));
        let answers = open.par_iter().map(|&step| Ok((step, self.solve(step, &crew.among(open.len()))?.bare())));
        self.known.extend(answers.collect::<Result<Vec<_>>>()?);
        let is_open = |(step, answer): &(&usize, &Answer)| {
            below.contains(step) && **answer == Answer::Unknown && !fitting.contains(step)
        };
        Ok(untried.len() + self.known.iter().filter(is_open).count())
    }

    /// The steps that fit when replicas are just taken out of the best placement.
    fn fitting_with_fewer(&self) -> rustc_hash::FxHashSet<usize> {
        let model = self.model;
        let is_pinned = |&(role, unit): &(_, plan_models::Replicas)| {
            unit.min < unit.max
                || (model.roles[role].move_method == MoveMethod::Never && !model.roles[role].current.is_empty())
        };
        // These make it matter which replicas go, or ask more than the rules do.
        let is_involved = self.threat.is_some() || model.has_expressions() || model.machines.iter().any(|it| it.cordon);
        let Some((best, placement)) =
            self.best.as_ref().filter(|_| !is_involved && !self.ladder.roles.iter().any(is_pinned))
        else {
            return Default::default();
        };
        let lowest = self.lowest_of_interest().min(*best);
        let (leaving, lengths) = self.ladder.descent(*best, lowest);
        let all_steps = self.ladder.model(model, 0, *best);
        let holds = Standing::new(&all_steps, placement).mender().retire(leaving.into_iter());
        (lowest..*best).rev().zip(lengths).filter(|&(_, length)| holds[length - 1]).map(|(step, _)| step).collect()
    }

    fn limit(&self, crew: &Crew) -> Result<Option<Limit>> {
        let step = self.floor();
        let is_past_top = step > self.ladder.top();
        if (step < self.end && self.known.get(&step) != Some(&Answer::No)) || (is_past_top && !self.ladder.is_whole) {
            return Ok(None);
        }
        let whole = self.ladder.model(self.model, step, step);
        let mut cases = vec![(Vec::new(), whole.clone())];
        if let Some(threat) = self.threat {
            let relaxed = threat.relaxed(&whole, true);
            cases.extend(threat.worst_cases(&relaxed));
            let trial = Trial { model: &whole, members: &self.members, threat, leading: &[], effort: 0.015 };
            let weak =
                self.best.as_ref().filter(|_| self.size() <= MANY_REPLICAS).map(|it| trial.run(Some(&it.1), crew));
            if let Some((_, loss)) = weak.transpose()?.and_then(|finding| finding.nearest) {
                let mut after = relaxed;
                take_down(&mut after, loss.machines);
                cases.push((loss.domains, after));
            }
        }
        for (lost, model) in cases {
            if self.threat.is_none() || crew.fit(&model, None, 0.015)?.bare() == Answer::No {
                return Ok(Some(Limit {
                    at: self.rung(step),
                    lost,
                    conflict: crew.conflict(&model).map(|it| (model, it)),
                }));
            }
        }
        Ok(Some(Limit { at: self.rung(step), lost: Vec::new(), conflict: None }))
    }

    fn finish(self, growth: Growth, undecided: usize, crew: &Crew) -> Result<Headroom> {
        const POINTS: usize = 12;
        let (model, ladder, own) = (self.model, &self.ladder, self.ladder.own);
        let asked = match self.known.get(&own) {
            _ if own >= self.end => Answer::No,
            _ if self.is_monotone && own < self.floor() => Answer::Yes(()),
            known => known.copied().unwrap_or(Answer::Unknown),
        };
        let replicas = ladder.roles.iter().map(|&(role, _)| model.roles[role].replicas.min as usize).sum();
        let factor = if let Growth::Role(_) = growth { (replicas as i128).into() } else { Number::ONE };
        let refuted = self.known.range(..self.floor()).filter(|&(&step, &answer)| step > 0 && answer == Answer::No);
        let mut steps: Vec<_> =
            (0..=POINTS).map(|point| self.floor().saturating_sub(1) * point / POINTS).chain([self.floor()]).collect();
        steps.dedup();
        let mut scratch = ladder.model(model, 0, 0);
        let usage = |step: usize| {
            ladder.apply(&mut scratch, step, step);
            (
                self.rung(step),
                most_needed(Usage::all(
                    &scratch,
                    |role| scratch.roles[role].replicas.min as usize,
                    model.machines.ids(),
                )),
            )
        };
        Ok(Headroom {
            asked: (Rung { factor, replicas }, asked),
            bound: self
                .end
                .checked_sub(1)
                .filter(|&last| last < ladder.top() || ladder.is_whole)
                .map(|it| self.rung(it)),
            is_hopeless: self.end == 0,
            gaps: refuted.map(|(&step, _)| self.rung(step)).collect(),
            limit: self.limit(crew)?,
            curve: steps.into_iter().map(usage).collect(),
            most: self
                .best
                .clone()
                .map(|(step, placement)| (self.rung(step), ladder.model(model, step, step), placement)),
            growth,
            threat: self.threat,
            undecided,
        })
    }
}
