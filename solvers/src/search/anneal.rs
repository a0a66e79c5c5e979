//! Simulated annealing among valid assignments, for goals whose shape the search does not know.

use plan_models::MachineId;
use smallvec::{SmallVec, smallvec};

use super::id_set::{pick, scatter};
use super::{Aim, Search};
use crate::graph::VariableId;
use crate::problem::{ReplicaId, Score};

/// How many replicas of a machine are tried as the one to push out.
const MOST_PARTNERS: usize = 12;

const STEPS_PER_KICK: usize = 256;
const SAMPLES: usize = 600;
/// What leaving home costs a replica, in temperatures.
const DEPARTURE_TOLL: f64 = 4.5;
const MAKE_WAY_CHANCE: f32 = 0.06;

pub type Shifts = SmallVec<[(ReplicaId, MachineId); 8]>;

pub enum Proposal {
    Shifts(Shifts),
    Picks(SmallVec<[(VariableId, i64); 2]>),
}

/// The sizes of the changes that single steps make to a goal.
#[derive(Clone, Copy)]
pub struct Scale {
    pub small: f64,
    pub typical: f64,
}

impl Default for Scale {
    fn default() -> Self {
        Self { small: 1.0, typical: 1.0 }
    }
}

impl Search<'_> {
    /// Tries steps without keeping them. The state must be complete.
    pub(super) fn measure_scale(&mut self, goal: usize) -> Scale {
        let (before, mut changes) = (self.state.score()[goal], Vec::new());
        for _ in 0..SAMPLES {
            if let Some(proposal) = self.propose() {
                let (undo, _) = self.carry_out(&proposal);
                changes.push(self.state.score()[goal].abs_diff(before));
                self.carry_out(&undo);
            }
        }
        self.state.close_idle();
        changes.retain(|&change| change > 0);
        changes.sort_unstable();
        let quantile = |share: usize| changes.get(changes.len() * share / 100).map_or(1.0, |&change| change as f64);
        Scale { small: quantile(5), typical: quantile(70) }
    }

    /// The loss in the goal that a step may make at this point of the run.
    pub(super) fn tolerated_loss(&mut self, aim: &Aim) -> i64 {
        (-self.temperature(aim) * (1.0 - self.rng.f64()).ln()) as i64
    }

    /// How many more replicas are away after the step. There are far more ways to leave than to return, so without a
    /// toll on it heat alone would scatter them all.
    pub(super) fn departures(&self, proposal: &Proposal) -> f64 {
        let Proposal::Shifts(shifts) = proposal else { return 0.0 };
        let leaves = |&(replica, to): &(ReplicaId, MachineId)| {
            i8::from(self.state.is_at_home(replica)) - i8::from(self.state.homes[replica] == Some(to))
        };
        shifts.iter().map(leaves).sum::<i8>().into()
    }

    fn temperature(&self, aim: &Aim) -> f64 {
        let hot = self.scale.typical * 10.0;
        let cold = (self.scale.small * 0.2).min(hot * 0.0005);
        // The sieve does the cooling where there is one.
        hot * (cold / hot).powf(if self.sieve.is_some() { 1.0 } else { aim.progress })
    }

    pub(super) fn anneal(&mut self, aim: &Aim) {
        let (mut score, temperature) = (self.accepted_score.clone(), self.temperature(aim));
        for _ in 0..STEPS_PER_KICK {
            let Some(proposal) = self.propose() else { continue };
            let tolerated =
                ((-(1.0 - self.rng.f64()).ln() - self.departures(&proposal) * DEPARTURE_TOLL) * temperature) as i64;
            if !self.may_pass(&proposal, aim.goal, tolerated) {
                continue;
            }
            let (undo, _) = self.carry_out(&proposal);
            match (self.state.violation_count() == 0).then(|| self.state.score()) {
                Some(after) if is_within(&after, &score, aim.goal, tolerated) => score = after,
                _ => drop(self.carry_out(&undo)),
            }
            self.state.close_idle();
            if self.best.as_ref().is_some_and(|best| score < best.score) {
                self.accept(score.clone());
            }
        }
        self.accept(score);
    }

    /// False only if the step is sure, or very likely, to be refused; far cheaper than making it.
    fn may_pass(&mut self, proposal: &Proposal, goal: usize, tolerated: i64) -> bool {
        let Proposal::Shifts(shifts) = proposal else { return true };
        if let Some(place) = self.state.goal_prices.iter().position(|&(priced, _)| priced == goal) {
            let (before, after) = (self.state.evaluation.goal(goal).unwrap_or(0), self.state.foresee(shifts));
            if after.violation > 0 || (after.goals[place] - before) * self.problem.sign(goal) > tolerated {
                return false;
            }
        }
        // Replicas that trade places may each make up for the other, so now and then the rules are not asked first.
        (shifts.len() > 1 && self.rng.u8(..8) == 0)
            || shifts.iter().all(|&(replica, to)| self.strain_of(replica, to) < 0.5)
    }

    /// What moving `replica` alone adds to the strain on the rules.
    pub(super) fn strain_of(&mut self, replica: ReplicaId, to: MachineId) -> f32 {
        self.work += self.rule_work[self.problem.kind(replica).role];
        self.state.price(replica, to).strain
    }

    /// Returns what undoes it, and the strain that it adds to the rules.
    pub(super) fn carry_out(&mut self, proposal: &Proposal) -> (Proposal, f32) {
        match proposal {
            Proposal::Shifts(shifts) => {
                let undo =
                    shifts.iter().map(|&(replica, _)| (replica, self.state.machine(replica).expect("it is placed")));
                let undo = undo.collect();
                (Proposal::Shifts(undo), shifts.iter().map(|&(replica, to)| self.shift(replica, Some(to)).strain).sum())
            }
            Proposal::Picks(picks) => {
                self.work += 60;
                let undo =
                    picks.iter().map(|&(variable, _)| (variable, self.state.assignment.picks[variable])).collect();
                picks.iter().for_each(|&(variable, value)| self.state.pick(variable, value));
                (Proposal::Picks(undo), 0.0)
            }
        }
    }

    fn propose(&mut self) -> Option<Proposal> {
        self.work += 50;
        let (replicas, variables) = (self.problem.replicas.len(), self.problem.graph.variables.len());
        let choice = self.rng.usize(..(replicas + variables).max(1));
        if choice < replicas {
            self.propose_shifts(choice.into()).map(Proposal::Shifts)
        } else {
            (variables > 0).then(|| self.propose_picks((choice - replicas).into()))
        }
    }

    /// Another value, or another variable's in exchange.
    fn propose_picks(&mut self, variable: VariableId) -> Proposal {
        let (variables, picks) = (&self.problem.graph.variables, &self.state.assignment.picks);
        let other = VariableId::from(self.rng.usize(..variables.len()));
        let range = |id: VariableId| (variables[id].least, variables[id].most);
        if range(variable) == range(other) && picks[variable] != picks[other] && self.rng.bool() {
            return Proposal::Picks(smallvec![(variable, picks[other]), (other, picks[variable])]);
        }
        let lower = self.rng.bool();
        Proposal::Picks(smallvec![(variable, self.value_near(variable, lower))])
    }

    /// A move that overflows nothing: alone, or pushing out a replica that comes back or moves on.
    fn propose_shifts(&mut self, replica: ReplicaId) -> Option<Shifts> {
        let from = self.state.machine(replica).filter(|_| self.may_move(replica))?;
        let to = self.destination(replica).filter(|&to| to != from)?;
        let (problem, mut shifts): (_, Shifts) = (self.problem, smallvec![(replica, to)]);
        let needs = |replica| problem.needs(problem.kind(replica));
        if self.state.has_room(to, needs(replica)) && (self.state.hosted[to].is_empty() || self.rng.bool()) {
            return Some(shifts);
        }
        let (state, own) = (&self.state, needs(replica));
        let onward = self.rng.f32() < 0.25;
        let other = scatter(&mut self.rng, &self.state.hosted[to], MOST_PARTNERS).find(|&other| {
            state.has_room_without(to, own, needs(other)) && (onward || state.has_room_without(from, needs(other), own))
        });
        self.work += 100;
        let Some(other) = other else { return self.make_way(replica, to) };
        self.may_move(other).then_some(())?;
        let next = if onward {
            (0..8).find_map(|_| {
                self.destination(other).filter(|&next| next != to && self.state.has_room(next, needs(other)))
            })?
        } else {
            Some(from).filter(|&from| problem.admits(problem.kind(other), from))?
        };
        shifts.push((other, next));
        Some(shifts)
    }

    /// Sends several smaller replicas from `to` elsewhere, if that makes room for `replica`.
    fn make_way(&mut self, replica: ReplicaId, to: MachineId) -> Option<Shifts> {
        let (problem, from) = (self.problem, self.state.machine(replica)?);
        let needs = |replica| problem.needs(problem.kind(replica));
        (self.rng.f32() < MAKE_WAY_CHANCE).then_some(())?;
        let add = |excess: &mut [i64], needs: &[i64], sign: i64| {
            excess.iter_mut().zip(needs).for_each(|(sum, need)| *sum += sign * need)
        };
        let [mut left, mut entered] = [from, to].map(|machine| SmallVec::<[i64; 16]>::from(self.state.excess(machine)));
        add(&mut left, needs(replica), -1);
        add(&mut entered, needs(replica), 1);
        let mut shifts: Shifts = smallvec![(replica, to)];
        let others: SmallVec<[_; 16]> = scatter(&mut self.rng, &self.state.hosted[to], 16).collect();
        for other in others {
            self.work += 40;
            let helps = entered.iter().zip(needs(other)).any(|(&excess, &need)| excess > 0 && need > 0);
            if !helps || !self.may_move(other) {
                continue;
            }
            let fits_back = left.iter().zip(needs(other)).all(|(excess, need)| excess + need <= 0);
            let next = if fits_back && problem.admits(problem.kind(other), from) {
                add(&mut left, needs(other), 1);
                Some(from)
            } else {
                self.work += 100;
                let is_new = |next: &MachineId| *next != from && shifts.iter().all(|shift| shift.1 != *next);
                (0..4).find_map(|_| {
                    self.destination(other).filter(is_new).filter(|&next| self.state.has_room(next, needs(other)))
                })
            };
            let Some(next) = next else { continue };
            add(&mut entered, needs(other), -1);
            shifts.push((other, next));
            if entered.iter().all(|&excess| excess <= 0) {
                return Some(shifts);
            }
        }
        None
    }

    /// A random machine that may take `replica`.
    pub(super) fn destination(&mut self, replica: ReplicaId) -> Option<MachineId> {
        let kind = self.problem.kind(replica);
        let machine = match self.rng.u8(..16) {
            0 => self.sample_spare(kind),
            1 => self.state.homes[replica],
            _ if 4 * self.problem.sets[kind.set].machine_count >= self.problem.class_of.len() => {
                pick(&mut self.rng, &self.state.fleet.open)
            }
            _ => {
                let class = pick(&mut self.rng, &self.problem.sets[kind.set].classes)?;
                pick(&mut self.rng, self.state.fleet.open_in(class))
            }
        };
        let machine = machine.or_else(|| pick(&mut self.rng, &self.state.fleet.open))?;
        (self.problem.admits(kind, machine) && self.opening_toll(machine).is_some()).then_some(machine)
    }
}

/// Whether `score` is better than `other` in the goals before `goal`, or else at most `loss` worse in that.
pub fn is_within(score: &Score, other: &Score, goal: usize, loss: i64) -> bool {
    (&score[..goal], score[goal]) <= (&other[..goal], other[goal].saturating_add(loss))
}
