//! The life of an attempt: a kick, its repair, and then keeping the result or going back.

use plan_models::Measure;

use super::anneal::is_within;
use super::exchange::Exchange;
use super::kicks::Reach;
use super::tactics::Tactic;
use super::{Aim, Found, Search};
use crate::problem::Score;

/// The steps of repair that may pass without a new low in violations.
const LOCAL_PATIENCE: u64 = 30;
const GLOBAL_PATIENCE: u64 = 50;
const HOMEWARD_PATIENCE: u64 = 3000;

const RESTART_PATIENCE: u64 = 300;
const RATIONED_PATIENCE: u64 = 500;
const MOLTEN_PATIENCE: u64 = 1000;
const DISCOUNT: f32 = 8.0;
const MOST_DISCOUNTS: i32 = 12;
/// Per machine.
const MOST_REPLICAS_TO_EJECT: usize = 5;

#[derive(Clone)]
pub struct Attempt {
    reach: Reach,
    steps_left: u64,
    patience: u64,
    fewest_violations: usize,
}

impl Attempt {
    pub fn new(reach: Reach, patience: u64) -> Self {
        Self { reach, steps_left: patience, patience, fewest_violations: usize::MAX }
    }
}

impl Search<'_> {
    pub(super) fn advance(&mut self, aim: &Aim, exchange: &mut Exchange) {
        self.work += 20;
        let Some(attempt) = &mut self.attempt else { return self.begin_attempt(aim) };
        if self.kicked.is_some_and(|(tactic, ..)| tactic == Tactic::Ration)
            && self.state.moves >= self.accepted_score[aim.goal]
        {
            if !self.recall() {
                self.go_back();
            }
            return;
        }
        let is_local = attempt.reach == Reach::Local;
        let ejecting = self.ejecting && !is_local && !self.waiting.is_empty();
        if let Some(&replica) = self.waiting.last().filter(|_| !ejecting) {
            if self.place(replica) || (self.best.is_none() && self.problem.kind(replica).optional) {
                self.waiting.pop();
            } else if self.best.is_some() {
                self.go_back();
            }
            return;
        }
        let violations = self.state.violation_count() + self.waiting.len();
        if violations < attempt.fewest_violations {
            attempt.fewest_violations = violations;
            attempt.steps_left = attempt.patience.saturating_add(20 * violations as u64);
        }
        attempt.steps_left -= 1;
        match (violations, attempt.steps_left) {
            (0, _) => self.conclude(aim),
            (_, 0) if self.may_move_more(aim) => self.attempt = Some(Attempt::new(Reach::Global, HOMEWARD_PATIENCE)),
            (_, 0) => self.go_back(),
            _ if is_local && self.has_moved_too_much(aim) => self.go_back(),
            _ if ejecting => self.ejection_step(exchange),
            _ => self.repair_step(exchange),
        }
    }

    fn begin_attempt(&mut self, aim: &Aim) {
        if self.melt(aim) {
            return;
        }
        if self.melt.is_some() {
            return self.attempt = Some(Attempt::new(Reach::Global, MOLTEN_PATIENCE));
        }
        let score = self.accepted_score[aim.goal];
        if let Some((tactic, work, before)) = self.kicked {
            self.tactics.book(tactic, self.work - work, (before - score).max(0) as f64);
        }
        let tactic = if self.is_stale(aim) { Tactic::Restart } else { self.tactics.next() };
        self.kicked = Some((tactic, self.work, score));
        let patience = |search: &Self, reach| match reach {
            Reach::Local => LOCAL_PATIENCE,
            Reach::Global if tactic == Tactic::AllHome => HOMEWARD_PATIENCE,
            Reach::Global if tactic == Tactic::Restart => RESTART_PATIENCE,
            Reach::Global if tactic == Tactic::Ration => RATIONED_PATIENCE,
            // Every 2^n-th failure earns the next attempt 2^n times the steps.
            Reach::Global => GLOBAL_PATIENCE << (search.failures + 1).trailing_zeros(),
        };
        match self.kick(aim, tactic) {
            Some(reach) => self.attempt = Some(Attempt::new(reach, patience(self, reach))),
            None if matches!(tactic, Tactic::Cheapen | Tactic::Thin) => self.boldness /= 2.0,
            None => {}
        }
    }

    /// A repair that is stuck with far fewer moves than the accepted assignment goes on at a lower price for them.
    fn may_move_more(&mut self, aim: &Aim) -> bool {
        let is_homeward = self.kicked.is_some_and(|(tactic, ..)| matches!(tactic, Tactic::AllHome | Tactic::Restart));
        let is_ahead =
            is_homeward && self.state.moves < self.accepted_score[aim.goal] / 4 * 3 && self.discounts < MOST_DISCOUNTS;
        if is_ahead {
            self.weights.prices.moves /= DISCOUNT;
            self.discounts += 1;
            self.weights.fade(&mut self.state, 0.0);
        }
        is_ahead
    }

    /// A local attempt that has added several moves will not win them back.
    fn has_moved_too_much(&self, aim: &Aim) -> bool {
        let moves = (0..=aim.goal).find(|&goal| self.problem.minimised(goal) == Some(&Measure::Moves));
        moves
            .is_some_and(|goal| (self.state.moves - self.accepted_score[goal]) as f32 * self.weights.prices.moves > 2.5)
    }

    fn conclude(&mut self, aim: &Aim) {
        let score = self.state.score();
        if self.best.is_some() {
            let tolerated = match self.kicked {
                _ if self.melt.is_some() => 0,
                Some((Tactic::Restart, ..)) => i64::MAX,
                _ if self.tactics.anneals() => self.tolerated_loss(aim),
                _ => 0,
            };
            if !is_within(&score, &self.accepted_score, aim.goal, tolerated) {
                return self.go_back();
            }
            if score[..=aim.goal] < self.accepted_score[..=aim.goal] {
                self.descent.1 = self.work;
                (self.boldness, self.failures) = ((self.boldness * 1.5).clamp(0.0001, 0.5), 0);
            }
        }
        self.accept(score);
        self.end_attempt();
    }

    /// Makes the state, which is valid and has `score`, the one to go back to. Copies only what has changed.
    pub(super) fn accept(&mut self, score: Score) {
        while let Some(replica) = self.state.touched.pop() {
            self.accepted.machines[replica] = self.state.machine(replica);
            self.drifted.set(replica, true);
        }
        while let Some(variable) = self.state.repicked.pop() {
            self.accepted.picks[variable] = self.state.assignment.picks[variable];
            self.drifted_picks.set(variable, true);
        }
        match &mut self.best {
            None => self.best = Some(Found { assignment: self.state.assignment.clone(), score: score.clone() }),
            Some(best) if score < best.score => {
                while let Some(replica) = self.drifted.pop() {
                    best.assignment.machines[replica] = self.accepted.machines[replica];
                }
                while let Some(variable) = self.drifted_picks.pop() {
                    best.assignment.picks[variable] = self.accepted.picks[variable];
                }
                best.score.clone_from(&score);
            }
            Some(_) => {}
        }
        self.accepted_score = score;
    }

    fn go_back(&mut self) {
        if self.attempt.as_ref().is_some_and(|attempt| attempt.reach == Reach::Global) {
            (self.boldness, self.failures) = (self.boldness / 2.0, self.failures + 1);
            let are_large = self.problem.replicas.len() <= MOST_REPLICAS_TO_EJECT * self.state.fleet.open.len();
            self.ejecting = are_large && self.rng.bool();
        }
        self.waiting.clear();
        for position in 0..self.state.touched.len() {
            let replica = self.state.touched[position];
            self.shift(replica, self.accepted.machines[replica]);
        }
        for position in 0..self.state.repicked.len() {
            let variable = self.state.repicked[position];
            self.state.pick(variable, self.accepted.picks[variable]);
        }
        self.end_attempt();
    }

    /// The state must be the accepted one.
    pub(super) fn end_attempt(&mut self) {
        (self.weights.prices.moves, self.discounts, self.melt) = (self.move_price, 0, None);
        self.last_traded.clear();
        self.state.touched.clear();
        self.state.repicked.clear();
        self.state.close_idle();
        if std::mem::take(&mut self.reframed) {
            self.state.set_frame(&self.frame);
        }
        self.weights.fade(&mut self.state, 0.0);
        self.allowance = (self.frame.cost, self.frame.machine_count);
        (self.attempt, self.restrained, self.last_opened) = (None, None, None);
    }
}
