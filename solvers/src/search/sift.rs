//! Annealing steps that are put through the sieve before they are made.

use plan_models::MachineId;
use smallvec::smallvec;

use super::anneal::{Proposal, Shifts};
use super::id_set::{pick, scatter};
use super::sieve::{Hardness, Sieve};
use super::{Aim, Search};
use crate::graph::{BuiltIn, Evaluation};
use crate::problem::{ReplicaId, Score};

pub const STEPS_PER_BATCH: usize = 256;
/// How many replicas of a machine are tried in exchange.
const MOST_PARTNERS: usize = 24;
/// What a broken rule weighs at first, against its weight in repair.
const RULE_HARDNESS: f32 = 0.05;
/// The share of the goal's changes that a sieve may miss.
const MOST_MISSED: f64 = 0.25;

/// A replica, where to try it, and how much strain that may take off the rules.
type Opening = (ReplicaId, MachineId, f32);

impl Search<'_> {
    /// A sieve for `goal`, if only moves change it and the sieve foresees most of what they do.
    pub(super) fn fitting_sieve(&mut self, goal: usize) -> Option<Sieve> {
        let graph = &self.problem.graph;
        (graph.variables.is_empty() && self.elastic.is_empty()).then_some(())?;
        graph.measures.iter().all(|&measure| measure == BuiltIn::Moves).then_some(())?;
        let mut sieve = Sieve::new(self.problem, goal, self.scale.typical)?;
        self.read_all(&mut sieve, 0.0);
        let (before, mut changed, mut missed) = (self.state.score()[goal], 0.0, 0.0);
        for _ in 0..STEPS_PER_BATCH {
            let step = self
                .any_opening()
                .and_then(|(replica, to, _)| self.complete_step(&sieve, (replica, to), 0.0, f32::MAX));
            let Some((shifts, estimate)) = step else { continue };
            let (undo, _) = self.carry_out(&Proposal::Shifts(shifts));
            let change = (self.state.score()[goal] - before) as f64 / self.scale.typical;
            (changed, missed) = (changed + change.abs(), missed + (change - f64::from(estimate)).abs());
            self.carry_out(&undo);
            self.state.close_idle();
        }
        (missed < MOST_MISSED * changed).then_some(sieve)
    }

    /// Goes down among valid assignments.
    pub(super) fn sift(&mut self, aim: &Aim) {
        const SOLID: Hardness = 1e6;
        const COLD: f32 = 1e-4;
        let Some(mut sieve) = self.sieve.take() else { return };
        self.read_all(&mut sieve, SOLID);
        (0..self.problem.class_of.len().div_ceil(16)).for_each(|_| self.sift_batch(aim, &mut sieve, COLD, COLD));
        self.sieve = Some(sieve);
    }

    pub(super) fn read_all(&mut self, sieve: &mut Sieve, hardness: Hardness) {
        sieve.hardness = hardness;
        self.problem.class_of.ids().for_each(|machine| sieve.read(&self.state, &self.weights, machine));
        self.work += 10 * sieve.work() * self.problem.class_of.len() as u64;
    }

    /// Each replica that leaves home pays `toll`. Only in a melt may it leave the state invalid.
    pub(super) fn sift_batch(&mut self, aim: &Aim, sieve: &mut Sieve, temperature: f32, toll: f32) {
        let mut score = self.state.score();
        for step in 0..STEPS_PER_BATCH {
            let tolerated = -(1.0 - self.rng.f32()).ln() * temperature;
            let Some((replica, to, hope)) = self.opening(step, sieve) else { continue };
            let hoped = tolerated + hope * RULE_HARDNESS;
            let Some((shifts, estimate)) = self.complete_step(sieve, (replica, to), toll, hoped) else { continue };
            let strain: f32 = shifts.iter().map(|&(replica, to)| self.strain_of(replica, to)).sum();
            if estimate + strain * RULE_HARDNESS > tolerated || (strain > 0.0 && self.melt.is_none()) {
                continue;
            }
            let ends = [self.state.machine(replica).expect("it is placed"), to];
            let proposal = Proposal::Shifts(shifts);
            let tolerated = tolerated - toll * self.departures(&proposal) as f32;
            if let Some(after) = self.try_step(&proposal, ends, (aim.goal, &score), tolerated, sieve.hardness) {
                score = after;
                ends.into_iter().for_each(|end| sieve.read(&self.state, &self.weights, end));
                self.work += 20 * sieve.work();
            }
        }
        if self.state.violation_count() == 0 {
            self.accept(score);
        }
    }

    /// The first steps of a batch go to what is violated, or its weight would rise far before chance came by.
    fn opening(&mut self, step: usize, sieve: &Sieve) -> Option<Opening> {
        let for_rules = (4 * self.state.rules.broken.len()).min(STEPS_PER_BATCH / 8);
        let strained = self.state.overloaded.len() + self.state.evaluation.violated().len();
        match step {
            _ if step < for_rules => self.opening_for_a_rule(),
            _ if step < for_rules + (16 * strained).min(STEPS_PER_BATCH * 3 / 8) => self.opening_for_a_machine(sieve),
            _ => self.any_opening(),
        }
    }

    fn any_opening(&mut self) -> Option<Opening> {
        self.work += 60;
        let replica = self.rng.choice(0..self.problem.replicas.len())?.into();
        Some((replica, self.destination(replica)?, 0.0))
    }

    fn opening_for_a_machine(&mut self, sieve: &Sieve) -> Option<Opening> {
        self.work += 70;
        let (overloaded, roots) = (&self.state.overloaded, self.state.evaluation.violated());
        let choice = self.rng.usize(..overloaded.len() + roots.len());
        let machine = overloaded.get(choice).copied().or_else(|| sieve.machine_of[roots[choice - overloaded.len()]])?;
        let replica = pick(&mut self.rng, &self.state.hosted[machine])?;
        Some((replica, self.destination(replica)?, 0.0))
    }

    fn opening_for_a_rule(&mut self) -> Option<Opening> {
        self.work += 200;
        let (form, domain) = self.state.rules.broken[self.rng.usize(..self.state.rules.broken.len())];
        let blame = self.blame(form, domain)?;
        let to = match blame.toward {
            _ if self.rng.u8(..4) == 0 => self.state.homes[blame.replica],
            Some(machines) => pick(&mut self.rng, machines),
            None => self.destination(blame.replica),
        };
        let kind = self.problem.kind(blame.replica);
        let to = to.filter(|&to| self.problem.admits(kind, to) && self.opening_toll(to).is_some())?;
        Some((blame.replica, to, -self.strain_of(blame.replica, to)))
    }

    /// The move alone, or a swap, that the sieve lets through; and its estimate.
    fn complete_step(
        &mut self,
        sieve: &Sieve,
        (replica, to): (ReplicaId, MachineId),
        toll: f32,
        tolerated: f32,
    ) -> Option<(Shifts, f32)> {
        let from = self.state.machine(replica).filter(|&from| from != to && self.may_move(replica))?;
        let alone = (self.state.hosted[to].is_empty() || self.rng.bool()).then_some(None);
        let others = scatter(&mut self.rng, &self.state.hosted[to], MOST_PARTNERS).map(Some);
        let others = alone.into_iter().chain(others).inspect(|_| self.work += sieve.work());
        let (other, estimate) = sieve.first_passing(&self.state, (replica, to), others, toll, tolerated)?;
        let mut shifts: Shifts = smallvec![(replica, to)];
        shifts.extend(other.map(|other| (other, from)));
        let may_return = |other| self.may_move(other) && self.problem.admits(self.problem.kind(other), from);
        other.is_none_or(may_return).then_some((shifts, estimate))
    }

    /// Makes the step between `ends` if it loses no more than is `tolerated`, and returns the score then.
    fn try_step(
        &mut self,
        proposal: &Proposal,
        ends: [MachineId; 2],
        (goal, score): (usize, &Score),
        tolerated: f32,
        hardness: Hardness,
    ) -> Option<Score> {
        let weighed = |search: &Self| {
            let overflow: f32 = ends.iter().map(|&end| search.weights.strain(&search.state, end)).sum();
            f64::from(overflow) + search.state.evaluation.violation() as f64 / Evaluation::STEP as f64
        };
        let before = weighed(self);
        let (undo, strain) = self.carry_out(proposal);
        let after = self.state.score();
        let loss = (after[goal] - score[goal]) as f64 / self.scale.typical
            + f64::from(strain * RULE_HARDNESS)
            + (weighed(self) - before) * f64::from(hardness);
        let is_allowed = self.melt.is_some() || self.state.violation_count() == 0;
        let stands = is_allowed && after[..goal] <= self.accepted_score[..goal] && loss <= f64::from(tolerated);
        if !stands {
            self.carry_out(&undo);
        }
        self.state.close_idle();
        stands.then_some(after)
    }
}
