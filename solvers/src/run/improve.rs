//! Works on one goal at a time, and shares the effort between them.

use std::time::Duration;

use super::proof::Proof;
use super::record::Record;
use super::{MOST_REJECTIONS, Run, SMALL_PROGRAM};
use crate::Engine;
use crate::clock::{Clock, MILLISECOND};
use crate::search::{Aim, Search};

impl Run<'_> {
    /// True if another pass is called for.
    pub(super) fn improve_each_goal(&mut self) -> bool {
        for goal in self.goals() {
            if !self.clock.has_ended() && !self.record.is_proven(goal) {
                self.improve(goal);
            }
        }
        self.clock.is_timed() && !self.clock.has_ended() && !self.goals().all(|goal| self.record.is_proven(goal))
    }

    fn improve(&mut self, goal: usize) {
        let mut aim = self.aim(goal);
        if self.record.is_proven(goal) {
            return;
        }
        let more_to_come = (goal + 1..self.goals().end).any(|later| self.problem.can_vary(later));
        // An expression seldom ties, so little is left to decide after one.
        let share = if self.problem.graph.goals[goal].is_some() { 0.95 } else { 0.8 };
        let clock = self.clock.part(if more_to_come { share } else { 1.0 });
        self.team.take_aim(&aim, self.record.best().expect("goals are improved from a placement"));
        // What a melt finds does not build on the one before, so the first pass takes little of the clock.
        let clock = if self.team.melts() && self.pass == 0 { clock.part(0.08) } else { clock };
        let opening = if self.team.melts() { clock.part(0.02) } else { clock.clone() };
        self.search(&mut aim, self.patience.min(1000 * MILLISECOND) / 16, &opening, &mut |_, _| false);
        if self.record.is_proven(goal) || clock.has_ended() {
            return;
        }
        let (mut proof, mut sketch) = (None, None);
        if self.options.engine == Engine::Auto {
            sketch = self.bound_at_length(&mut aim, &clock);
            if !self.record.is_proven(goal) {
                let budget = self.budget((self.patience / 3).max((self.factor * 3e8) as u64), &clock);
                proof = Proof::start(self.problem, &self.record, goal, (Engine::Auto, SMALL_PROGRAM), budget);
            }
        }
        if let Some(proof) = proof.take_if(|_| !clock.is_timed()) {
            proof.finish(&mut self.record);
            self.team.take_aim(&aim, self.record.best().expect("a placement is never lost"));
        }
        if let Some(sketch) = sketch.filter(|_| !self.problem.has_running_replicas()) {
            self.team.branch_off(Search::new(self.problem, &aim, &sketch, self.options.seed));
        }
        // A goal that gains nothing for half of its time leaves the rest to those after it. A melt gains only at its end.
        let half = clock.left().filter(|_| more_to_come && !self.team.melts()).map(|left| left.as_nanos() as u64 / 2);
        let patience = self.patience.min(half.unwrap_or(u64::MAX));
        aim.may_melt = self.pass <= 1;
        self.search(&mut aim, patience, &clock, &mut |record, _| {
            proof.iter_mut().for_each(|proof| proof.collect(record, Duration::ZERO));
            proof.as_ref().is_some_and(Proof::is_running)
        });
    }

    /// Searches until the goal is proven, or has gained next to nothing for `patience`. Between rounds, `beside` hands
    /// over what another thread has found, and says whether that is still at work.
    pub(super) fn search(
        &mut self,
        aim: &mut Aim,
        patience: u64,
        clock: &Clock,
        beside: &mut dyn FnMut(&mut Record, &mut Aim) -> bool,
    ) {
        // Ordering the steps takes about a tenth of this.
        let between_confirmations = 5 * MILLISECOND + 20_000 * self.problem.replicas.len() as u64;
        let (goal, time, mut done) = (aim.goal, clock.left(), 0);
        let value = |record: &Record| record.best().map_or(0, |best| best.score[goal]);
        let (mut idle, mut unconfirmed, mut mark) = (0, 0, value(&self.record));
        loop {
            let proving = beside(&mut self.record, aim);
            let stalled = idle >= patience
                && !proving
                && (patience == 0 || idle / 16 >= self.patience || self.team.has_tried_everything());
            let over = stalled || self.record.is_proven(aim.goal) || clock.has_ended();
            if (over || unconfirmed >= between_confirmations)
                && self.problem.has_running_replicas()
                && !self.clock.has_ended()
            {
                unconfirmed = 0;
                if let Err(stuck) = self.record.confirm() {
                    self.team.retreat(self.record.best().expect("the first placement was accepted"), &stuck);
                    if self.record.rejections < MOST_REJECTIONS {
                        idle = 0;
                        continue;
                    }
                }
            }
            if over {
                return;
            }
            let elapsed = time.zip(clock.left()).map_or(0.0, |(time, left)| 1.0 - left.div_duration_f64(time));
            aim.progress = elapsed.max(done as f64 / patience as f64).min(1.0);
            let work = self.team.round(aim, &mut self.record, clock, proving.into());
            self.record.report();
            (idle, done, unconfirmed) = (idle + work, done + work, unconfirmed + work);
            if (mark - value(&self.record)).abs() > mark.abs() / 2000 {
                (idle, mark) = (0, value(&self.record));
            }
        }
    }
}
