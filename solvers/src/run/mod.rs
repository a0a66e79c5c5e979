//! Runs the engines on one goal after another, and decides when to stop.

mod bounding;
mod first;
mod improve;
mod job;
mod narrow;
mod proof;
mod record;
mod team;

use rustc_hash::FxHashMap;

use self::proof::Proof;
use self::record::Record;
use self::team::Team;
use crate::bound::{self, Cover, Demand};
use crate::clock::{Clock, MILLISECOND};
use crate::exact::Budget;
use crate::problem::{Frame, Problem, Score};
use crate::search::Aim;
use crate::{Effort, Engine, Observer, Options, Outcome};

/// Counted effort always has this many searches, so that its result does not depend on the number of cores.
const REPEATABLE_SEARCHES: usize = 2;
/// The sizes of program, in variables, up to which an exact engine is worth its time: beside the search, when the
/// search has found nothing, and when it is the only engine.
const SMALL_PROGRAM: usize = 2_500;
const LAST_RESORT_PROGRAM: usize = 30_000;
const LARGEST_PROGRAM: usize = 1_000_000;
const MOST_REJECTIONS: u32 = 40;

pub fn run(problem: &Problem, options: &Options, observer: &mut dyn Observer) -> Outcome {
    let (deadline, factor) = match options.effort {
        Effort::Counted(factor) => (None, factor),
        Effort::Until(deadline) => (Some(deadline), 1.0),
    };
    let threads = options.threads.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from)).max(1);
    // About 0.3 s for 2,000 replicas, and growing with the square root.
    let patience = (7.0 * MILLISECOND as f64 * factor * (problem.replicas.len() as f64 + 1.0).sqrt()) as u64;
    let mut run = Run {
        problem,
        options,
        clock: Clock::new(deadline, options.interrupt.clone()),
        factor,
        patience,
        searches: if deadline.is_some() { threads } else { REPEATABLE_SEARCHES },
        record: Record::new(problem, observer),
        team: Team::new(problem, threads),
        pass: 0,
        pattern_rows: FxHashMap::default(),
    };
    run.solve();
    run.record.into_outcome()
}

struct Run<'r> {
    problem: &'r Problem<'r>,
    options: &'r Options,
    clock: Clock,
    factor: f64,
    /// The work without progress after which the search has stalled.
    patience: u64,
    searches: usize,
    record: Record<'r>,
    team: Team<'r>,
    /// How often all goals have had their turn.
    pass: u32,
    /// By the values of the goals before the one that it bounds.
    pattern_rows: FxHashMap<Score, Demand>,
}

impl<'r> Run<'r> {
    fn solve(&mut self) {
        let aim = self.aim(0);
        self.record.impossible = bound::impossibility(self.problem, &aim.frame, &aim.cover);
        if self.record.impossible.is_some() {
            return;
        }
        match self.options.engine {
            Engine::Milp | Engine::Sat => self.solve_exactly(),
            Engine::Auto | Engine::Search => {
                self.find_first(&aim);
                while !self.options.first && self.record.best().is_some() && self.improve_each_goal() {
                    // The first pass has given every goal a fair value, so the time that is left goes mostly to the first.
                    self.patience = self.clock.left().map_or(0, |left| left.as_nanos() as u64);
                    self.pass += 1;
                }
            }
        }
        // A rejection leaves the last placement that was accepted.
        drop(self.record.confirm());
        if self.record.best().is_some() {
            self.goals().for_each(|goal| drop(self.aim(goal)));
        }
    }

    fn goals(&self) -> std::ops::Range<usize> {
        0..self.problem.model.goals.len()
    }

    /// Sets out `goal`, given the best values of those before it, and bounds it by counting.
    fn aim(&mut self, goal: usize) -> Aim {
        let earlier = self.record.before(goal);
        let frame = Frame::after(self.problem, &earlier);
        let cover = Cover::new(self.problem, &frame);
        if let Some(bound) = bound::lowest(self.problem, goal, &frame, &cover, None) {
            self.record.raise(&earlier, bound);
        }
        Aim {
            goal,
            cover,
            frame,
            bound: self.record.bound_after(&earlier).unwrap_or(i64::MIN),
            progress: 1.0,
            may_melt: false,
        }
    }

    fn budget(&self, work: u64, clock: &Clock) -> Budget {
        Budget { work, clock: clock.clone(), seed: self.options.seed, ..Budget::default() }
    }

    fn solve_exactly(&mut self) {
        for goal in self.goals() {
            self.aim(goal);
            if !self.record.is_proven(goal) {
                let work = if self.clock.is_timed() { u64::MAX } else { (3e9 * self.factor) as u64 };
                let budget = Budget { first: self.options.first, ..self.budget(work, &self.clock) };
                let engine = (self.options.engine, LARGEST_PROGRAM);
                Proof::start(self.problem, &self.record, goal, engine, budget)
                    .into_iter()
                    .for_each(|proof| proof.finish(&mut self.record));
            }
            if self.options.first || self.record.best().is_none() || self.clock.has_ended() {
                return;
            }
        }
    }
}
